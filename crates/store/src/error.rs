//! What can go wrong.

use std::path::PathBuf;

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 4;

/// Why the store could not do something.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A newer release wrote the file, which has been left as it was.
    #[error("{path} has format {format} and this podvitals reads up to {FORMAT}: upgrade, or move the file away")]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format.
        format: u32,
    },
    /// The file does not have the tables of its format.
    #[error("the store's tables are not those of its format")]
    Schema,
    /// SQLite failed.
    #[error("the store failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// The file could not be made or moved.
    #[error("cannot access the store's file: {0}")]
    File(#[from] std::io::Error),
    /// A value has no JSON form.
    #[error("cannot encode a value for the store: {0}")]
    Json(#[from] serde_json::Error),
}

/// What every call returns.
pub type Result<T> = std::result::Result<T, Error>;
