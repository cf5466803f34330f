use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::{Code, Severity};

/// Every container is gone and a finalizer keeps the API object.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let status = pod.status().filter(|status| status.awaits_finalizers())?;
    let deleted = pod.deleted().filter(|_| pod.gone().is_none())?;
    let since = pod.runs.iter().try_fold(deleted, |since, run| Some(since.max(run.end?)))?;
    let waited = Some(pod.now - since).filter(|waited| *waited >= pod.patience(Code::FinalizerBlocking))?;
    let finalizers = status.finalizers.join(", ");
    let draft = Draft::of_pod(Code::FinalizerBlocking, Severity::Warning, since)
        .active(true)
        .summary(format!("Nothing has run for {waited}, and the finalizer {finalizers} keeps the pod Terminating"))
        .at(deleted, "deletion requested")
        .at(since, "no container is left")
        .fix(
            "Check the controller that owns the finalizer. If it is gone for good, remove the entry from \
             metadata.finalizers.",
        );
    Some(draft)
}
