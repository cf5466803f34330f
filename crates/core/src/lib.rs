//! The pure fold from observations to timelines. Internal to podvitals: its API may change in any release.
//!
//! No I/O, no clock and no async. A [`PodHistory`] is a set of [`Observation`]s, and its [`Timeline`] is a function of
//! that set and of the time asked about, so neither the order of arrival nor duplicates can change an answer.

pub mod advice;
mod compact;
mod derive;
mod digest;
mod history;
mod ids;
pub mod incident;
mod ledger;
mod model;
pub mod observation;
pub mod recording;
pub mod rollout;
mod rules;
mod say;
mod signal;
mod time;
pub mod timeline;
mod vocabulary;
pub mod workload;

pub use digest::{CommandKey, Digest};
pub use history::PodHistory;
pub use ids::{ContainerId, Name, PodUid};
pub use ledger::{Ledger, Settled};
pub use observation::{Fact, Observation};
pub use signal::{Signal, SignalSet};
pub use time::{Span, Time};
pub use timeline::Timeline;
pub use vocabulary::{Code, Confidence, Ending, ExecKind, ProbeKind, Severity, Stage, Trigger};
