//! What podvitals stores and what it answers. Internal to podvitals: its API may change in any release.
//!
//! No I/O, no clock and no async. A [`PodHistory`] is a set of [`Observation`]s, so neither the order of arrival nor
//! duplicates can change an answer.

pub mod advice;
mod cause;
pub mod change;
mod code;
mod digest;
mod eras;
mod errno;
pub mod figures;
pub mod fleet;
mod history;
mod ids;
pub mod incident;
mod last_words;
mod mask;
mod nearest;
pub mod observation;
mod origin;
pub mod patch;
pub mod policy;
pub mod program;
mod quantity;
pub mod recording;
pub mod rollout;
pub mod service;
mod signal;
pub mod status;
pub mod template;
mod time;
pub mod timeline;
pub mod units;
mod usage;
mod vocabulary;
mod window;
pub mod workload;
pub mod workload_timeline;

pub use cause::{CauseCode, FindingCause};
pub use code::{Alert, Category, Code, CodeTraits, Death};
pub use digest::{CommandKey, Digest};
pub use eras::Eras;
pub use errno::Errno;
pub use history::PodHistory;
pub use ids::{ContainerId, Name, PodUid};
pub use mask::mask;
pub use nearest::{likeness, most_alike, nearest};
pub use observation::{Fact, Observation};
pub use origin::FindingOrigin;
pub use quantity::parse_quantity;
pub use signal::{Signal, SignalSet};
pub use time::{Span, Time};
pub use timeline::Timeline;
pub use vocabulary::{Confidence, Ending, ExecKind, ProbeKind, Severity, Stage, Trigger};
pub use window::prorate;
