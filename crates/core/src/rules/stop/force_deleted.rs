use crate::model::{Pod, Run};
use crate::observation::Delivery;
use crate::rules::Draft;
use crate::{Code, Severity, say};

/// Processes outlived the pod's API object.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let removed =
        pod.facts.removed.filter(|removed| **removed == Delivery::Watched && pod.spec.mirror_uid.is_none())?;
    let is_alive = |run: &&Run| match run.exit {
        Some(exit) => exit.time > removed.time,
        None => run.end.is_none() && run.is_traced() && !pod.kernel_was_blind(run.start, pod.now),
    };
    let run = pod.runs.iter().filter(is_alive).max_by_key(|run| run.end.unwrap_or(pod.now))?;
    let draft = Draft::of_pod(Code::ForceDeleted, Severity::Warning, removed.time)
        .active(run.end.is_none())
        .summary(format!(
            "The pod was force-deleted, and {} ran on for {} without it",
            run.spec.name,
            run.end.unwrap_or(pod.now) - removed.time
        ))
        .moments(pod.halt.map(|halt| (halt.time, say::halt(&halt))))
        .at(removed.time, "the pod's API object is gone")
        .end(run)
        .fix(
            "Delete without `--force --grace-period=0`. It stops nothing sooner, and lets a replacement with the same \
             name and volumes start beside the old processes.",
        );
    Some(draft)
}
