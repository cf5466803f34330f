//! A failed call and its target in words, as evidence.

use podvitals_model::observation::{Call, Collector, FailedCall, GapReason, Role, Target, VolumeKind};
use podvitals_model::timeline::Finding;
use podvitals_model::{Errno, Time};

use crate::causes::calls::{report_at, suspects};
use crate::causes::mount::Mounted;
use crate::draft::Explanation;
use crate::lifecycle::{Pod, Run};

const COLLECTORS: [(Collector, &str); 4] = [
    (Collector::Calls, "failed calls"),
    (Collector::Connect, "failed connections"),
    (Collector::Dns, "failed DNS lookups"),
    (Collector::Capability, "missing capabilities"),
];

impl Explanation {
    /// For a finding with no cause: the last failures of processes in those roles, and what could not be seen.
    pub(in crate::render) fn unblamed(self, pod: &Pod, run: &Run, roles: &[Role], finding: &Finding) -> Self {
        if finding.cause.is_some() {
            return self;
        }
        let until = finding.end.or(run.end).unwrap_or(pod.now);
        let suspects = suspects(pod, run, roles, until);
        let doubt = (!suspects.is_empty()).then(|| "nothing shows that a failed call above is the cause".into());
        self.moments(suspects.into_iter().map(moment)).notes(doubt).notes(unseen(pod, run, until))
    }
}

fn unseen(pod: &Pod, run: &Run, time: Time) -> Option<String> {
    let by_gap = COLLECTORS.iter().find_map(|(collector, what)| {
        let gap = pod.facts.gaps.iter().find(|gap| gap.hides(*collector) && gap.overlaps(time, time))?;
        Some(match (gap.reason, gap.collector) {
            (GapReason::NoProbe, Some(_)) => {
                format!("{what} were not recorded, because this node's kernel lacks the eBPF hook")
            }
            (reason, _) => format!("{what} were not recorded, because {reason}"),
        })
    });
    by_gap.or_else(|| {
        report_at(run, time).filter(|report| report.since.is_none())?;
        Some(
            "it had been healthy, so only its connections were traced; after a restart all its failed calls will be"
                .into(),
        )
    })
}

pub(super) fn moment(call: &FailedCall) -> (Time, String) {
    let error = match (call.call, call.errno) {
        (Call::Resolve, Errno::NOENT) => "no such name".into(),
        (Call::Resolve, Errno::IO) => "the server failed".into(),
        (Call::Resolve | Call::Connect, Errno::TIMEDOUT) => "no answer".into(),
        (Call::Other, Errno::NOSYS) => "killed by seccomp".into(),
        (_, errno) => errno.words().map_or(errno.to_string(), |(name, text)| format!("{text} ({name})")),
    };
    let again =
        if call.count > 1 { format!(", {} times in {}", call.count, call.last - call.first) } else { String::new() };
    let who = if call.program.is_empty() { "a process".into() } else { printable(&call.program) };
    (call.last, format!("{who} could not {}: {error}{again}", attempt(call)))
}

/// Such as `it could not create /data/lock`.
pub(super) fn could_not(call: &FailedCall) -> String {
    format!("{} could not {}", subject(call), attempt(call))
}

pub(super) fn subject(call: &FailedCall) -> String {
    let is_main = matches!(call.role, Role::Init | Role::Runtime) || call.program.is_empty();
    if is_main { "it".into() } else { printable(&call.program) }
}

fn attempt(call: &FailedCall) -> String {
    let verb = match (call.call, &call.syscall, &call.target) {
        (Call::Fork, ..) => return "start a process or a thread".into(),
        (_, Some(syscall), Target::None) => return format!("call {}", printable(syscall)),
        (_, Some(syscall), _) => &format!("call {} on", printable(syscall)),
        (Call::Other, None, _) => return "make a system call".into(),
        (Call::Open, ..) => "open",
        (Call::Create, ..) => "create or write",
        (Call::Stat, ..) => "access",
        (Call::Change, ..) => "change",
        (Call::Write, ..) => "write to",
        (Call::Exec, ..) => "run",
        (Call::Interpreter, ..) => "load the interpreter",
        (Call::Connect, ..) => "connect to",
        (Call::Bind, ..) => "bind",
        (Call::Resolve, ..) => "resolve",
    };
    format!("{verb} {}", target(call))
}

pub(super) fn target(call: &FailedCall) -> String {
    match (&call.target, call.call) {
        (Target::Path(text) | Target::Host(text), _) => printable(text),
        (Target::Address(address), _) => {
            std::net::SocketAddr::new(address.ip().to_canonical(), address.port()).to_string()
        }
        (Target::None, Call::Connect | Call::Bind) => "an address".into(),
        (Target::None, Call::Resolve) => "a name".into(),
        (Target::None, _) => "a file".into(),
    }
}

/// Such as `the volume data (claim pg-0) at /var/lib/pg`.
pub(super) fn volume(Mounted { mount, volume }: Mounted) -> String {
    let kind = match volume.kind {
        VolumeKind::PersistentVolumeClaim => Some("PersistentVolumeClaim"),
        VolumeKind::ConfigMap => Some("ConfigMap"),
        VolumeKind::Secret => Some("Secret"),
        _ => None,
    };
    let source = kind.zip(volume.source.as_ref()).map(|(kind, name)| format!(" ({kind} {name})"));
    format!("the volume {}{} at {}", volume.name, source.unwrap_or_default(), printable(&mount.path))
}

/// A pod chooses its paths and names, so they must not steer a terminal or break a line.
pub(super) fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '\\' | '\'' | '"' => printable.push(letter),
            _ => printable.extend(letter.escape_debug()),
        }
    }
    printable
}
