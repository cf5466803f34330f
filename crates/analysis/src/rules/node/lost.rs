use crate::lifecycle::Pod;
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::NodeChange;
use podvitals_model::{Code, Severity};

/// The pod's node stopped reporting or went away.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let changes = pod.facts.node_changes.rsplit(|change| *change.fact == NodeChange::Back).next()?;
    let (first, last) = (changes.first()?, changes.last()?);
    // A pod that was over had nothing to lose.
    if pod.finished().into_iter().chain(pod.facts.removed.map(|removed| removed.time)).any(|over| over <= first.time) {
        return None;
    }
    let was_deleted = *last.fact == NodeChange::Removed;
    let what = if was_deleted { "was deleted" } else { "stopped reporting" };
    // No drain takes a DaemonSet's pods, so this is how they end at every scale-down.
    let severity =
        if was_deleted && pod.spec.workload.kind == "DaemonSet" { Severity::Info } else { Severity::Critical };
    let draft = Draft::of_pod(Code::NodeLost, severity, first.time)
        .recurring()
        .active(pod.gone().is_none())
        .needs_hub(true)
        .summary(format!("The pod's node, {}, {what}", pod.node_name()))
        .moments(changes.iter().map(|change| (change.time, say::node_change(**change).into())))
        .fix(
            "Check the machine and its kubelet. A controller replaces the pod once its `tolerations` for \
             node.kubernetes.io/unreachable run out (300s unless set).",
        );
    Some(draft)
}
