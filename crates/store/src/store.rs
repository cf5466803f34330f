//! The handle, and the transactions that every call runs in.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use podvitals_model::{Span, Time};
use rusqlite::{Connection, OptionalExtension};
use tokio::sync::Notify;

use crate::error::Result;
use crate::eviction;
use crate::limits::Limits;
use crate::recovery::Storage;

/// The most outages that are remembered.
const MAX_OUTAGES: u32 = 32;

/// The store's own condition, for metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Health {
    /// The size of what it holds.
    pub bytes: u64,
    /// Whether it is on disk, and so will survive a restart.
    pub durable: bool,
    /// How often the file was found damaged or could not be written.
    pub faults: u64,
    /// Pods dropped, or cut down to their latest state, before their time to stay within the size.
    pub pods_evicted: u64,
}

/// A handle on one store. Clones share it.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    storage: Storage,
    pods_evicted: AtomicU64,
    appended: Notify,
}

impl Store {
    /// Opens or makes the store in `directory`. Only a newer format is an error: other trouble is logged and survived.
    pub fn open(directory: &Path, limits: Limits) -> Result<Self> {
        Storage::open(directory.join("podvitals.db"), limits).map(Self::new)
    }

    /// A store with no file and no bound, for a recording or a test.
    pub fn in_memory() -> Result<Self> {
        let limits = Limits { age: Span::secs(i64::MAX), ..Limits::AGENT };
        Storage::in_memory(limits).map(Self::new)
    }

    fn new(storage: Storage) -> Self {
        Self(Arc::new(Shared { storage, pods_evicted: AtomicU64::new(0), appended: Notify::new() }))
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

    /// Notes a time without heartbeats. Only the latest few are kept.
    pub fn add_outage(&self, start: Time, end: Time) -> Result<()> {
        self.write(|db| {
            db.execute("INSERT OR REPLACE INTO meta VALUES ('outage ' || ?, ?)", [start.as_nanos(), end.as_nanos()])?;
            let sql = "DELETE FROM meta WHERE key IN
                       (SELECT key FROM meta WHERE key GLOB 'outage *' ORDER BY value DESC LIMIT -1 OFFSET ?)";
            Ok(db.execute(sql, [MAX_OUTAGES]).map(drop)?)
        })
    }

    /// The start and end of each outage that was noted, in order.
    pub fn outages(&self) -> Result<Vec<(Time, Time)>> {
        let sql = "SELECT CAST(substr(key, 8) AS INTEGER), value FROM meta WHERE key GLOB 'outage *' ORDER BY value";
        let read = |row: &rusqlite::Row| Ok((Time::from_nanos(row.get(0)?), Time::from_nanos(row.get(1)?)));
        self.read(|db| Ok(db.prepare(sql)?.query_map([], read)?.collect::<rusqlite::Result<_>>()?))
    }

    /// The `now` of the first such call on this store.
    pub fn first_used(&self, now: Time) -> Result<Time> {
        let sql = "INSERT INTO meta VALUES ('first_used', ?) ON CONFLICT DO UPDATE SET value = value RETURNING value";
        self.write(|db| Ok(Time::from_nanos(db.query_row(sql, [now.as_nanos()], |row| row.get(0))?)))
    }

    /// Its own condition.
    pub fn health(&self) -> Health {
        let bytes = self.read(eviction::used_bytes).unwrap_or_default();
        let (faults, pods_evicted) = (self.storage().faults(), self.0.pods_evicted.load(Relaxed));
        Health { bytes, durable: self.storage().database().durable, faults, pods_evicted }
    }

    pub(crate) fn storage(&self) -> &Storage {
        &self.0.storage
    }

    pub(crate) fn appends(&self) -> &Notify {
        &self.0.appended
    }

    /// Runs `work` on one snapshot.
    pub(crate) fn read<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        self.storage().recovering(|database| work(&*database.reader().transaction()?))
    }

    /// Runs `work` as one transaction, which leaves the store within its size.
    pub(crate) fn write<T>(&self, mut work: impl FnMut(&Connection) -> Result<T>) -> Result<T> {
        self.storage().recovering(|database| {
            let mut connection = database.writer();
            let transaction = connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            let evicted = eviction::fit(&transaction, database.capacity)?;
            transaction.commit()?;
            self.0.pods_evicted.fetch_add(evicted, Relaxed);
            Ok(value)
        })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::Duration;

    use podvitals_model::{Fact, Observation, PodUid};

    use super::*;

    #[test]
    fn a_full_disk_loses_nothing_of_a_live_pod_and_the_file_is_used_again() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), Limits::AGENT).unwrap();
        // SQLite reports this limit exactly as it does a full disk.
        store.storage().database().writer().pragma_update(None, "max_page_count", 30).unwrap();
        let uid = PodUid::new("live");
        for second in 0..2000 {
            store.append(&[Observation::of_pod(Time::from_nanos(second), uid.clone(), Fact::Created)]).unwrap();
        }
        assert_eq!((store.health().durable, store.health().faults), (false, 1));
        assert_eq!(store.load(&uid).unwrap().unwrap().observations().len(), 2000);

        store.storage().retry_file(Duration::ZERO);
        assert!(store.health().durable);
        drop(store);
        let store = Store::open(directory.path(), Limits::AGENT).unwrap();
        assert_eq!(store.load(&uid).unwrap().unwrap().observations().len(), 2000);
    }

    #[test]
    fn a_file_that_stays_unwritable_is_given_up_only_after_its_retention() {
        for (age, is_given_up) in [(Span::secs(3600), false), (Span::ZERO, true)] {
            let directory = tempfile::tempdir().unwrap();
            let (path, damaged) = (directory.path().join("podvitals.db"), directory.path().join("podvitals.damaged"));
            // A write version above 2 makes SQLite treat a file as read-only, even for root.
            drop(Store::open(directory.path(), Limits::AGENT).unwrap());
            let mut bytes = fs::read(&path).unwrap();
            bytes[18] = 3;
            [&path, &damaged].into_iter().for_each(|file| fs::write(file, &bytes).unwrap());

            let store = Store::open(directory.path(), Limits { age, ..Limits::AGENT }).unwrap();
            assert!(!store.health().durable && !damaged.exists());
            (0..2).for_each(|_| store.storage().retry_file(Duration::ZERO));
            assert_eq!((store.health().durable, fs::read(&path).unwrap() != bytes), (is_given_up, is_given_up));
        }
    }
}
