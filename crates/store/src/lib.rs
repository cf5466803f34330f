//! Observations kept in SQLite. Internal to podvitals: its API may change in any release.
//!
//! Observations are the only truth here; the index of pods is derived from them by the caller. Every call blocks, and
//! recovers by itself from a full disk or a damaged file, so an error is for the log and never a reason to stop.

mod completeness;
mod database;
mod error;
mod eviction;
mod figures;
mod file;
mod index;
mod limits;
mod observations;
mod pack;
mod packing;
mod priority;
mod query;
mod queue;
mod recovery;
mod retention;
mod rows;
mod search;
mod store;
mod transaction;

pub use error::{Error, FORMAT, Result};
pub use figures::PodId;
pub use file::replace_file;
pub use limits::Limits;
pub use observations::{Position, StoredPod};
pub use query::{Cursor, LabelRule, PodState, Query, ServiceRule};
pub use queue::{Listing, Review};
pub use rows::Row;
pub use store::{Health, Store};
pub use transaction::{PodEntry, Transaction};
