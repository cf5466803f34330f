use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::Delivery;
use podvitals_model::{Code, Severity, Span};

/// Processes outlived the pod's API object.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let removed =
        pod.facts.removed.filter(|removed| **removed == Delivery::Watched && pod.spec.mirror_uid.is_none())?;
    let is_alive = |run: &&Run| match run.exit {
        Some(exit) => exit.time > removed.time,
        None => run.end.is_none() && run.is_traced() && !pod.kernel_was_blind(run.start, pod.now),
    };
    let run = pod.runs.iter().filter(is_alive).max_by_key(|run| run.end.unwrap_or(pod.now))?;
    let (severity, how, fix) = if pod.spec.grace == Span::ZERO {
        (Severity::Info, "has no grace period", "Set terminationGracePeriodSeconds above 0.")
    } else {
        (Severity::Warning, "was force-deleted", "Delete without `--force --grace-period=0`.")
    };
    let draft = Draft::of_pod(Code::ForceDeleted, severity, removed.time)
        .active(run.end.is_none())
        .summary(format!(
            "The pod {how}, and {} ran on for {} after it was gone",
            run.spec.name,
            run.end.unwrap_or(pod.now) - removed.time
        ))
        .moments(pod.halt.map(|halt| (halt.time, say::halt(&halt))))
        .at(removed.time, "the pod's API object is gone")
        .end(run)
        .fix(format!(
            "{fix} As it is, nothing stops sooner, and a replacement with the same name and volumes can start beside \
             the old processes."
        ));
    Some(draft)
}
