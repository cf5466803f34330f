use podvitals_model::observation::NodeChange;
use podvitals_model::{Code, Severity};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod};

pub(crate) struct NodeLost<'a> {
    pub changes: &'a [At<'a, NodeChange>],
    pub was_deleted: bool,
}

/// The pod's node stopped reporting or went away.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let over = pod.finished().into_iter().chain(pod.facts.removed.map(|removed| removed.time)).min();
    let draft = |changes: &'a [At<'a, NodeChange>]| {
        // A pod that was over had nothing to lose.
        let lost = changes.iter().find(|change| matches!(change.fact, NodeChange::Lost | NodeChange::Removed));
        let lost = lost.filter(|lost| over.is_none_or(|over| over > lost.time))?;
        let was_deleted =
            changes.iter().any(|change| matches!(change.fact, NodeChange::Deleting | NodeChange::Removed));
        // No drain takes a DaemonSet's pods or static ones, so this is how they end at every scale-down.
        let stays_to_the_end = pod.spec.workload.kind == "DaemonSet" || pod.spec.mirror_uid.is_some();
        let severity = if was_deleted && stays_to_the_end { Severity::Info } else { Severity::Critical };
        let back = changes.last().filter(|change| *change.fact == NodeChange::Back).map(|back| back.time);
        let end = back.into_iter().chain(pod.gone()).min();
        Some(
            Draft::of_state(Code::NodeLost, severity, pod, (lost.time, end), NodeLost { changes, was_deleted })
                .needs_hub(true),
        )
    };
    pod.facts.node_changes.split_inclusive(|change| *change.fact == NodeChange::Back).filter_map(draft).collect()
}
