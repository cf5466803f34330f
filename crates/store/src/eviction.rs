//! Staying within the limit of size.
//!
//! A finished pod goes whole. One that runs would come back with its next observation, as half a history that gives
//! a wrong answer. So it keeps its latest state, and a gap says that the rest is missing.

use std::collections::HashSet;
use std::mem::discriminant;

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::policy::{Producer, Retention};
use podvitals_model::{Fact, Observation, PodHistory, PodUid};
use rusqlite::{Connection, OptionalExtension};

use crate::error::Result;
use crate::packing::pack_now;
use crate::priority::Priority;
use crate::rows::{self, Version};

/// Gives up the pods of least priority, oldest first, until the rest fits. Returns how many.
pub(crate) fn fit(db: &Connection, capacity: u64) -> Result<u64> {
    let mut evicted = 0;
    while used_bytes(db)? > capacity {
        let mut select = db.prepare_cached("SELECT id, uid, worth FROM pods ORDER BY worth, updated LIMIT 1")?;
        let least: Option<(i64, String, i64)> = select.query_row([], |row| row.try_into()).optional()?;
        let Some((id, uid, priority)) = least else { break };
        if (Priority::Unfinished as i64..Priority::Trimmed as i64).contains(&priority) {
            trim_pod(db, id, PodUid::new(&uid))?;
        } else {
            drop_pod(db, id)?;
        }
        evicted += u64::from(priority != Priority::Trimmed as i64);
    }
    Ok(evicted)
}

fn trim_pod(db: &Connection, id: i64, uid: PodUid) -> Result<()> {
    let history = rows::load(db, id, uid)?.history;
    if history.spec().is_none() {
        return drop_pod(db, id);
    }
    let was_packed = Version::of(db, id)?.pack.is_some();
    rows::rewrite(db, &latest_state(&history), i64::MAX)?;
    if was_packed {
        pack_now(db, id, history.last_heard().unwrap_or_default())?;
    }
    db.prepare_cached("UPDATE pods SET worth = ? WHERE id = ?")?.execute([Priority::Trimmed as i64, id])?;
    Ok(())
}

/// The spec, the summaries, and the last of each kind of fact that the API server or the hub gave.
fn latest_state(history: &PodHistory) -> PodHistory {
    let (mut kept, mut kinds) = (PodHistory::new(history.uid().clone()), HashSet::new());
    let mut lost = None;
    for observation in history.observations().iter().rev() {
        let (fact, policy) = (&observation.fact, observation.fact.policy());
        let container = if let Fact::Container(status) = fact { Some(&status.name) } else { None };
        let is_current = fact.as_spec().is_none_or(|spec| history.spec() == Some(spec));
        let is_state = policy.producer != Producer::Agent && is_current;
        if policy.retention == Retention::Summary || (is_state && kinds.insert((discriminant(fact), container))) {
            kept.insert(observation.clone());
        } else {
            lost.get_or_insert(observation.time);
        }
    }
    if let (Some(first), Some(end)) = (history.observations().first(), lost) {
        let gap = Gap::new(first.time, Some(end), GapReason::RecordsLost);
        kept.insert(Observation::of_pod(first.time, first.pod.clone(), Fact::Gap(gap)));
    }
    kept
}

pub(crate) fn used_bytes(db: &Connection) -> Result<u64> {
    let pages = pragma(db, "PRAGMA page_count")?.saturating_sub(pragma(db, "PRAGMA freelist_count")?);
    Ok(pages * pragma(db, "PRAGMA page_size")?)
}

pub(crate) fn pragma(db: &Connection, sql: &str) -> Result<u64> {
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get::<_, u32>(0))?.into())
}

/// Triggers remove all else of it.
pub(crate) fn drop_pod(db: &Connection, id: i64) -> Result<()> {
    db.prepare_cached("DELETE FROM pods WHERE id = ?")?.execute([id])?;
    Ok(())
}
