//! What the hub's watches send.

use podvitals_model::{Name, Observation, PodUid};

/// A message from the hub's watches.
#[derive(Debug, PartialEq)]
pub enum ClusterUpdate {
    /// A fact that was seen in this namespace.
    Observed(Name, Observation),
    /// The pod is no longer unscheduled, and the watch cannot tell whether it was bound or deleted.
    Left(PodUid),
    /// The node was lost, is back, is being deleted or was removed.
    NodeChanged(Name),
    /// The nodes have been listed, so changes may have been missed.
    NodesListed,
}
