use podvitals_model::observation::{Collector, SignalSent};
use podvitals_model::{Code, Severity, Signal};

use crate::causes::stop::of_stuck_kill;
use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run};

pub(crate) struct KillStuck<'a> {
    pub run: &'a Run<'a>,
    pub kill: At<'a, SignalSent>,
    /// The first process did end, so it is another that hangs on.
    pub is_other: bool,
}

/// SIGKILL was sent and the container did not end.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let kill = run.signals_to_init().find(|signal| signal.signal == Signal::KILL && !signal.was_lost());
    let kill = kill.or_else(|| run.taken_down().next())?;
    // The first process's exit is traced before it waits for the rest, so the cgroup's removal is the true end.
    let cleared = [run.facts.released, run.facts.terminated.map(|end| end.time)].into_iter().flatten().min();
    let end = if run.taken_down().next().is_some() { cleared.or(pod.node_removed()) } else { run.end };
    let until = end.unwrap_or(pod.now);
    if until - kill.time < pod.least_wait(Code::KillStuck) || pod.was_blind(Collector::Exit, kill.time, until) {
        return None;
    }
    let is_other = run.exit.is_some_and(|exit| exit.time - kill.time < pod.least_wait(Code::KillStuck));
    Some(
        Draft::of_state(Code::KillStuck, Severity::Critical, pod, (kill.time, end), KillStuck { run, kill, is_other })
            .in_run(run)
            .because(of_stuck_kill(run, kill.time, until)),
    )
}
