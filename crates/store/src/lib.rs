//! Observations kept in SQLite. Internal to podvitals: its API may change in any release.
//!
//! Observations are the only truth here; the index of pods is derived from them by the caller. Every call blocks, and
//! recovers by itself from a full disk or a damaged file, so an error is for the log and never a reason to stop.

mod database;
mod index;
mod observations;
mod query;
mod recovery;
mod retention;
mod review;
mod shipping;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock, RwLockReadGuard};

use podvitals_model::{Span, Time};
use rusqlite::{Connection, OptionalExtension};
use tokio::sync::Notify;

use database::Database;
pub use query::{Cursor, LabelRule, Query};
pub use review::{Conclusion, Dossier, Standing};
pub use shipping::{Parcel, Position, Receipt, Shipment, Whereabouts};

/// The newest format that this release reads, and the one that it writes.
pub const FORMAT: u32 = 1;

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
    /// SQLite failed.
    #[error("the store failed: {0}")]
    Sqlite(#[from] rusqlite::Error),
    /// The file could not be made or moved.
    #[error("the store's file is out of reach: {0}")]
    File(#[from] std::io::Error),
    /// A value has no JSON form.
    #[error("cannot encode a value for the store: {0}")]
    Json(#[from] serde_json::Error),
}

/// What every call returns.
pub type Result<T> = std::result::Result<T, Error>;

/// How much a store keeps, and how much memory it may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Finished pods are dropped this long after their last change.
    pub age: Span,
    /// The size of the file.
    pub bytes: u64,
    /// The size in memory while the file cannot be written.
    pub fallback_bytes: u64,
    /// The page cache of the connection that writes.
    pub cache_bytes: u64,
    /// Connections that only read. With none, reads and writes take turns.
    pub readers: usize,
}

impl Limits {
    /// The agent's defaults.
    pub const AGENT: Self =
        Self { age: Span::secs(86_400), bytes: 256 << 20, fallback_bytes: 4 << 20, cache_bytes: 256 << 10, readers: 0 };

    /// The hub's defaults.
    pub const HUB: Self = Self {
        age: Span::secs(7 * 86_400),
        bytes: 8 << 30,
        fallback_bytes: 128 << 20,
        cache_bytes: 64 << 20,
        readers: 3,
    };
}

/// The store's own condition, for metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// The size of what it holds.
    pub bytes: u64,
    /// Whether it is on disk, and so will survive a restart.
    pub durable: bool,
    /// How often the file was found damaged or could not be written.
    pub faults: u64,
    /// Pods dropped before their time to stay within the size.
    pub pods_evicted: u64,
}

/// A handle on one store. Clones share it.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    database: RwLock<Database>,
    path: Option<PathBuf>,
    limits: Limits,
    faults: AtomicU64,
    pods_evicted: AtomicU64,
    appended: Notify,
}

impl Store {
    /// Opens or makes the store in `directory`. Only a newer format is an error: other trouble is logged and survived.
    pub fn open(directory: &Path, limits: Limits) -> Result<Self> {
        let path = directory.join("podvitals.db");
        let (database, faults) = match Database::open(&path, &limits) {
            Ok(database) => (database, 0),
            Err(error @ Error::Newer { .. }) => return Err(error),
            Err(error) => (recovery::replacement(&path, &limits, &error)?, 1),
        };
        Ok(Self::new(database, Some(path), limits, faults))
    }

    /// A store with no file and no bound, for a recording or a test.
    pub fn in_memory() -> Result<Self> {
        let limits = Limits { age: Span::secs(i64::MAX), ..Limits::AGENT };
        Ok(Self::new(Database::in_memory(u64::MAX)?, None, limits, 0))
    }

    fn new(database: Database, path: Option<PathBuf>, limits: Limits, faults: u64) -> Self {
        let (database, faults) = (RwLock::new(database), AtomicU64::new(faults));
        Self(Arc::new(Shared {
            database,
            path,
            limits,
            faults,
            pods_evicted: AtomicU64::new(0),
            appended: Notify::new(),
        }))
    }

    /// Notes that the process was alive at `now`.
    pub fn heartbeat(&self, now: Time) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO meta VALUES ('heartbeat', ?)";
        self.write(|db| Ok(db.prepare_cached(sql)?.execute([now.as_nanos()]).map(drop)?))
    }

    /// The last heartbeat. After a restart, that is where the gap begins.
    pub fn last_heartbeat(&self) -> Result<Option<Time>> {
        let sql = "SELECT value FROM meta WHERE key = 'heartbeat'";
        self.read(|db| Ok(db.query_row(sql, [], |row| row.get(0)).optional()?.map(Time::from_nanos)))
    }

    /// The `now` of the first such call on this store.
    pub fn first_used(&self, now: Time) -> Result<Time> {
        let sql = "INSERT INTO meta VALUES ('first_used', ?) ON CONFLICT DO UPDATE SET value = value RETURNING value";
        self.write(|db| Ok(Time::from_nanos(db.query_row(sql, [now.as_nanos()], |row| row.get(0))?)))
    }

    /// Its own condition.
    pub fn health(&self) -> Health {
        let bytes = self.read(retention::used_bytes).unwrap_or_default();
        let (faults, pods_evicted) = (self.0.faults.load(Relaxed), self.0.pods_evicted.load(Relaxed));
        Health { bytes, durable: self.database().durable, faults, pods_evicted }
    }

    fn database(&self) -> RwLockReadGuard<'_, Database> {
        self.0.database.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` on one snapshot.
    fn read<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        self.recovering(|database| work(&*database.reader().transaction()?))
    }

    /// Runs `work` as one transaction, which leaves the store within its size.
    fn write<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        self.recovering(|database| {
            let mut connection = database.writer();
            let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            let evicted = retention::fit(&transaction, database.capacity)?;
            transaction.commit()?;
            self.0.pods_evicted.fetch_add(evicted, Relaxed);
            Ok(value)
        })
    }
}
