//! Kubernetes watches as a source of observations. Internal to podvitals: its API may change in any release.
//!
//! Everything that leaves this crate has passed an allow-list and a bound: no environment, arguments or output.

mod changes;
pub mod convert;
mod hub;
mod pods;
pub mod scrub;
mod watch;

pub use changes::PodChanges;
pub use hub::{Cluster, ClusterUpdate, HANDOVER, Placement};
pub use pods::{PodUpdate, watch_pods};
