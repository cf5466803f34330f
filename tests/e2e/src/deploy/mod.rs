//! Checks of what a platform team installs: the chart, alerts, dashboards and releases.

pub mod binaries;
pub mod chart;
mod installation;
pub mod lifecycle;
pub mod monitoring;
pub mod prometheus;
mod registry;
pub mod upgrade;

pub use self::registry::download as download_registry;
