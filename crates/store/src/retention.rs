//! Staying within the limits of age and size. Pods go whole, since half a history would give a wrong answer.

use podvitals_model::Time;
use rusqlite::{Connection, OptionalExtension};

use crate::recovery::{RETRY_FILE_AFTER, expire_damaged};
use crate::{Result, Store};

/// Pods dropped in one transaction, so that other writers get their turn.
const BATCH: usize = 200;

/// The order in which pods are given up.
#[derive(Clone, Copy)]
pub(crate) enum Worth {
    Healthy = 0,
    Troubled = 1,
    Unfinished = 2,
    /// Unfinished, and it waits, has an active finding or is in a gap.
    Ongoing = 3,
}

impl Store {
    /// Drops finished pods that are too old, and moves back to disk after a fault. Call it every minute or so.
    ///
    /// The size needs no call: every write keeps to it.
    pub fn maintain(&self, now: Time) -> Result<()> {
        self.retry_file(RETRY_FILE_AFTER);
        let oldest = (now - self.0.limits.age).as_nanos();
        self.0.path.iter().for_each(|path| expire_damaged(path, Time::from_nanos(oldest)));
        while self.write(|db| expire(db, oldest))? == BATCH {}
        let capacity = self.database().capacity;
        self.write(|db| {
            db.execute("DELETE FROM shippers WHERE heard < ?", [oldest])?;
            // Free pages are reused, so they are only given back when the limit has been lowered.
            if pragma(db, "PRAGMA page_count")? * pragma(db, "PRAGMA page_size")? > capacity {
                db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            }
            Ok(())
        })
    }
}

fn expire(db: &Connection, oldest: i64) -> Result<usize> {
    let mut select = db.prepare_cached("SELECT id FROM pods WHERE worth IN (?, ?) AND updated < ?")?;
    let ids = select.query_map([Worth::Healthy as i64, Worth::Troubled as i64, oldest], |row| row.get(0))?;
    let ids = ids.take(BATCH).collect::<rusqlite::Result<Vec<i64>>>()?;
    ids.iter().try_for_each(|id| drop_pod(db, *id))?;
    Ok(ids.len())
}

/// Drops the pods of least worth, oldest first, until the rest fits. Returns how many.
pub(crate) fn fit(db: &Connection, capacity: u64) -> Result<u64> {
    let mut dropped = 0;
    while used_bytes(db)? > capacity {
        let mut select = db.prepare_cached("SELECT id FROM pods ORDER BY worth, updated LIMIT 1")?;
        let Some(id) = select.query_row([], |row| row.get(0)).optional()? else { break };
        drop_pod(db, id)?;
        dropped += 1;
    }
    Ok(dropped)
}

pub(crate) fn used_bytes(db: &Connection) -> Result<u64> {
    let pages = pragma(db, "PRAGMA page_count")?.saturating_sub(pragma(db, "PRAGMA freelist_count")?);
    Ok(pages * pragma(db, "PRAGMA page_size")?)
}

fn pragma(db: &Connection, sql: &str) -> Result<u64> {
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get::<_, u32>(0))?.into())
}

fn drop_pod(db: &Connection, id: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM observations WHERE pod = ?")?.execute([id])?;
    db.prepare_cached("DELETE FROM pods WHERE id = ?")?.execute([id])?;
    Ok(())
}
