//! Going on when the file fails.
//!
//! A damaged file is renamed and a new one begun. One that cannot be written stays where it is, the store goes on in
//! memory, and moves back when it can. Either way the unfinished pods come along, as far as they can be read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use podvitals_model::{Span, Time};
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, params_from_iter};
use tracing::{debug, error, info};

use crate::database::Database;
use crate::error::{Error, Result};
use crate::limits::Limits;
use crate::priority::Priority;
use crate::{eviction, index, rows};

/// How long a store stays in memory before it tries its file again.
pub(crate) const RETRY_FILE_AFTER: Duration = Duration::from_secs(300);

#[derive(PartialEq)]
enum Fault {
    Damaged,
    Unwritable,
}

fn fault(error: &Error) -> Option<Fault> {
    use rusqlite::Error::{IntegralValueOutOfRange, InvalidColumnType, QueryReturnedNoRows, Utf8Error};
    match error {
        Error::Sqlite(IntegralValueOutOfRange(..) | InvalidColumnType(..) | QueryReturnedNoRows | Utf8Error(..)) => {
            Some(Fault::Damaged)
        }
        Error::Schema => Some(Fault::Damaged),
        Error::Sqlite(error) => match error.sqlite_error_code()? {
            ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase => Some(Fault::Damaged),
            ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::ReadOnly | ErrorCode::CannotOpen => {
                Some(Fault::Unwritable)
            }
            _ => None,
        },
        _ => None,
    }
}

/// What to go on with after `cause`.
fn replacement(path: &Path, limits: &Limits, cause: &Error) -> Result<Database> {
    let aside = aside(path);
    if fault(cause) == Some(Fault::Damaged) {
        error!(%cause, file = %aside.display(), "the store is damaged: setting it aside and starting a new one");
        match set_aside(path, &aside).and_then(|()| Database::open(path, limits)) {
            Ok(database) => return Ok(database),
            Err(cause) => error!(%cause, "cannot start a new store"),
        }
    } else if fault(cause) == Some(Fault::Unwritable) && fs::remove_file(&aside).is_ok() {
        info!(file = %aside.display(), "removed the damaged store, to make room");
    }
    error!(%cause, file = %path.display(), "cannot write the store: keeping recent history in memory until it can be");
    Database::in_memory(limits.fallback_bytes)
}

/// Replaces any earlier damaged file, so that they cannot pile up.
fn set_aside(path: &Path, aside: &Path) -> Result<()> {
    fs::rename(path, aside)?;
    remove_logs(path);
    Ok(())
}

fn aside(path: &Path) -> PathBuf {
    path.with_extension("damaged")
}

/// A damaged file is kept no longer than what it holds would have been.
pub(crate) fn expire_damaged(path: &Path, oldest: Time) {
    if fs::metadata(aside(path)).and_then(|file| file.modified()).is_ok_and(|written| Time::from(written) < oldest) {
        fs::remove_file(aside(path)).ok();
    }
}

fn remove_logs(path: &Path) {
    for suffix in ["wal", "shm"] {
        // They exist only while the file is open, or after a crash.
        fs::remove_file(path.with_extension(format!("db-{suffix}"))).ok();
    }
}

/// The database that is in use, and what it takes to replace it.
pub(crate) struct Storage {
    database: RwLock<Database>,
    pub(crate) path: Option<PathBuf>,
    pub(crate) limits: Limits,
    faults: AtomicU64,
}

impl Storage {
    pub(crate) fn open(path: PathBuf, limits: Limits) -> Result<Self> {
        let (database, faults) = match Database::open(&path, &limits) {
            Ok(database) => (database, 0),
            Err(error @ Error::Newer { .. }) => return Err(error),
            Err(error) => (replacement(&path, &limits, &error)?, 1),
        };
        Ok(Self { database: database.into(), path: Some(path), limits, faults: faults.into() })
    }

    pub(crate) fn in_memory(limits: Limits) -> Result<Self> {
        Ok(Self { database: Database::in_memory(u64::MAX)?.into(), path: None, limits, faults: 0.into() })
    }

    pub(crate) fn database(&self) -> RwLockReadGuard<'_, Database> {
        self.database.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn count_fault(&self) {
        self.faults.fetch_add(1, Relaxed);
    }

    pub(crate) fn faults(&self) -> u64 {
        self.faults.load(Relaxed)
    }

    /// Runs `work`, and once more on a replacement if the file fails under it.
    pub(crate) fn recovering<T>(&self, mut work: impl FnMut(&Database) -> Result<T>) -> Result<T> {
        let database = self.database();
        let (result, failed) = (work(&database), database.opened);
        drop(database);
        let (Err(cause), Some(path)) = (&result, &self.path) else { return result };
        if fault(cause).is_none() {
            return result;
        }
        let mut database = self.database.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have met the same fault first.
        if database.opened == failed && database.durable {
            self.count_fault();
            let rescued = Database::in_memory(self.limits.fallback_bytes)?;
            if let Err(cause) = copy(&database, &rescued, Priority::Unfinished) {
                error!(%cause, "some unfinished pods could not be read back");
            }
            // The old connections close first: closing them later would remove the new file's log.
            *database = rescued;
            let next = replacement(path, &self.limits, cause)?;
            if next.durable && copy(&database, &next, Priority::Healthy).is_ok() {
                *database = next;
            }
        }
        work(&database)
    }

    /// Moves a store that has been in memory for `pause` back into its file, if that works again.
    pub(crate) fn retry_file(&self, pause: Duration) {
        let is_due = |database: &Database| !database.durable && database.tried.elapsed() >= pause;
        let Some(path) = self.path.as_ref().filter(|_| is_due(&self.database())) else { return };
        let mut database = self.database.write().unwrap_or_else(PoisonError::into_inner);
        match Database::open(path, &self.limits)
            .and_then(|file| copy(&database, &file, Priority::Healthy).map(|()| file))
        {
            Ok(file) => {
                info!(file = %path.display(), "the store is on disk again");
                *database = file;
            }
            Err(cause) => {
                debug!(%cause, "the store's file still cannot be written");
                database.tried = Instant::now();
                // The file itself may be what fills the disk, and even deleting from it takes room.
                let has_expired = Span::from(database.opened.elapsed()) >= self.limits.age;
                if has_expired && fault(&cause) == Some(Fault::Unwritable) && fs::remove_file(path).is_ok() {
                    info!(file = %path.display(), "removed the store's file, all of which is past its retention");
                    remove_logs(path);
                }
            }
        }
    }
}

/// Copies the pods of at least that priority, as many as fit. A pod that cannot be read does not stop the others.
fn copy(from: &Database, to: &Database, least: Priority) -> Result<()> {
    let (from, mut connection) = (from.writer(), to.writer());
    let columns = [
        "uid",
        "mirror_uid",
        "namespace",
        "name",
        "workload_kind",
        "workload",
        "node",
        "codes",
        "severity",
        "start_took",
        "updated",
        "worth",
        "shipper",
        "due",
        "counted",
        "orphan",
        "figures",
        "reducible",
    ];
    let names = columns.join(", ");
    let marks = (1..=columns.len()).map(|number| format!("?{number}")).collect::<Vec<_>>().join(", ");
    let mut pods = from.prepare(&format!("SELECT id, {names} FROM pods NOT INDEXED WHERE worth >= ?"))?;
    let upsert = format!(
        "INSERT INTO pods ({names}) VALUES ({marks})
         ON CONFLICT (uid) DO UPDATE SET ({names}, searchable) = ({marks}, FALSE) RETURNING id"
    );
    let (mut rows, mut outcome) = (pods.query([least as i64])?, Ok(()));
    while let Some(row) = rows.next()? {
        let values = (1..=columns.len()).map(|column| row.get(column)).collect::<rusqlite::Result<Vec<Value>>>()?;
        let transaction = connection.transaction()?;
        let id = transaction.query_row(&upsert, params_from_iter(values), |row| row.get(0))?;
        outcome = outcome.and(copy_history(&from, row.get(0)?, &transaction, id));
        let evicted = eviction::fit(&transaction, to.capacity)?;
        transaction.commit()?;
        if evicted > 0 && !to.durable {
            break;
        }
    }
    outcome
}

/// As rows, which add to any that are there.
fn copy_history(from: &Connection, old_id: i64, to: &Connection, new_id: i64) -> Result<()> {
    rows::lines(from, old_id)?.iter().try_for_each(|line| rows::insert_line(to, new_id, line))?;
    index::set_labels(to, new_id, &index::labels(from, old_id)?)
}
