//! What changed between revisions, and since a failing workload last worked.

mod cluster;
mod fields;
mod health;
mod images;
mod regression;
mod rollback;
mod sources;

pub use cluster::{ConfigRead, add_config, add_history};
pub(crate) use regression::regression;
pub(crate) use sources::Sources;
pub use sources::inquiry;
