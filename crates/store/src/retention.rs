//! Staying within the limit of age.

use podvitals_model::Time;
use rusqlite::Connection;

use crate::error::Result;
use crate::eviction::{drop_pod, pragma};
use crate::priority::Priority;
use crate::recovery::{RETRY_FILE_AFTER, expire_damaged};
use crate::store::Store;

/// Pods dropped in one transaction, so that other writers get their turn.
const BATCH: usize = 200;

impl Store {
    /// Drops finished pods that are too old, and moves back to disk after a fault. Call it every minute or so.
    ///
    /// The size needs no call: every write keeps to it.
    pub fn maintain(&self, now: Time) -> Result<()> {
        self.storage().retry_file(RETRY_FILE_AFTER);
        let oldest = (now - self.storage().limits.age).as_nanos();
        self.storage().path.iter().for_each(|path| expire_damaged(path, Time::from_nanos(oldest)));
        while self.write(|db| expire(db, oldest))? == BATCH {}
        let capacity = self.storage().database().capacity;
        self.write(|db| {
            db.execute("DELETE FROM shippers WHERE heard < ?", [oldest])?;
            // Free pages are reused, so they are only given back when the limit has been lowered.
            if pragma(db, "PRAGMA page_count")? * pragma(db, "PRAGMA page_size")? > capacity {
                db.pragma_query(None, "incremental_vacuum", |_| Ok(()))?;
            }
            Ok(())
        })
    }

    /// The last change of the finished pod that is next to expire.
    pub fn oldest_finished(&self) -> Result<Option<Time>> {
        // One look into the index for each priority.
        let sql = "SELECT min(oldest) FROM (SELECT min(updated) AS oldest FROM pods WHERE worth = ?
                                            UNION ALL SELECT min(updated) FROM pods WHERE worth = ?)";
        let priorities = [Priority::Healthy as i64, Priority::Troubled as i64];
        self.read(|db| Ok(db.query_row(sql, priorities, |row| row.get::<_, Option<i64>>(0))?.map(Time::from_nanos)))
    }
}

fn expire(db: &Connection, oldest: i64) -> Result<usize> {
    let mut select = db.prepare_cached("SELECT id FROM pods WHERE worth IN (?, ?) AND updated < ?")?;
    let ids = select.query_map([Priority::Healthy as i64, Priority::Troubled as i64, oldest], |row| row.get(0))?;
    let ids = ids.take(BATCH).collect::<rusqlite::Result<Vec<i64>>>()?;
    ids.iter().try_for_each(|id| drop_pod(db, *id))?;
    Ok(ids.len())
}
