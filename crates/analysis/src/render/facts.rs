//! Facts in words, the same in a timeline's events and in a finding's evidence.

use super::amounts::{Bytes, count};
use crate::lifecycle::{Halt, OomIncident, Run};
use std::fmt::Write;

use podvitals_model::observation::{
    Exec, Exit, KubeEvent, KubeEventKind, NodeChange, OomScope, Origin, Probe, Process, Role, SignalResult, SignalSent,
    Terminated,
};
use podvitals_model::{Digest, Ending, ExecKind, ProbeKind, Signal, Span, Trigger};

/// The most of an error that a summary quotes. The evidence has all of it.
const GIST_BYTES: usize = 160;

pub(super) fn probe(probe: &Probe) -> String {
    let Probe { kind, action, initial_delay, period, timeout, failure_threshold, .. } = probe;
    line_of!(
        "{kind}Probe: {action} every {period} after {initial_delay}, timeout {timeout}, \
         failureThreshold {failure_threshold}"
    )
}

/// Two processes by name, and by PID too where their names are the same.
pub(super) fn apart(processes: [&Process; 2]) -> [String; 2] {
    let are_namesakes = processes[0].name == processes[1].name;
    processes.map(|process| if are_namesakes { process.to_string() } else { process.name.to_string() })
}

pub(super) fn sender(signal: &SignalSent) -> String {
    let name = &signal.sender;
    match signal.origin {
        Origin::Host if signal.is_from_runtime() => name.to_string(),
        Origin::Host => line_of!("{name} (PID {} on the node)", signal.sender_pid),
        Origin::OtherContainer => line_of!("{name} (in another container)"),
        Origin::Container if signal.sender_pid == signal.target.pid => "itself".into(),
        Origin::Container => name.to_string(),
        Origin::ExecSession => line_of!("{name} (in an exec session or hook)"),
        Origin::Teardown | Origin::Kernel => "the kernel".into(),
    }
}

pub(super) fn signal(signal: &SignalSent) -> String {
    let outcome = match signal.result {
        _ if signal.origin == Origin::Teardown => ", because PID 1 had ended",
        _ if signal.signal == Signal::KILL => "",
        SignalResult::Dropped => ": dropped, no handler",
        SignalResult::Ignored => ": set to be ignored",
        SignalResult::Caught => ": caught by a handler",
        SignalResult::Awaited => ": waited for",
        SignalResult::Default => ": no handler",
    };
    line_of!("{} from {} to {}{outcome}", signal.signal, sender(signal), signal.target)
}

pub(super) fn exec(run: &Run, exec: &Exec) -> String {
    let arguments = exec.arguments.as_ref().map(|arguments| line_of!(" {arguments}")).unwrap_or_default();
    match exec.digest.filter(|_| exec.process.role == Role::ExecSession) {
        Some(digest) => line_of!("{} started {}{arguments}", session(run, digest, &exec.process, None), exec.program),
        None => line_of!("{}{arguments} started as PID {}", run.program_of(exec), exec.process.inner_pid),
    }
}

pub(super) fn exit(run: &Run, exit: &Exit) -> String {
    let Exit { process, status, .. } = exit;
    match &exit.session {
        Some(session) if session.cut_off => {
            line_of!(
                "{} ({}) was cut off after {}",
                self::session(run, session.digest, process, Some(session.took)),
                process.name,
                session.took
            )
        }
        Some(session) => line_of!(
            "{} ({}) {status} after {}",
            self::session(run, session.digest, process, None),
            process.name,
            session.took
        ),
        None if process.role == Role::Runtime => "the runtime could not start a command".into(),
        None => line_of!("{process} {status}"),
    }
}

fn session(run: &Run, digest: Digest, process: &Process, cut_off_after: Option<Span>) -> &'static str {
    let is_pre_stop = run.spec.pre_stop.as_ref().is_some_and(|hook| run.hook_digest(hook) == Some(digest));
    match (run.purpose(digest).0, run.probe_behind(digest, process.started, cut_off_after)) {
        (_, Some(ProbeKind::Startup)) => "startup probe",
        (_, Some(ProbeKind::Liveness)) => "liveness probe",
        (_, Some(ProbeKind::Readiness)) => "readiness probe",
        (ExecKind::Hook, _) if is_pre_stop => "preStop hook",
        (ExecKind::Hook, _) => "postStart hook",
        _ => "exec session",
    }
}

/// Such as `its 48Mi memory limit`.
pub(super) fn oom_limit(run: &Run, incident: &OomIncident) -> String {
    let own =
        run.spec.resources.memory_limit.filter(|_| matches!(incident.scope, OomScope::Container | OomScope::Unknown));
    let size = incident.kill.limit.or(own).map(|limit| line_of!("{} ", Bytes(limit))).unwrap_or_default();
    match incident.scope {
        OomScope::Container => line_of!("its {size}memory limit"),
        OomScope::Pod => line_of!("the pod's {size}memory limit"),
        OomScope::Nested => line_of!("the {size}memory limit of a cgroup nested in it"),
        OomScope::Parent => line_of!("the {size}memory limit that the node's pods share"),
        OomScope::Node => line_of!("the end of the node's {size}memory"),
        OomScope::Unknown => "a memory limit".into(),
    }
}

pub(super) fn oom(run: &Run, incident: &OomIncident) -> String {
    let rss = incident.kill.rss.map(|rss| {
        line_of!(" with {} anon, {} shmem and {} file resident", Bytes(rss.anon), Bytes(rss.shmem), Bytes(rss.file))
    });
    let others =
        (incident.victims > 1).then(|| line_of!(", and {} with it", count(incident.victims - 1, "other process")));
    let (victim, limit) = (&incident.kill.victim, oom_limit(run, incident));
    line_of!("OOM kill at {limit}: {victim}{}{}", rss.unwrap_or_default(), others.unwrap_or_default())
}

/// What set off a stop, as in `deletion requested`.
pub(super) fn request(trigger: Trigger) -> &'static str {
    match trigger {
        Trigger::Deletion => "deletion requested",
        Trigger::Liveness => "kubelet began to stop it for its liveness probe",
        Trigger::Startup => "kubelet began to stop it for its startup probe",
        Trigger::PostStart => "kubelet began to stop it for its postStart hook",
        Trigger::Eviction => "eviction began",
        Trigger::Preemption => "preemption began",
        Trigger::Deadline => "the pod's deadline passed",
        Trigger::SpecChange => "kubelet began to stop it for its changed spec",
        Trigger::PodFinished => "the pod's work was done",
        Trigger::NodeShutdown => "the node began to shut down",
        Trigger::PodRestart => "kubelet began to restart all containers",
        Trigger::None | Trigger::Unknown => "a stop began, for a reason not seen",
    }
}

/// One line for a run that is over.
pub(super) fn ending(run: &Run) -> String {
    let code = run.verdict.exit_code.map(|code| line_of!(" (exit {code})")).unwrap_or_default();
    let how = match (run.trigger(), run.verdict.ending, run.fatal_signal()) {
        (_, Some(Ending::OomKilled), _) => "was OOM-killed".into(),
        (_, Some(Ending::StartFailed), _) => "could not start".into(),
        (Trigger::Liveness | Trigger::Startup, ..) => line_of!("failed its {} probe", run.trigger()),
        (Trigger::PostStart, ..) => "failed its postStart hook".into(),
        (_, _, Some((_, signal))) => line_of!("died of {signal}"),
        _ => "ended".into(),
    };
    line_of!("attempt {} {how} after {}{code}", run.attempt, run.end.unwrap_or(run.start) - run.start)
}

pub(super) fn node_change(change: NodeChange) -> &'static str {
    match change {
        NodeChange::Lost => "the node stopped reporting",
        NodeChange::Back => "the node reports again",
        NodeChange::Removed => "the node was deleted",
        NodeChange::Deleting => "the node's deletion began",
    }
}

pub(super) fn report(end: &Terminated) -> String {
    line_of!("Kubernetes reports {} with exit {}", end.reason, end.exit_code)
}

pub(super) fn halt(halt: &Halt) -> String {
    line_of!("{}, grace period {}", request(halt.trigger), halt.grace)
}

pub(super) fn event(event: &KubeEvent) -> String {
    let mut line = match event.kind {
        KubeEventKind::ProbeFailed(probe) => line_of!("{probe} probe failed"),
        KubeEventKind::ProbeTimedOut(probe) => line_of!("{probe} probe timed out"),
        KubeEventKind::PostStartFailed => "postStart hook failed".into(),
        KubeEventKind::PreStopFailed => "preStop hook failed".into(),
        KubeEventKind::Killing(Trigger::Unknown) if event.message.is_empty() => "kubelet began to stop it".into(),
        KubeEventKind::Killing(trigger) if event.message.is_empty() => request(trigger).into(),
        _ => String::new(),
    };
    if !line.is_empty() && !event.message.is_empty() {
        line += ": ";
    }
    line += &event.message;
    if event.count > 1 {
        _ = write!(line, " ({} times)", event.count);
    }
    line
}

/// Where the status and the kernel tell different stories, and which is true.
pub(super) fn disagreement(run: &Run) -> Option<String> {
    let (reported, exit) = (run.facts.terminated?, run.exit?);
    let (reason, code) = (&reported.reason, reported.exit_code);
    let seen = line_of!("{} {}", exit.process, exit.status);
    let truth = match (run.verdict.ending?, reason == "OOMKilled") {
        (Ending::StartFailed, _) => return None,
        _ if run.report_is_invented() => line_of!("it lost track of the container and made that up: {seen}"),
        (Ending::OomKilled, false) => "the runtime missed the OOM kill that ended it".into(),
        (Ending::OomKilled, true) => return None,
        (_, true) => match run.facts.ooms.last() {
            Some(kill) => line_of!("the OOM killer took only {}, and {seen} later", kill.victim),
            None => line_of!("no OOM kill ended it: {seen}"),
        },
        _ if code != exit.status.exit_code() => seen,
        _ => return None,
    };
    Some(line_of!("Kubernetes says {reason} with exit {code}, but {truth}. Believe the kernel."))
}

/// The last links of a chain of wrapped errors, which say what really failed.
pub(super) fn innermost(error: &str, links: usize) -> String {
    let all: Vec<_> = error.trim_end_matches(": unknown").split(": ").collect();
    let last = all[all.len().saturating_sub(links)..].join(": ");
    if last.len() > GIST_BYTES { line_of!("{}…", &last[..last.floor_char_boundary(GIST_BYTES)]) } else { last }
}
