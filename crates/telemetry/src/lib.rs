//! Metrics, OTLP, log lines, Events and webhooks. Internal to podvitals: its API may change in any release.

pub mod events;
pub mod logging;
pub mod metrics;
mod notice;
pub mod otlp;
mod post;
#[cfg(test)]
mod testing;
pub mod webhook;

pub use notice::Notice;
