use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::{Code, Severity};

/// Kubelet refused to run the pod.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let status = pod.facts.statuses.iter().find(|status| status.is_rejection())?;
    let fix = match status.reason.strip_prefix("OutOf") {
        Some(resource) => format!("Lower resources.requests for {resource}, and leave `nodeName` to the scheduler."),
        None => "Leave `nodeName` to the scheduler, or change the pod's nodeSelector, ports or settings to suit the \
                 node."
            .into(),
    };
    let draft = Draft::of_pod(Code::AdmissionRejected, Severity::Critical, status.time)
        .summary(format!("Kubelet on {} refused the pod: {}", pod.node_name(), status.reason))
        .at(status.time, &status.message)
        .fix(fix);
    Some(draft)
}
