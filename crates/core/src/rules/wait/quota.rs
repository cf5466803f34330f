use crate::model::Pod;
use crate::rules::Draft;
use crate::{Code, Severity, Span, say};

/// Longer than a controller's longest wait between tries.
const RECENT: Span = Span::secs(20 * 60);

/// A quota keeps the workload from creating a pod.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let (first, last) = (pod.facts.refusals.first()?, pod.facts.refusals.last()?);
    let workload = &last.workload;
    let draft = Draft::of_pod(Code::QuotaExceeded, Severity::Critical, last.time)
        .active(pod.now - last.time < RECENT)
        .needs_hub(true)
        .summary(format!(
            "A quota has refused a pod of {}/{} {}",
            workload.kind,
            workload.name,
            say::count(last.count, "time")
        ))
        .moments([first, last].map(|refusal| (refusal.time, refusal.message.clone())))
        .fix(
            "Raise the ResourceQuota's spec.hard, or lower the pod's `resources`. A rolling update needs room for \
             maxSurge too.",
        );
    Some(draft)
}
