use crate::lifecycle::Pod;
use crate::rules::Draft;
use crate::say;
use podvitals_model::{Code, Severity, Span};

/// A controller doubles its wait between tries, up to a little less than this.
const LONGEST_WAIT: Span = Span::secs(20 * 60);
/// A quota is this slow to notice that an old pod has made room.
const PASSING: Span = Span::secs(2);

/// A quota keeps the workload from creating a pod.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let (first, last) = (pod.facts.refusals.first()?, pod.facts.refusals.last()?);
    let workload = &last.workload;
    let lasted = last.time - first.time;
    let count = pod.facts.refusals.len().max(last.count as usize);
    let severity =
        if lasted < PASSING && pod.facts.refusals.len() >= count { Severity::Info } else { Severity::Critical };
    // Only the lack of a further refusal shows that there is room again.
    let next_try = if pod.facts.refusals.len() < count { LONGEST_WAIT } else { lasted * 2.0 + Span::secs(60) };
    let draft = Draft::of_pod(Code::QuotaExceeded, severity, last.time)
        .active(pod.now - last.time < next_try.min(LONGEST_WAIT))
        .needs_hub(true)
        .summary(format!(
            "A quota has refused a pod of {}/{} {}",
            workload.kind,
            workload.name,
            say::count(count, "time")
        ))
        .moments([first, last].map(|refusal| (refusal.time, refusal.message.clone())))
        .fix(
            "Raise the ResourceQuota's spec.hard, or lower the pod's `resources`. A rolling update needs room for \
             maxSurge too.",
        );
    Some(draft)
}
