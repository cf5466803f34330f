use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::{Code, Severity};

const PILE: f64 = 20.0;

/// Unreaped processes pile up.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let totals = run.facts.totals.last()?;
    if f64::from(totals.zombies) < pod.threshold(Code::Zombies).unwrap_or(PILE).max(1.0) {
        return None;
    }
    let first = run.init().map_or("PID 1".into(), ToString::to_string);
    let draft = Draft::during_run(Code::Zombies, Severity::Warning, pod, run, totals.time)
        .summary(format!("{} has {} dead processes that nobody reaps", run.spec.name, totals.zombies))
        .start(run)
        .at(totals.time, format!("{} more PIDs are in use than there are live threads", totals.zombies))
        .note(format!("orphans, such as those that exec probes leave, are for {first} to reap"))
        .fix(
            "Start the program under tini in `command`, or set shareProcessNamespace so that the sandbox reaps. Each \
             zombie holds one of the pod's PIDs.",
        );
    Some(draft)
}
