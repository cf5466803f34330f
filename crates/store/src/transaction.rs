//! Several writes as one change, for a caller that decides by what is stored.

use podvitals_model::{Observation, PodHistory, PodUid, Time, Timeline};
use rusqlite::{Connection, OptionalExtension};

use crate::error::Result;
use crate::index::index;
use crate::observations::Position;
use crate::priority::Priority;
use crate::rows::{self, Row};
use crate::store::Store;

/// Writes that are stored all or none. Every other writer waits for it.
pub struct Transaction<'a>(&'a Connection);

/// What the index has of one pod.
pub struct PodEntry {
    id: i64,
    /// Its namespace; empty if that is not known.
    pub namespace: String,
    /// Its name; likewise.
    pub name: String,
    /// The node that it was bound to.
    pub node: Option<String>,
    /// The node that ships it.
    pub owner: Option<String>,
    /// That node has a new store, in which the pod has not turned up.
    pub is_orphan: bool,
}

impl Store {
    /// Runs `work` as one change. It is run again if the file fails under it.
    pub fn transaction<T>(&self, mut work: impl FnMut(&Transaction) -> Result<T>) -> Result<T> {
        self.write(|db| work(&Transaction(db)))
    }

    /// The last sequence received from that store of that node.
    pub fn received(&self, node: &str, epoch: i64) -> Result<i64> {
        self.read(|db| Transaction(db).received(node, epoch))
    }

    /// The pod's entry, if anything is known of it.
    pub fn entry(&self, uid: &PodUid) -> Result<Option<PodEntry>> {
        self.read(|db| Transaction(db).known_entry(uid))
    }
}

impl Transaction<'_> {
    /// As [`Store::entry`].
    pub fn known_entry(&self, uid: &PodUid) -> Result<Option<PodEntry>> {
        Ok(entry(self.0, uid).optional()?)
    }

    /// The pod's entry, which is made, as of `time`, if need be.
    pub fn entry(&self, uid: &PodUid, time: Time) -> Result<PodEntry> {
        if let Some(known) = self.known_entry(uid)? {
            return Ok(known);
        }
        rows::pod_id(self.0, uid, time)?;
        Ok(entry(self.0, uid)?)
    }

    /// Adds an observation that was made here, and says whether it was new. One that is in a pack passes for new.
    pub fn append(&self, observation: &Observation) -> Result<bool> {
        Ok(rows::append(self.0, observation)?.is_some())
    }

    /// As [`Store::save`].
    pub fn save(&self, history: &PodHistory, timeline: &Timeline) -> Result<()> {
        rows::rewrite(self.0, history, i64::MAX)?;
        index(self.0, history.uid(), timeline, timeline.is_final())
    }

    /// Adds an observation that an agent sent, and says whether it was new.
    pub fn append_shipped(&self, pod: &PodEntry, row: &Row) -> Result<bool> {
        row.insert(self.0, pod.id, true)
    }

    /// Removes all that agents have sent of the pod.
    pub fn remove_shipped(&self, pod: &PodEntry) -> Result<()> {
        rows::unpack(self.0, pod.id, |_| true)?;
        Ok(self.0.execute("DELETE FROM observations WHERE pod = ? AND shipped", [pod.id]).map(drop)?)
    }

    /// Removes those of the pod's observations that were made here and that `goes` picks.
    pub fn remove_own(&self, pod: &PodEntry, goes: impl Fn(&Observation) -> bool) -> Result<()> {
        rows::unpack(self.0, pod.id, |_| true)?;
        let mut select =
            self.0.prepare_cached("SELECT body, sequence FROM observations WHERE pod = ? AND NOT shipped")?;
        let own = select.query_map([pod.id], |row| Ok((rows::parse(row), row.get::<_, i64>(1)?)))?;
        for (observation, sequence) in own.collect::<rusqlite::Result<Vec<_>>>()? {
            if observation.as_ref().is_some_and(&goes) {
                self.0.prepare_cached("DELETE FROM observations WHERE sequence = ?")?.execute([sequence])?;
            }
        }
        Ok(())
    }

    /// Spares the pod from being reduced. What is added next is also known to be new, or not.
    pub fn keep_whole(&self, pod: &PodEntry) -> Result<()> {
        rows::unpack(self.0, pod.id, |_| true)?;
        Ok(self.0.execute("UPDATE pods SET reducible = FALSE WHERE id = ?", [pod.id]).map(drop)?)
    }

    /// Notes that this node ships the pod, from its present store.
    pub fn set_owner(&self, pod: &PodEntry, node: &str) -> Result<()> {
        let sql = "UPDATE pods SET shipper = iif(node = ?1, '', ?1), orphan = FALSE WHERE id = ?2";
        Ok(self.0.prepare_cached(sql)?.execute((node, pod.id)).map(drop)?)
    }

    /// Marks the unfinished pods that the node ships as orphans, and makes them due.
    pub fn orphan_pods_of(&self, node: &str, due: Time) -> Result<()> {
        let sql = "UPDATE pods INDEXED BY pods_by_node SET orphan = TRUE, due = min(ifnull(due, ?3), ?3)
                   WHERE hash(node) >> 32 = hash(?1) >> 32 AND node = ?1 AND worth >= ?2 AND owner = ?1";
        Ok(self.0.prepare_cached(sql)?.execute((node, Priority::Unfinished as i64, due.as_nanos())).map(drop)?)
    }

    /// Makes the pod due then, unless it already is sooner.
    pub fn schedule(&self, pod: &PodEntry, due: Time) -> Result<()> {
        let sql = "UPDATE pods SET due = ?2 WHERE id = ?1 AND ifnull(due > ?2, TRUE)";
        Ok(self.0.prepare_cached(sql)?.execute([pod.id, due.as_nanos()]).map(drop)?)
    }

    /// As [`Store::received`].
    pub fn received(&self, node: &str, epoch: i64) -> Result<i64> {
        let mut select = self.0.prepare_cached("SELECT sequence FROM shippers WHERE node = ? AND epoch = ?")?;
        Ok(select.query_row((node, epoch), |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// Notes how far the node's store has been received.
    pub fn set_received(&self, node: &str, position: Position, now: Time) -> Result<()> {
        let mut insert = self.0.prepare_cached("INSERT OR REPLACE INTO shippers VALUES (?, ?, ?, ?)")?;
        Ok(insert.execute((node, position.epoch, position.sequence, now.as_nanos())).map(drop)?)
    }
}

fn entry(db: &Connection, uid: &PodUid) -> rusqlite::Result<PodEntry> {
    let mut select = db.prepare_cached("SELECT id, namespace, name, node, owner, orphan FROM pods WHERE uid = ?")?;
    let (id, namespace, name, node, owner, is_orphan) = select.query_row([uid.as_str()], |row| row.try_into())?;
    Ok(PodEntry { id, namespace, name, node, owner, is_orphan })
}
