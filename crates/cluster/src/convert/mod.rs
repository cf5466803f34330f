//! Pure conversions from a Kubernetes pod to what is kept of it.

mod action;
mod fields;
mod injected;
mod spec;
mod status;
mod volumes;
mod workload;

pub use fields::pod_uid;
pub use spec::pod_spec;
pub(crate) use spec::revision;
pub(crate) use status::termination_messages;
pub use status::{container_statuses, pod_status};
pub use workload::{owner_workload, workload};
