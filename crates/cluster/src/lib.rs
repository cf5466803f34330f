//! Kubernetes watches as a source of observations. Internal to podvitals: its API may change in any release.
//!
//! Everything that leaves this crate has passed an allow-list and a bound: no environment or arguments, and no output
//! but a masked termination message.

mod amounts;
mod changes;
mod clock;
pub mod controllers;
pub mod convert;
mod hub;
mod list;
mod listed;
mod lookup;
mod managed_fields;
mod objects;
mod pods;
mod request;
pub mod revisions;
pub mod scrub;
pub mod template;
mod watch;

pub use changes::PodChanges;
pub use clock::now;
pub use hub::{Backends, Service, Services};
pub use hub::{Cluster, ClusterUpdate, EVENT_REPORTER, HANDOVER, Placement};
pub use listed::ListedPod;
pub use lookup::get_pod;
pub use managed_fields::{ManagedFields, ManagedFieldsEntry};
pub use objects::{Collection, Found, List, Objects, is_name};
pub use pods::{PodUpdate, Redelivery, watch_pods};
pub use request::send;
