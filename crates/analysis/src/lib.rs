//! The pure fold from observations to timelines. Internal to podvitals: its API may change in any release.
//!
//! No I/O, no clock and no async. A pod's timeline is a function of its set of observations and of the time asked
//! about.

pub mod advice;
mod analyze;
pub mod backend;
mod causes;
pub mod change;
mod clock;
mod compact;
mod derive;
mod draft;
pub mod harm;
pub mod incident;
mod ledger;
mod lifecycle;
mod past;
mod reduce;
mod render;
pub mod rollout;
mod rules;
mod sampler;
pub mod workload;

pub use analyze::Analyze;
pub use clock::shift;
pub use ledger::{Ledger, Settled};
pub use sampler::Sampler;
