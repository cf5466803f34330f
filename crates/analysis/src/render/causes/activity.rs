//! What held a container up, in words.

use podvitals_model::observation::{Activity, Collector, Probe, SocketState, ThreadState};
use podvitals_model::timeline::Finding;
use podvitals_model::{ProbeKind, Time};

use crate::causes::activity::{Bottleneck, Held, Task};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{At, Pod};
use crate::render::amounts::count;

/// How many groups of threads a line names.
const NAMED: usize = 6;

pub(super) const ONLY_ITSELF: &str =
    " Let livenessProbe check only the process itself: a restart does not bring a dependency back.";

impl Evidence for Held<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, bottleneck, task, sample } = *self;
        let summary = match bottleneck {
            Bottleneck::CpuLimit(share) => {
                format!("it was throttled at its CPU limit for {}% of the time", percent(share.min(1.0)))
            }
            Bottleneck::CpuStarved(share) => {
                format!("it waited for a CPU on {} for {}% of the time", pod.node_name(), percent(share.min(1.0)))
            }
            Bottleneck::CpuBusy(share) => format!("it was busy, at {}% of a CPU", percent(share)),
            Bottleneck::Disk(program) => format!("{} was waiting for a disk", program.unwrap_or(&run.spec.name)),
            Bottleneck::Peer { peer, socket, blocked } => {
                let what = if socket.state == SocketState::Connecting { "accept a connection" } else { "answer" };
                format!("{} was waiting for {peer} to {what}", blocked.unwrap_or(&run.spec.name))
            }
            Bottleneck::FileLock(program) => format!("{program} was waiting for a lock on a file"),
            Bottleneck::Lock(program) => format!("the threads of {program} were waiting on a lock"),
        };
        let cure = match bottleneck {
            Bottleneck::CpuLimit(_) => "Raise or remove resources.limits.cpu.".into(),
            Bottleneck::CpuStarved(_) => "Raise resources.requests.cpu, which sets its share of a busy node.".into(),
            Bottleneck::CpuBusy(_) => {
                "Find what keeps it busy: an endless loop, garbage collection or too much load.".into()
            }
            // The finding's own fix says where to look.
            Bottleneck::Disk(_) if matches!(task, Task::Kill) => String::new(),
            Bottleneck::Disk(_) => {
                "Look for a slow or hung disk or network file system among the pod's `volumes`.".into()
            }
            Bottleneck::Peer { peer, .. } => {
                format!("Find out why {peer} does not answer, and give calls to it a timeout.")
            }
            Bottleneck::FileLock(_) => {
                "Find who holds the lock: another process, or another pod on the same volume.".into()
            }
            Bottleneck::Lock(program) => {
                format!("Take a thread dump of {program} when it hangs, and look for a deadlock.")
            }
        };
        let fix = match (task, bottleneck) {
            (Task::Probe(probe), Bottleneck::CpuLimit(_) | Bottleneck::CpuBusy(_)) => {
                format!("{cure} If such load is normal, raise {}Probe.timeoutSeconds.", probe.kind)
            }
            (Task::Probe(probe), Bottleneck::Peer { .. }) => format!("{cure}{}", only_itself(probe)),
            (Task::Stop, Bottleneck::Peer { .. } | Bottleneck::FileLock(_) | Bottleneck::Lock(_)) => {
                format!("{cure} A longer grace period will not help while it waits.")
            }
            _ => cure,
        };
        Explanation::new(summary).moments([doing(sample)]).fix(fix)
    }
}

impl Explanation {
    /// For a finding with no cause: why there are no samples of that time, if the agent could take none.
    pub(in crate::render) fn unsampled(self, pod: &Pod, time: Time, finding: &Finding) -> Self {
        let mut gaps = pod.facts.gaps.iter().filter(|gap| finding.cause.is_none() && gap.overlaps(time, time));
        let is_unseen = gaps.any(|gap| gap.collector == Some(Collector::Activity));
        self.notes(
            is_unseen.then(|| {
                "its threads and sockets were not sampled, because this node's kernel lacks the eBPF hook".into()
            }),
        )
    }
}

/// What to add to the fix of a probe that fails with its dependency.
pub(super) fn only_itself(probe: &Probe) -> &'static str {
    match probe.kind {
        ProbeKind::Liveness => ONLY_ITSELF,
        ProbeKind::Readiness | ProbeKind::Startup => "",
    }
}

pub(super) fn percent(share: f64) -> u32 {
    (share * 100.0).round() as u32
}

/// A sample as a line of evidence.
pub(in crate::render) fn doing(sample: At<Activity>) -> (Time, String) {
    let threads = sample.threads.iter().take(NAMED).map(|threads| {
        let state = match threads.state {
            ThreadState::Running => "running".into(),
            ThreadState::Disk => "waiting for a disk".into(),
            ThreadState::Lock => "waiting on a futex".into(),
            ThreadState::FileLock => "waiting for a file lock".into(),
            ThreadState::Timer => "asleep".into(),
            ThreadState::Peer(peer) => format!("waiting for {peer}"),
            ThreadState::Events => "waiting for events".into(),
            ThreadState::Child => "waiting for a child or a signal".into(),
            ThreadState::Other => "waiting".into(),
        };
        format!(", {} of {} {state}", count(threads.count, "thread"), threads.program)
    });
    let more = if sample.is_partial || sample.threads.len() > NAMED { ", and more" } else { "" };
    let cpu = percent(sample.cpu.share_of(sample.window));
    (sample.time, format!("using {cpu}% of a CPU{}{more}", threads.collect::<String>()))
}
