//! Metrics, OTLP and log lines. Internal to podvitals: its API may change in any release.

pub mod logging;
pub mod metrics;
pub mod otlp;
