use crate::lifecycle::Pod;
use crate::rules::Draft;
use crate::say;
use podvitals_model::{Code, Severity, Trigger};

/// `activeDeadlineSeconds` ran out.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Deadline)?;
    let limit = pod.spec.active_deadline.map(|limit| format!("{limit} ")).unwrap_or_default();
    let draft = Draft::of_pod(Code::DeadlineExceeded, Severity::Critical, halt.time)
        .summary(format!("The pod was stopped at its {limit}deadline"))
        .moments(
            pod.scheduled().map(|time| (time, "the pod reached its node, where the deadline starts to count".into())),
        )
        .moments(pod.runs.first().map(|run| (run.start, format!("{} started", run.spec.name))))
        .at(halt.time, say::halt(&halt))
        .fix("Raise activeDeadlineSeconds, or find out why the work took longer.");
    Some(draft)
}
