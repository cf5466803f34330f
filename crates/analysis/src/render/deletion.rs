//! What lay behind a deletion, as the words that follow "deleted".

use podvitals_model::timeline::Pod;
use podvitals_model::workload::{Deletion, DeletionCause};

use crate::workload::deletion::Reason;

pub(crate) fn deletion((pod, reason): (&Pod, Reason)) -> Deletion {
    let (cause, summary) = match reason {
        Reason::Drain => (DeletionCause::Drain, "through the Eviction API, as in a node drain".into()),
        Reason::Taint => (DeletionCause::Taint, "for a NoExecute taint on its node".into()),
        Reason::Preemption => (DeletionCause::Preemption, "to make room for a pod of higher priority".into()),
        Reason::NodeGone => (DeletionCause::NodeGone, "because its node was gone".into()),
        Reason::Rollout { revision } => (DeletionCause::Rollout, format!("by the rollout of revision {revision}")),
        Reason::Replaced { by } => (DeletionCause::Replaced, format!("on its own, and {by} took its place")),
        Reason::ScaleDown => (DeletionCause::ScaleDown, "probably by a scale-down: no pod took its place".into()),
    };
    Deletion { pod: pod.uid.clone(), cause, summary }
}
