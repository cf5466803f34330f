//! What the node or the cluster did to a pod.

pub(super) mod admission_rejected;
pub(super) mod deadline_exceeded;
pub(super) mod evicted;
pub(super) mod lost;
pub(super) mod preempted;
