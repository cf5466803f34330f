//! Both ends of shipping: reading a store in the order it was written, and taking that into another.

use std::collections::hash_map::{Entry, HashMap};

use podvitals_model::{Observation, PodUid, Span, Time};
use rusqlite::{Connection, OptionalExtension};

use crate::observations::{self, Row};
use crate::retention::Worth;
use crate::{Result, Store, review};

/// How long an agent with a new store is given to report the pods that are still on its node.
const ORPHAN_PATIENCE: Span = Span::secs(5);

/// How far one store has been read. With the node's name it is the identity of an observation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// Drawn at random when the store was made.
    pub epoch: i64,
    /// Rises with each observation, not always by one. 0 is before the first.
    pub sequence: i64,
}

impl Store {
    /// The observations after `position` as lines of JSON, until they exceed `bytes`, with where they start and end.
    ///
    /// A position of another epoch means nothing here, so then they start at the beginning.
    pub fn read_after(&self, position: Position, bytes: usize) -> Result<(Position, String, Position)> {
        self.recovering(|database| {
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
}

/// One observation from an agent.
pub struct Parcel<'a> {
    /// The pod that it is about.
    pub pod: PodUid,
    /// Its time.
    pub time: Time,
    /// What it says, unless a newer release added its kind.
    pub observation: Option<Observation>,
    /// Its JSON, which is stored as it came.
    pub body: &'a str,
    /// When its pod should be reviewed, at the latest.
    pub due: Time,
}

/// A stretch of one node's store.
pub struct Shipment<'a> {
    /// Whose store.
    pub node: &'a str,
    /// What it follows.
    pub after: Position,
    /// The sequence that it ends with.
    pub through: i64,
    /// Its observations.
    pub parcels: &'a [Parcel<'a>],
    /// Pods that the API server has shown to be on this node, whatever another has claimed.
    pub proven: &'a [PodUid],
}

/// What became of a shipment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Receipt {
    /// How far the node's store has now been received. If the shipment began past that, none of it was taken.
    pub sequence: i64,
    /// Observations that were news.
    pub stored: usize,
    /// Observations about another node's pods.
    pub refused: usize,
}

/// Where a pod is thought to be.
pub struct Whereabouts {
    /// Its namespace; empty if that is not known.
    pub namespace: String,
    /// Its name; likewise.
    pub name: String,
    /// The node that has shipped it, or that it was bound to.
    pub node: Option<String>,
}

impl Store {
    /// The last sequence received from that store of that node.
    pub fn received(&self, node: &str, epoch: i64) -> Result<i64> {
        self.read(|db| received(db, node, epoch))
    }

    /// Where the pod is thought to be, if anything is known of it.
    pub fn whereabouts(&self, uid: &PodUid) -> Result<Option<Whereabouts>> {
        let sql = "SELECT namespace, name, ifnull(owner, node) FROM pods WHERE uid = ?";
        let read =
            |row: &rusqlite::Row| Ok(Whereabouts { namespace: row.get(0)?, name: row.get(1)?, node: row.get(2)? });
        self.read(|db| Ok(db.prepare_cached(sql)?.query_row([uid.as_str()], read).optional()?))
    }

    /// Takes in a shipment and its position as one change, so that a crash neither loses nor repeats any of it.
    pub fn receive(&self, shipment: &Shipment, now: Time) -> Result<Receipt> {
        self.write(|db| {
            let Shipment { node, after, through, .. } = *shipment;
            let sequence = received(db, node, after.epoch)?;
            if !(after.sequence..through).contains(&sequence) {
                return Ok(Receipt { sequence, ..Receipt::default() });
            }
            if sequence == 0 {
                orphan_pods_of(db, node, now)?;
            }
            let mut receipt = Receipt { sequence: through, ..Receipt::default() };
            let mut rows = HashMap::new();
            for parcel in shipment.parcels {
                let row = match rows.entry(&parcel.pod) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(claim(db, shipment, parcel)?.map(|id| (id, Time::MAX))),
                };
                let Some((id, due)) = row else {
                    receipt.refused += 1;
                    continue;
                };
                if Row::new(parcel.time, parcel.observation.as_ref(), parcel.body).insert(db, *id, true)? {
                    (receipt.stored, *due) = (receipt.stored + 1, parcel.due.min(*due));
                }
            }
            for (id, due) in rows.into_values().flatten().filter(|(_, due)| *due < Time::MAX) {
                review::schedule(db, id, due)?;
            }
            let sql = "INSERT OR REPLACE INTO shippers VALUES (?, ?, ?, ?)";
            db.prepare_cached(sql)?.execute((node, after.epoch, through, now.as_nanos()))?;
            Ok(receipt)
        })
    }
}

fn received(db: &Connection, node: &str, epoch: i64) -> Result<i64> {
    let mut select = db.prepare_cached("SELECT sequence FROM shippers WHERE node = ? AND epoch = ?")?;
    Ok(select.query_row((node, epoch), |row| row.get(0)).optional()?.unwrap_or(0))
}

/// A new store, as on a machine that was made again under its old name, will never tell how the old one's pods ended.
fn orphan_pods_of(db: &Connection, node: &str, now: Time) -> Result<()> {
    let sql = "UPDATE pods INDEXED BY pods_by_node SET orphan = TRUE, due = min(ifnull(due, ?3), ?3)
               WHERE node = ?1 AND worth >= ?2 AND owner = ?1";
    db.prepare_cached(sql)?.execute((node, Worth::Unfinished as i64, (now + ORPHAN_PATIENCE).as_nanos()))?;
    Ok(())
}

/// The pod's row, unless it is another node's.
fn claim(db: &Connection, Shipment { node, proven, .. }: &Shipment, first: &Parcel) -> Result<Option<i64>> {
    let id = observations::pod_id(db, &first.pod, first.time)?;
    let mut select = db.prepare_cached("SELECT owner, orphan FROM pods WHERE id = ?")?;
    let (owner, is_orphan): (Option<String>, bool) = select.query_row([id], |row| row.try_into())?;
    match owner {
        Some(owner) if owner == *node && !is_orphan => return Ok(Some(id)),
        Some(owner) if owner == *node => review::schedule(db, id, first.due)?,
        Some(_) if !proven.contains(&first.pod) => return Ok(None),
        Some(_) => drop(db.execute("DELETE FROM observations WHERE pod = ? AND shipped", [id])?),
        None => {}
    }
    db.prepare_cached("UPDATE pods SET owner = ?, orphan = FALSE WHERE id = ?")?.execute((node, id))?;
    // From here on the agent speaks for the pod's API object, and nothing that the hub saw of it may come later.
    let sql = "DELETE FROM observations WHERE pod = ? AND NOT shipped AND (body -> '$.fact.removed' NOTNULL
                   OR (time >= ? AND ifnull(body -> '$.fact.spec', body -> '$.fact.status') NOTNULL))";
    db.prepare_cached(sql)?.execute((id, first.time.as_nanos()))?;
    Ok(Some(id))
}
