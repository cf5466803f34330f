//! Prometheus metrics, for the agent and the hub.

mod catalog;
mod exposition;
mod handle;
mod pods;
mod registry;
mod scrapers;

pub use catalog::{Definition, INTERNAL_ERROR, Kind, Metric};
pub use handle::{Metrics, Options, Role};
