//! The pure fold from observations to timelines. Internal to podvitals: its API may change in any release.
//!
//! No I/O, no clock and no async. A pod's [`Timeline`] is a function of its set of observations and of the time asked
//! about.

pub mod advice;
mod analyze;
mod compact;
mod derive;
pub mod incident;
mod ledger;
mod lifecycle;
mod render;
pub mod rollout;
mod rules;
mod say;
pub mod workload;

pub use analyze::Analyze;
pub use ledger::{Ledger, Settled};
