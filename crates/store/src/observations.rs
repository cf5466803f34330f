//! Writing and reading the observations of a pod.

use std::collections::HashMap;

use podvitals_model::{Fact, Observation, PodHistory, PodUid, Time};
use rusqlite::{Connection, OptionalExtension};
use siphasher::sip::SipHasher13;

use crate::{Result, Store};

impl Store {
    /// Adds observations of any pods, all or none. A duplicate changes nothing, and a `Totals` replaces its forerunner.
    pub fn append(&self, observations: &[Observation]) -> Result<()> {
        if observations.is_empty() {
            return Ok(());
        }
        self.write(|db| observations.iter().try_for_each(|observation| append(db, observation).map(drop)))?;
        self.0.appended.notify_one();
        Ok(())
    }

    /// Returns once [`Store::append`] has run since this last returned. It serves one waiter.
    pub async fn appended(&self) {
        self.0.appended.notified().await;
    }

    /// The history of the pod with that UID, or of the static pod whose mirror has it.
    pub fn load(&self, uid: &PodUid) -> Result<Option<PodHistory>> {
        self.read(|db| find(db, uid)?.map(|(id, uid)| Ok(load(db, id, uid)?.0)).transpose())
    }

    /// Makes the pod's stored observations those of `history`, as after compaction. Kinds unknown to it stay.
    pub fn rewrite(&self, history: &PodHistory) -> Result<()> {
        self.write(|db| rewrite(db, history))
    }
}

/// An observation as it is stored.
pub(crate) struct Row<'a> {
    time: Time,
    slot: i64,
    body: &'a str,
}

impl<'a> Row<'a> {
    /// `observation` is `None` for a kind that this release does not know.
    pub(crate) fn new(time: Time, observation: Option<&Observation>, body: &'a str) -> Self {
        let hash = |text: &str| SipHasher13::new().hash(text.as_bytes()).cast_signed();
        let slot = match observation {
            // These come without end, so they are replaced here and now. Other rivals wait for a rewrite.
            Some(Observation { container: Some(container), fact: Fact::Totals(totals), .. }) => {
                hash(&format!("{container} {}", totals.since.as_nanos()))
            }
            _ => hash(body),
        };
        Self { time, slot, body }
    }

    /// Says whether it was news.
    pub(crate) fn insert(&self, db: &Connection, pod: i64, shipped: bool) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO observations (pod, slot, time, shipped, body) SELECT ?1, ?2, ?3, ?4, ?5
                   WHERE ifnull((SELECT time < ?3 OR (time = ?3 AND body != ?5) FROM observations
                                 WHERE pod = ?1 AND slot = ?2), TRUE)";
        Ok(db.prepare_cached(sql)?.execute((pod, self.slot, self.time.as_nanos(), shipped, self.body))? > 0)
    }
}

/// Returns the pod's row if the observation was news.
pub(crate) fn append(db: &Connection, observation: &Observation) -> Result<Option<i64>> {
    let (id, body) = (pod_id(db, &observation.pod, observation.time)?, serde_json::to_string(observation)?);
    Ok(Row::new(observation.time, Some(observation), &body).insert(db, id, false)?.then_some(id))
}

/// The pod's row, which is made if need be.
pub(crate) fn pod_id(db: &Connection, uid: &PodUid, time: Time) -> Result<i64> {
    let mut select = db.prepare_cached("SELECT id FROM pods WHERE uid = ?")?;
    if let Some(id) = select.query_row([uid.as_str()], |row| row.get(0)).optional()? {
        return Ok(id);
    }
    Ok(db.prepare_cached("INSERT INTO pods (uid, updated) VALUES (?, ?)")?.insert((uid.as_str(), time.as_nanos()))?)
}

/// A pod's own UID wins over a mirror's, unless all that is stored under it is Events about that mirror.
pub(crate) fn find(db: &Connection, uid: &PodUid) -> Result<Option<(i64, PodUid)>> {
    let sql = "SELECT id, uid FROM pods WHERE uid = ?1 OR mirror_uid = ?1 ORDER BY namespace = '', uid != ?1 LIMIT 1";
    let found = |row: &rusqlite::Row| Ok((row.get(0)?, PodUid::new(&row.get::<_, String>(1)?)));
    Ok(db.prepare_cached(sql)?.query_row([uid.as_str()], found).optional()?)
}

/// Also says whether some of its rows are superseded.
pub(crate) fn load(db: &Connection, id: i64, uid: PodUid) -> Result<(PodHistory, bool)> {
    let mut select = db.prepare_cached("SELECT body FROM observations WHERE pod = ?")?;
    let rows = select.query_map([id], |row| Ok(parse(row)))?;
    let mut observations = rows.filter_map(|row| row.transpose()).collect::<rusqlite::Result<Vec<_>>>()?;
    // In order, each lands at the history's end.
    observations.sort_unstable();
    let (mut history, stored) = (PodHistory::new(uid), observations.len());
    history.extend(observations);
    let superseded = history.observations().len() < stored;
    Ok((history, superseded))
}

/// `None` for a kind that a newer release added.
fn parse(row: &rusqlite::Row) -> Option<Observation> {
    serde_json::from_slice(row.get_ref(0).ok()?.as_bytes().ok()?).ok()
}

pub(crate) fn rewrite(db: &Connection, history: &PodHistory) -> Result<()> {
    let Some(first) = history.observations().first() else { return Ok(()) };
    let id = pod_id(db, history.uid(), first.time)?;
    let mut unsaved: HashMap<usize, &Observation> = history.observations().iter().enumerate().collect();
    let mut select = db.prepare_cached("SELECT body, sequence FROM observations WHERE pod = ?")?;
    let mut superseded = Vec::<i64>::new();
    let mut rows = select.query([id])?;
    while let Some(row) = rows.next()? {
        let Some(stored) = parse(row) else { continue };
        if history.observations().binary_search(&stored).ok().and_then(|place| unsaved.remove(&place)).is_none() {
            superseded.push(row.get(1)?);
        }
    }
    for sequence in superseded {
        db.prepare_cached("DELETE FROM observations WHERE sequence = ?")?.execute([sequence])?;
    }
    let mut unsaved: Vec<_> = unsaved.into_values().collect();
    unsaved.sort_unstable();
    unsaved.into_iter().try_for_each(|observation| append(db, observation).map(drop))
}
