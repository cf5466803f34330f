//! Going on when the file fails.
//!
//! A damaged file is renamed and a new one begun. One that cannot be written stays where it is, the store goes on in
//! memory, and moves back when it can. Either way the unfinished pods come along, as far as they can be read.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use podvitals_model::{Span, Time};
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, params_from_iter};
use tracing::{debug, error, info};

use crate::database::Database;
use crate::retention::{self, Worth};
use crate::{Error, Limits, Result, Store};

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
        // A table, a column or an index. SQLite has no code for these.
        Error::Sqlite(error) if error.to_string().starts_with("no such ") => Some(Fault::Damaged),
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
pub(crate) fn replacement(path: &Path, limits: &Limits, cause: &Error) -> Result<Database> {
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

impl Store {
    /// Runs `work`, and once more on a replacement if the file fails under it.
    pub(crate) fn recovering<T>(&self, mut work: impl FnMut(&Database) -> Result<T>) -> Result<T> {
        let database = self.database();
        let (result, failed) = (work(&database), database.opened);
        drop(database);
        let (Err(cause), Some(path)) = (&result, &self.0.path) else { return result };
        if fault(cause).is_none() {
            return result;
        }
        let mut database = self.0.database.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have met the same fault first.
        if database.opened == failed && database.durable {
            self.0.faults.fetch_add(1, Relaxed);
            let rescued = Database::in_memory(self.0.limits.fallback_bytes)?;
            if let Err(cause) = copy(&database, &rescued, Worth::Unfinished) {
                error!(%cause, "some unfinished pods could not be read back");
            }
            // The old connections close first: closing them later would remove the new file's log.
            *database = rescued;
            let next = replacement(path, &self.0.limits, cause)?;
            if next.durable && copy(&database, &next, Worth::Healthy).is_ok() {
                *database = next;
            }
        }
        work(&database)
    }

    /// Moves a store that has been in memory for `patience` back into its file, if that works again.
    pub(crate) fn retry_file(&self, patience: Duration) {
        let is_due = |database: &Database| !database.durable && database.tried.elapsed() >= patience;
        let Some(path) = self.0.path.as_ref().filter(|_| is_due(&self.database())) else { return };
        let mut database = self.0.database.write().unwrap_or_else(PoisonError::into_inner);
        match Database::open(path, &self.0.limits)
            .and_then(|file| copy(&database, &file, Worth::Healthy).map(|()| file))
        {
            Ok(file) => {
                info!(file = %path.display(), "the store is on disk again");
                *database = file;
            }
            Err(cause) => {
                debug!(%cause, "the store's file still cannot be written");
                database.tried = Instant::now();
                // The file itself may be what fills the disk, and even deleting from it takes room.
                let has_expired = Span::from(database.opened.elapsed().as_secs_f64()) >= self.0.limits.age;
                if has_expired && fault(&cause) == Some(Fault::Unwritable) && fs::remove_file(path).is_ok() {
                    info!(file = %path.display(), "removed the store's file, all of which is past its retention");
                    remove_logs(path);
                }
            }
        }
    }
}

/// Copies the pods of at least that worth, as many as fit. A pod that cannot be read does not stop the others.
fn copy(from: &Database, to: &Database, least: Worth) -> Result<()> {
    let (from, mut connection) = (from.writer(), to.writer());
    let mut pods = from.prepare("SELECT * FROM pods NOT INDEXED WHERE worth >= ?")?;
    let columns: Vec<String> = pods.column_names().skip(1).map(String::from).collect();
    let upsert = format!(
        "INSERT INTO pods ({names}) VALUES ({marks}) ON CONFLICT (uid) DO UPDATE SET ({names}) = ({marks}) RETURNING id",
        names = columns.join(", "),
        marks = (1..=columns.len()).map(|number| format!("?{number}")).collect::<Vec<_>>().join(", "),
    );
    let (mut rows, mut outcome) = (pods.query([least as i64])?, Ok(()));
    while let Some(row) = rows.next()? {
        let values = (1..=columns.len()).map(|column| row.get(column)).collect::<rusqlite::Result<Vec<Value>>>()?;
        let transaction = connection.transaction()?;
        let id = transaction.query_row(&upsert, params_from_iter(values), |row| row.get(0))?;
        outcome = outcome.and(copy_observations(&from, row.get(0)?, &transaction, id));
        let evicted = retention::fit(&transaction, to.capacity)?;
        transaction.commit()?;
        if evicted > 0 && !to.durable {
            break;
        }
    }
    outcome
}

fn copy_observations(from: &Connection, old_id: i64, to: &Connection, new_id: i64) -> Result<()> {
    let mut select = from.prepare_cached("SELECT slot, time, shipped, body FROM observations WHERE pod = ?")?;
    let mut rows = select.query([old_id])?;
    while let Some(row) = rows.next()? {
        let (slot, time, shipped, body): (i64, i64, bool, String) = row.try_into()?;
        to.prepare_cached(
            "INSERT OR REPLACE INTO observations (pod, slot, time, shipped, body) VALUES (?, ?, ?, ?, ?)",
        )?
        .execute((new_id, slot, time, shipped, body))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use podvitals_model::{Fact, Observation, PodUid};

    use super::*;

    #[test]
    fn a_full_disk_loses_nothing_of_a_live_pod_and_the_file_is_used_again() {
        let directory = tempfile::tempdir().unwrap();
        let store = Store::open(directory.path(), Limits::AGENT).unwrap();
        // SQLite reports this limit exactly as it does a full disk.
        store.database().writer().pragma_update(None, "max_page_count", 30).unwrap();
        let uid = PodUid::new("live");
        for second in 0..2000 {
            store.append(&[Observation::of_pod(Time::from_nanos(second), uid.clone(), Fact::Created)]).unwrap();
        }
        assert_eq!((store.health().durable, store.health().faults), (false, 1));
        assert_eq!(store.load(&uid).unwrap().unwrap().observations().len(), 2000);

        store.retry_file(Duration::ZERO);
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
            (0..2).for_each(|_| store.retry_file(Duration::ZERO));
            assert_eq!((store.health().durable, fs::read(&path).unwrap() != bytes), (is_given_up, is_given_up));
        }
    }
}
