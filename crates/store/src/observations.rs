//! Writing and reading the observations of a pod.

use podvitals_model::{Observation, PodHistory, PodUid};
use rusqlite::Connection;

use crate::error::Result;
use crate::priority::Priority;
use crate::rows::{self, Loaded, append, find, rewrite};
use crate::store::Store;

/// How far one store has been read. With the node's name it is the identity of an observation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Drawn at random when the store was made.
    pub epoch: i64,
    /// Rises with each observation, not always by one. 0 is before the first.
    pub sequence: i64,
}

/// A pod's history, with what is noted beside it.
pub struct StoredPod {
    /// Its observations.
    pub history: PodHistory,
    /// Some stored rows have been replaced by later ones, so a rewrite would save room.
    pub has_superseded: bool,
    /// Whether it was finished when it was last indexed.
    pub is_finished: bool,
    /// The node that ships it.
    pub owner: Option<String>,
    /// That node has a new store, in which the pod has not turned up.
    pub is_orphan: bool,
    /// What its last review noted. The store does not read it.
    pub note: Option<String>,
}

impl Store {
    /// Adds observations of any pods, all or none. A duplicate changes nothing, and a `Totals` replaces its forerunner.
    pub fn append(&self, observations: &[Observation]) -> Result<()> {
        if observations.is_empty() {
            return Ok(());
        }
        self.write(|db| observations.iter().try_for_each(|observation| append(db, observation).map(drop)))?;
        self.appends().notify_one();
        Ok(())
    }

    /// Returns once [`Store::append`] has run since this last returned. It serves one waiter.
    pub async fn appended(&self) {
        self.appends().notified().await;
    }

    /// The history of the pod with that UID, or of the static pod whose mirror has it.
    pub fn load(&self, uid: &PodUid) -> Result<Option<PodHistory>> {
        Ok(self.load_pod(uid)?.map(|pod| pod.history))
    }

    /// The same, with what is noted beside it.
    pub fn load_pod(&self, uid: &PodUid) -> Result<Option<StoredPod>> {
        self.read(|db| find(db, uid)?.map(|(id, uid)| self.load_row(db, id, uid)).transpose())
    }

    pub(crate) fn load_row(&self, db: &Connection, id: i64, uid: PodUid) -> Result<StoredPod> {
        let Loaded { history, has_superseded, is_damaged } = rows::load(db, id, uid)?;
        if is_damaged {
            self.storage().count_fault();
        }
        let mut select = db.prepare_cached("SELECT worth < ?, owner, orphan, counted FROM pods WHERE id = ?")?;
        let (is_finished, owner, is_orphan, note) =
            select.query_row([Priority::Unfinished as i64, id], |row| row.try_into())?;
        Ok(StoredPod { history, has_superseded, is_finished, owner, is_orphan, note })
    }

    /// The observations after `position` as lines of JSON, until they exceed `bytes`, with where they start and end.
    ///
    /// A position of another epoch means nothing here, so then they start at the beginning. Packs are left out.
    pub fn read_after(&self, position: Position, bytes: usize) -> Result<(Position, String, Position)> {
        self.storage().recovering(|database| {
            let epoch = database.epoch;
            let start = Position { epoch, sequence: if position.epoch == epoch { position.sequence } else { 0 } };
            let (db, mut lines, mut end) = (database.reader(), String::new(), start);
            let mut select =
                db.prepare_cached("SELECT sequence, body FROM observations WHERE sequence > ? ORDER BY 1")?;
            let mut rows = select.query([start.sequence])?;
            while lines.len() <= bytes
                && let Some(row) = rows.next()?
            {
                end.sequence = row.get(0)?;
                lines.extend([&row.get::<_, String>(1)?, "\n"]);
            }
            Ok((start, lines, end))
        })
    }

    /// Makes the pod's stored observations those of `history`, as after compaction. Kinds unknown to it stay.
    pub fn rewrite(&self, history: &PodHistory) -> Result<()> {
        self.write(|db| rewrite(db, history, i64::MAX))
    }
}
