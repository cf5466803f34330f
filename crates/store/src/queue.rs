//! A queue of pods to derive again. It is in the store, so it costs no memory and survives a restart.

use podvitals_model::{PodUid, Span, Time, Timeline};
use rusqlite::Connection;

use crate::database::epoch;
use crate::error::Result;
use crate::observations::StoredPod;
use crate::priority::Priority;
use crate::rows::Version;
use crate::store::Store;
use crate::{index, rows};

/// How a reviewed pod is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Listing {
    /// Whatever its age.
    Live,
    /// Until it is too old.
    Finished,
    /// Likewise, but too little is known to show it in a list.
    Unlisted,
}

/// A pod that has been taken from the queue. Its reviewer changes the public fields, and concludes it.
pub struct Review {
    /// All that is stored of it.
    pub pod: StoredPod,
    /// Whether to store its history again.
    pub is_amended: bool,
    /// How to keep it.
    pub listing: Listing,
    /// When to review it again, if nothing happens first.
    pub next: Option<Time>,
    /// These tell what has happened to it since it was taken.
    epoch: i64,
    id: i64,
    version: Version,
    taken: Time,
    retry: Time,
}

impl Store {
    /// Makes the node's unfinished pods due.
    pub fn review_node(&self, node: &str, due: Time) -> Result<()> {
        let sql = "UPDATE pods INDEXED BY pods_by_node SET due = ?2
                   WHERE hash(node) >> 32 = hash(?1) >> 32 AND node = ?1 AND worth >= ?3 AND ifnull(due > ?2, TRUE)";
        self.write(|db| {
            Ok(db.prepare_cached(sql)?.execute((node, due.as_nanos(), Priority::Unfinished as i64)).map(drop)?)
        })
    }

    /// Makes the pods that would be due `within` that time due at once.
    pub fn review_early(&self, now: Time, within: Span) -> Result<()> {
        let sql = "UPDATE pods SET due = ?1 WHERE due BETWEEN ?1 AND ?2";
        self.write(|db| Ok(db.execute(sql, [now.as_nanos(), (now + within).as_nanos()]).map(drop)?))
    }

    /// The nodes that have unfinished pods.
    pub fn busy_nodes(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT node FROM pods INDEXED BY pods_by_worth WHERE node NOTNULL AND worth >= ?";
        self.read(|db| {
            Ok(db
                .prepare(sql)?
                .query_map([Priority::Unfinished as i64], |row| row.get(0))?
                .collect::<rusqlite::Result<_>>()?)
        })
    }

    /// When the next review is due, or was.
    pub fn next_review(&self) -> Result<Option<Time>> {
        let sql = "SELECT min(due) FROM pods WHERE due NOTNULL";
        self.read(|db| {
            Ok(db.prepare_cached(sql)?.query_row([], |row| row.get::<_, Option<_>>(0))?.map(Time::from_nanos))
        })
    }

    /// Takes up to `limit` of the pods that are due, the longest due first. Writes go on while they are reviewed.
    ///
    /// One that is never concluded is due again at `retry`.
    pub fn take_due(&self, now: Time, limit: u32, retry: Time) -> Result<Vec<Review>> {
        let sql = "UPDATE pods SET due = ? WHERE id IN (SELECT id FROM pods WHERE due <= ? ORDER BY due LIMIT ?)
                   RETURNING uid";
        let taken: Vec<PodUid> = self.write(|db| {
            let mut update = db.prepare_cached(sql)?;
            let uids = update.query_map((retry.as_nanos(), now.as_nanos(), limit), |row| row.get::<_, String>(0))?;
            uids.map(|uid| Ok(PodUid::new(&uid?))).collect()
        })?;
        let load = |db: &Connection, uid: &PodUid| {
            let Some(id) = rows::known_id(db, uid)? else { return Ok(None) };
            let pod = self.load_row(db, id, uid.clone())?;
            let (epoch, version, is_amended) = (epoch(db)?, Version::of(db, id)?, pod.has_superseded);
            Ok(Some(Review {
                pod,
                is_amended,
                listing: Listing::Live,
                next: None,
                epoch,
                id,
                version,
                taken: now,
                retry,
            }))
        };
        self.read(|db| taken.iter().filter_map(|uid| load(db, uid).transpose()).collect())
    }

    /// Stores what the reviews found, and says of each whether it did: not if the pod has gone or changed hands.
    pub fn conclude<'a>(&self, reviews: impl Iterator<Item = (&'a Review, &'a Timeline)> + Clone) -> Result<Vec<bool>> {
        self.write(|db| reviews.clone().map(|(review, timeline)| conclude(db, review, timeline)).collect())
    }
}

fn conclude(db: &Connection, review: &Review, timeline: &Timeline) -> Result<bool> {
    let (StoredPod { history, owner, is_orphan, note, .. }, id) = (&review.pod, review.id);
    let mut same = db.prepare_cached("SELECT 1 FROM pods WHERE id = ? AND uid = ? AND owner IS ? AND orphan = ?")?;
    if epoch(db)? != review.epoch || !same.exists((id, history.uid().as_str(), owner, is_orphan))? {
        return Ok(false);
    }
    let version = Version::of(db, id)?;
    let is_unchanged = version == review.version;
    // A new pack may hold what the review did not see, so then it is made again.
    let is_repacked = version.pack != review.version.pack;
    let next = if review.is_amended && is_repacked { Some(review.taken) } else { review.next };
    if review.is_amended && !is_repacked {
        rows::rewrite(db, history, review.version.last_sequence)?;
    }
    if review.listing == Listing::Unlisted {
        let latest = history.observations().last().map_or(Time::MAX, |observation| observation.time);
        let sql = "UPDATE pods SET name = '', workload = '', codes = '', figures = NULL, worth = ?, updated = ?
                   WHERE id = ?";
        db.prepare_cached(sql)?.execute((Priority::Healthy as i64, latest.min(timeline.as_of).as_nanos(), id))?;
    } else {
        index::index(db, history.uid(), timeline, review.listing == Listing::Finished)?;
    }
    // What came during the review keeps the pod due.
    let sql = "UPDATE pods SET due = iif(due = ?1 AND ?2, ?3, min(due, ifnull(?3, due))), counted = ?4 WHERE id = ?5";
    db.prepare_cached(sql)?.execute((review.retry.as_nanos(), is_unchanged, next.map(Time::as_nanos), note, id))?;
    Ok(true)
}
