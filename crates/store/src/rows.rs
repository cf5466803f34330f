//! The rows of observations.

use std::collections::HashMap;

use podvitals_model::policy::ReplacementKey;
use podvitals_model::{Observation, PodHistory, PodUid, Time};
use rusqlite::{Connection, OptionalExtension};

use crate::database::hash;
use crate::error::Result;
use crate::pack::{Contents, Line};

/// An observation as it is stored.
pub struct Row<'a> {
    time: Time,
    slot: i64,
    body: &'a str,
}

impl<'a> Row<'a> {
    /// `observation` is `None` for a kind that this release does not know.
    pub fn new(time: Time, observation: Option<&Observation>, body: &'a str) -> Self {
        let slot = match observation.and_then(Observation::replacement_key) {
            // These come without end, so they are replaced here and now. The text is part of the format.
            Some((Some(container), ReplacementKey::Totals { since })) => {
                hash(&format!("{container} {}", since.as_nanos()))
            }
            // Other rivals wait for a rewrite.
            Some(_) | None => hash(body),
        };
        Self { time, slot, body }
    }

    /// Says whether it was new.
    pub(crate) fn insert(&self, db: &Connection, pod: i64, shipped: bool) -> Result<bool> {
        let sql = "INSERT OR REPLACE INTO observations (pod, slot, time, shipped, body) SELECT ?1, ?2, ?3, ?4, ?5
                   WHERE ifnull((SELECT time < ?3 OR (time = ?3 AND body != ?5) FROM observations
                                 WHERE pod = ?1 AND slot = ?2), TRUE)";
        Ok(db.prepare_cached(sql)?.execute((pod, self.slot, self.time.as_nanos(), shipped, self.body))? > 0)
    }
}

/// Returns the pod's row if the observation was new.
pub(crate) fn append(db: &Connection, observation: &Observation) -> Result<Option<i64>> {
    let (id, body) = (pod_id(db, &observation.pod, observation.time)?, serde_json::to_string(observation)?);
    Ok(Row::new(observation.time, Some(observation), &body).insert(db, id, false)?.then_some(id))
}

pub(crate) fn known_id(db: &Connection, uid: &PodUid) -> Result<Option<i64>> {
    Ok(db
        .prepare_cached("SELECT id FROM pods WHERE uid = ?")?
        .query_row([uid.as_str()], |row| row.get(0))
        .optional()?)
}

/// The pod's row, which is made if need be.
pub(crate) fn pod_id(db: &Connection, uid: &PodUid, time: Time) -> Result<i64> {
    if let Some(id) = known_id(db, uid)? {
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

pub(crate) struct Loaded {
    pub(crate) history: PodHistory,
    /// Some of its rows have been replaced by later ones.
    pub(crate) has_superseded: bool,
    /// Its pack could not be read.
    pub(crate) is_damaged: bool,
}

pub(crate) fn load(db: &Connection, id: i64, uid: PodUid) -> Result<Loaded> {
    let mut select = db.prepare_cached("SELECT body FROM observations WHERE pod = ?")?;
    let rows = select.query_map([id], |row| Ok(parse(row)))?;
    let mut loose = rows.filter_map(|row| row.transpose()).collect::<rusqlite::Result<Vec<_>>>()?;
    // In order, each lands at the history's end.
    loose.sort_unstable();
    let (mut history, pack) = (PodHistory::new(uid), Contents::read(db, id)?);
    history.extend(pack.observations());
    let (packed, stored) = (history.observations().len(), loose.len());
    history.extend(loose);
    // What a row replaces in a pack goes when the pod is next packed.
    let has_superseded = packed == 0 && history.observations().len() < stored;
    Ok(Loaded { history, has_superseded, is_damaged: pack.is_damaged })
}

/// All that is stored of the pod, in its pack and in rows.
pub(crate) fn lines(db: &Connection, id: i64) -> Result<Vec<Line>> {
    let mut select = db.prepare_cached("SELECT body, shipped FROM observations WHERE pod = ?")?;
    let loose = select.query_map([id], |row| Ok(Line::new(row.get(0)?, row.get(1)?)))?;
    Ok(Contents::read(db, id)?.lines().map(Ok).chain(loose).collect::<rusqlite::Result<_>>()?)
}

pub(crate) fn insert_line(db: &Connection, id: i64, Line { observation, body, shipped }: &Line) -> Result<()> {
    let time = observation.as_ref().map(|known| known.time).unwrap_or_default();
    Row::new(time, observation.as_ref(), body).insert(db, id, *shipped).map(drop)
}

/// Turns those lines of the pod's pack that `stays` picks into rows, and removes the pack.
pub(crate) fn unpack(db: &Connection, id: i64, stays: impl Fn(&Line) -> bool) -> Result<()> {
    Contents::read(db, id)?.lines().filter(stays).try_for_each(|line| insert_line(db, id, &line))?;
    Ok(db.prepare_cached("UPDATE pods SET pack = NULL WHERE id = ? AND pack NOTNULL")?.execute([id]).map(drop)?)
}

/// It changes with anything that is stored of a pod's history.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Version {
    uid: String,
    is_reducible: bool,
    pub(crate) pack: Option<i64>,
    rows: i64,
    pub(crate) last_sequence: i64,
}

impl Version {
    pub(crate) fn of(db: &Connection, id: i64) -> Result<Self> {
        let sql = "SELECT uid, reducible, pack, loose.* FROM pods,
                       (SELECT count(*), ifnull(max(sequence), 0) FROM observations WHERE pod = ?1) AS loose
                   WHERE id = ?1";
        let row = db.prepare_cached(sql)?.query_row([id], |row| row.try_into()).optional()?;
        let (uid, is_reducible, pack, rows, last_sequence) = row.unwrap_or_default();
        Ok(Self { uid, is_reducible, pack, rows, last_sequence })
    }
}

/// `None` for a kind that a newer release added.
pub(crate) fn parse(row: &rusqlite::Row) -> Option<Observation> {
    Observation::parse(row.get_ref(0).ok()?.as_str().ok()?)
}

/// Rows after the sequence `through` stay, since `history` could not know of them.
pub(crate) fn rewrite(db: &Connection, history: &PodHistory, through: i64) -> Result<()> {
    let Some(first) = history.observations().first() else { return Ok(()) };
    let id = pod_id(db, history.uid(), first.time)?;
    let mut unsaved: HashMap<usize, &Observation> = history.observations().iter().enumerate().collect();
    let mut take = |stored: &Observation| {
        history.observations().binary_search(stored).ok().and_then(|place| unsaved.remove(&place)).is_some()
    };
    let is_replaced = |stored: &Observation| {
        let key = stored.replacement_key();
        key.is_some() && history.observations().iter().any(|kept| kept.replacement_key() == key)
    };
    let packed = Vec::from_iter(Contents::read(db, id)?.observations());
    if packed.iter().all(|stored| history.contains(stored) || is_replaced(stored)) {
        packed.iter().for_each(|stored| _ = take(stored));
    } else {
        unpack(db, id, |line| line.observation.as_ref().is_none_or(|stored| history.contains(stored)))?;
    }
    let mut select = db.prepare_cached("SELECT body, sequence FROM observations WHERE pod = ?")?;
    let mut superseded = Vec::<i64>::new();
    let mut rows = select.query([id])?;
    while let Some(row) = rows.next()? {
        let Some(stored) = parse(row) else { continue };
        if !take(&stored) {
            superseded.push(row.get(1)?);
        }
    }
    for sequence in superseded.into_iter().filter(|sequence| *sequence <= through) {
        db.prepare_cached("DELETE FROM observations WHERE sequence = ?")?.execute([sequence])?;
    }
    let mut unsaved: Vec<_> = unsaved.into_values().collect();
    unsaved.sort_unstable();
    unsaved.into_iter().try_for_each(|observation| append(db, observation).map(drop))
}
