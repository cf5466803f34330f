//! Facts in words, the same in a timeline's events and in a finding's evidence.

use super::amounts::{Bytes, count};
use crate::lifecycle::{Halt, OomIncident, Run};
use std::borrow::Cow;
use std::fmt::Write;

use podvitals_model::observation::{
    Exec, ExecRun, Exit, KubeEvent, KubeEventKind, NodeChange, OomScope, Origin, Probe, Process, Role, SignalResult,
    SignalSent, Terminated,
};
use podvitals_model::{Digest, Ending, ExecKind, ProbeKind, Signal, Span, Trigger};

/// The most of an error that a summary quotes. The evidence has all of it.
const GIST_BYTES: usize = 160;

pub(super) fn probe(probe: &Probe) -> String {
    let Probe { kind, action, initial_delay, period, timeout, failure_threshold, .. } = probe;
    line_of!(
        "{kind}Probe: {action} every {period} after {initial_delay}, timeout {timeout}, failureThreshold \
         {failure_threshold}"
    )
}

/// Two processes by name, and by PID too where their names are the same.
pub(super) fn apart(processes: [&Process; 2]) -> [String; 2] {
    let are_namesakes = processes[0].name == processes[1].name;
    processes.map(|process| if are_namesakes { process.to_string() } else { process.name.to_string() })
}

pub(super) fn sender(signal: &SignalSent) -> Cow<'_, str> {
    let name = signal.sender.as_str();
    match signal.origin {
        Origin::Host if signal.is_from_runtime() => name.into(),
        Origin::Host => line_of!("{name} (PID {} on the node)", signal.sender_pid).into(),
        Origin::OtherContainer => line_of!("{name} (in another container)").into(),
        Origin::Container if signal.sender_pid == signal.target.pid => "itself".into(),
        Origin::Container => name.into(),
        Origin::ExecSession => line_of!("{name} (in an exec session or hook)").into(),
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
        SignalResult::Awaited => ": queued for sigwait",
        SignalResult::Default => ": no handler",
    };
    line_of!("{} from {} to {}{outcome}", signal.signal, sender(signal), signal.target)
}

pub(super) fn exec(run: &Run, exec: &Exec) -> String {
    let (space, arguments) = exec.arguments.as_deref().map_or(("", ""), |arguments| (" ", arguments));
    match exec.digest.filter(|_| exec.process.role == Role::ExecSession) {
        Some(digest) => {
            [session(run, digest, &exec.process, None), " started ", &exec.program, space, arguments].concat()
        }
        None => line_of!("{}{space}{arguments} started as PID {}", run.program_of(exec), exec.process.inner_pid),
    }
}

pub(super) fn exit(run: &Run, exit: &Exit) -> String {
    let Exit { process, status, .. } = exit;
    match exit.session {
        Some(ExecRun { digest, took, cut_off: true, .. }) => {
            line_of!("{} ({}) was cut off after {took}", session(run, digest, process, Some(took)), process.name)
        }
        Some(ExecRun { digest, took, .. }) => {
            line_of!("{} ({}) {status} after {took}", session(run, digest, process, None), process.name)
        }
        None if process.role == Role::Runtime => "the runtime could not start a command".into(),
        None => line_of!("{process} {status}"),
    }
}

fn session(run: &Run, digest: Digest, process: &Process, cut_off_after: Option<Span>) -> &'static str {
    let is_pre_stop = || run.spec.pre_stop.as_ref().is_some_and(|hook| run.hook_digest(hook) == Some(digest));
    match run.probe_behind(digest, process.started, cut_off_after) {
        Some(ProbeKind::Startup) => "startup probe",
        Some(ProbeKind::Liveness) => "liveness probe",
        Some(ProbeKind::Readiness) => "readiness probe",
        None if run.purpose(digest).0 != ExecKind::Hook => "exec session",
        None if is_pre_stop() => "preStop hook",
        None => "postStart hook",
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
        OomScope::Node => line_of!("the limit of the node's {size}memory"),
        OomScope::Unknown => "a memory limit".into(),
    }
}

pub(super) fn oom(run: &Run, incident: &OomIncident) -> String {
    let mut line = line_of!("OOM kill at {}: {}", oom_limit(run, incident), incident.kill.victim);
    if let Some(rss) = incident.kill.rss {
        let [anon, shmem, file] = [rss.anon, rss.shmem, rss.file].map(Bytes);
        _ = write!(line, " with {anon} anon, {shmem} shmem and {file} file resident");
    }
    if incident.victims > 1 {
        _ = write!(line, ", and {} with it", count(incident.victims - 1, "other process"));
    }
    line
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
        Trigger::PodFinished => "the pod had finished its work",
        Trigger::NodeShutdown => "the node began to shut down",
        Trigger::PodRestart => "kubelet began to restart all containers",
        Trigger::None | Trigger::Unknown => "a stop began, for an unknown reason",
    }
}

/// One line for a run that is over.
pub(super) fn ending(run: &Run) -> String {
    let mut line = line_of!("attempt {} ", run.attempt);
    match (run.trigger(), run.verdict.ending, run.fatal_signal()) {
        (_, Some(Ending::OomKilled), _) => line += "was OOM-killed",
        (_, Some(Ending::StartFailed), _) => line += "could not start",
        (Trigger::Liveness, ..) => line += "failed its liveness probe",
        (Trigger::Startup, ..) => line += "failed its startup probe",
        (Trigger::PostStart, ..) => line += "failed its postStart hook",
        (_, _, Some((_, signal))) => _ = write!(line, "died of {signal}"),
        _ => line += "ended",
    }
    _ = write!(line, " after {}", run.end.unwrap_or(run.start) - run.start);
    if let Some(code) = run.verdict.exit_code {
        _ = write!(line, " (exit {code})");
    }
    line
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
    let (probe, what) = match event.kind {
        KubeEventKind::ProbeFailed(probe) => (probe.into(), " probe failed"),
        KubeEventKind::ProbeTimedOut(probe) => (probe.into(), " probe timed out"),
        KubeEventKind::PostStartFailed => ("", "postStart hook failed"),
        KubeEventKind::PreStopFailed => ("", "preStop hook failed"),
        KubeEventKind::Killing(Trigger::Unknown) if event.message.is_empty() => ("", "kubelet began to stop it"),
        KubeEventKind::Killing(trigger) if event.message.is_empty() => ("", request(trigger)),
        _ => ("", ""),
    };
    let colon = if what.is_empty() || event.message.is_empty() { "" } else { ": " };
    let mut line = [probe, what, colon, &event.message].concat();
    if event.count > 1 {
        _ = write!(line, " ({} times)", event.count);
    }
    line
}

/// Where the status and the kernel tell different stories, and which is true.
pub(super) fn disagreement(run: &Run) -> Option<String> {
    let (reported, exit) = (run.facts.terminated?, run.exit?);
    let (reason, code) = (&reported.reason, reported.exit_code);
    let seen = format_args!("{} {}", exit.process, exit.status);
    let truth = match (run.verdict.ending?, reason == "OOMKilled") {
        (Ending::StartFailed, _) => return None,
        _ if run.report_is_invented() => {
            line_of!("it lost track of the container and did not see its real exit: {seen}")
        }
        (Ending::OomKilled, false) => "the runtime missed the OOM kill that ended it".into(),
        (Ending::OomKilled, true) => return None,
        (_, true) => match run.facts.ooms.last() {
            Some(kill) => line_of!("the OOM killer took only {}, and {seen} later", kill.victim),
            None => line_of!("no OOM kill ended it: {seen}"),
        },
        _ if code != exit.status.exit_code() => seen.to_string(),
        _ => return None,
    };
    Some(line_of!("Kubernetes says {reason} with exit {code}, but {truth}. The kernel's record is the accurate one."))
}

/// The last links of a chain of wrapped errors, which say what really failed.
pub(super) fn innermost(error: &str, links: usize) -> String {
    let all: Vec<_> = error.trim_end_matches(": unknown").split(": ").collect();
    let last = all[all.len().saturating_sub(links)..].join(": ");
    if last.len() > GIST_BYTES { line_of!("{}…", &last[..last.floor_char_boundary(GIST_BYTES)]) } else { last }
}
