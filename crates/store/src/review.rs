//! The hub's queue of pods to derive again. It lives here, so it costs no memory and survives a restart.

use podvitals_model::observation::Workload;
use podvitals_model::{Fact, Name, Observation, PodHistory, PodUid, Span, Time, Timeline};
use rusqlite::Connection;

use crate::retention::Worth;
use crate::{Result, Store, index, observations};

/// All that is stored of a pod that is due.
pub struct Dossier<'a> {
    history: PodHistory,
    changed: bool,
    db: &'a Connection,
    /// The node that ships it.
    pub owner: Option<String>,
    /// That node has a new store, in which the pod has not turned up.
    pub is_orphan: bool,
    /// The reviewer's own note of what it has counted. It is stored with the conclusion.
    pub counted: Option<String>,
}

impl Dossier<'_> {
    /// Its observations.
    pub fn history(&self) -> &PodHistory {
        &self.history
    }

    /// Lets `change` work on the history. What it leaves is stored if it says that it changed anything.
    pub fn amend(&mut self, change: impl FnOnce(&mut PodHistory) -> bool) {
        self.changed |= change(&mut self.history);
    }

    /// As [`Store::usual_start`].
    pub fn usual_start(&self, namespace: &str, workload: &Workload) -> Option<Span> {
        index::usual_start(self.db, namespace, workload).ok()?
    }
}

/// How a reviewed pod is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// Whatever its age.
    Live,
    /// Until it is too old.
    Finished,
    /// Likewise, but too little is known to show it in a list.
    Unlisted,
}

/// The result of one review.
pub struct Conclusion<T> {
    /// What to index.
    pub timeline: Timeline,
    /// How to keep it.
    pub standing: Standing,
    /// When to review it again, if nothing happens first.
    pub next: Option<Time>,
    /// What the reviewer means to do once this is safely stored.
    pub effects: T,
}

impl Store {
    /// Adds what the hub saw in each namespace, and makes those pods due.
    ///
    /// Whoever may write Events can name any UID in them, so facts about a pod of another namespace are left out.
    pub fn record(&self, seen: &[(Name, Observation)], due: Time) -> Result<()> {
        self.write(|db| {
            for (namespace, observation) in seen {
                let id = observations::pod_id(db, &observation.pod, observation.time)?;
                let sql = "SELECT namespace IN ('', ?), owner NOTNULL, orphan FROM pods WHERE id = ?";
                let (fits, has_agent, is_orphan): (bool, bool, bool) =
                    db.prepare_cached(sql)?.query_row((namespace.as_str(), id), |row| row.try_into())?;
                let is_agents = match observation.fact {
                    Fact::Event(_) => false,
                    Fact::Removed(_) => has_agent && !is_orphan,
                    _ => has_agent,
                };
                if fits && !is_agents && observations::append(db, observation)?.is_some() {
                    schedule(db, id, due)?;
                }
            }
            Ok(())
        })
    }

    /// Makes a pod due, unless an agent ships it.
    pub fn review_unshipped(&self, uid: &PodUid, due: Time) -> Result<()> {
        let sql = "UPDATE pods SET due = ?2 WHERE uid = ?1 AND owner ISNULL AND ifnull(due > ?2, TRUE)";
        self.write(|db| Ok(db.prepare_cached(sql)?.execute((uid.as_str(), due.as_nanos())).map(drop)?))
    }

    /// Makes the node's unfinished pods due.
    pub fn review_node(&self, node: &str, due: Time) -> Result<()> {
        let sql = "UPDATE pods INDEXED BY pods_by_node SET due = ?2 WHERE node = ?1 AND worth >= ?3 AND ifnull(due > ?2, TRUE)";
        self.write(|db| {
            Ok(db.prepare_cached(sql)?.execute((node, due.as_nanos(), Worth::Unfinished as i64)).map(drop)?)
        })
    }

    /// Makes the pods that would be due `within` that time due at once.
    pub fn review_early(&self, now: Time, within: Span) -> Result<()> {
        let sql = "UPDATE pods SET due = ?1 WHERE due BETWEEN ?1 AND ?2";
        self.write(|db| Ok(db.execute(sql, [now.as_nanos(), (now + within).as_nanos()]).map(drop)?))
    }

    /// The nodes that have unfinished pods.
    pub fn busy_nodes(&self) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT node FROM pods INDEXED BY pods_by_node WHERE node NOTNULL AND worth >= ?";
        self.read(|db| {
            Ok(db
                .prepare(sql)?
                .query_map([Worth::Unfinished as i64], |row| row.get(0))?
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

    /// Reviews up to `limit` of the pods that are due, the longest due first. Nothing is written to them meanwhile.
    ///
    /// A pod that gets no conclusion is left as it was, and is not due again until there is news of it.
    pub fn review<T>(
        &self,
        now: Time,
        limit: usize,
        mut reviewer: impl FnMut(&mut Dossier) -> Option<Conclusion<T>>,
    ) -> Result<Vec<(PodUid, Conclusion<T>)>> {
        self.write(|db| {
            let mut select =
                db.prepare_cached("SELECT id, uid, owner, orphan, counted FROM pods WHERE due <= ? ORDER BY due")?;
            let due = select.query_map([now.as_nanos()], |row| row.try_into())?.take(limit);
            let mut reviewed = Vec::new();
            for (id, uid, owner, is_orphan, counted) in
                due.collect::<rusqlite::Result<Vec<(i64, String, _, _, _)>>>()?
            {
                let (history, changed) = observations::load(db, id, PodUid::new(&uid))?;
                let mut dossier = Dossier { history, changed, db, owner, is_orphan, counted };
                let Some(conclusion) = reviewer(&mut dossier) else {
                    db.execute("UPDATE pods SET due = NULL WHERE id = ?", [id])?;
                    continue;
                };
                conclude(db, id, &dossier, &conclusion)?;
                reviewed.push((dossier.history.uid().clone(), conclusion));
            }
            Ok(reviewed)
        })
    }
}

fn conclude<T>(db: &Connection, id: i64, dossier: &Dossier, conclusion: &Conclusion<T>) -> Result<()> {
    let Conclusion { timeline, standing, next, .. } = conclusion;
    if dossier.changed {
        observations::rewrite(db, &dossier.history)?;
    }
    if *standing == Standing::Unlisted {
        let latest = dossier.history.observations().last().map_or(Time::MAX, |observation| observation.time);
        let sql = "UPDATE pods SET name = '', workload = '', codes = '', worth = ?, updated = ? WHERE id = ?";
        db.prepare_cached(sql)?.execute((Worth::Healthy as i64, latest.min(timeline.as_of).as_nanos(), id))?;
    } else {
        index::index(db, dossier.history.uid(), timeline, *standing == Standing::Finished)?;
    }
    let sql = "UPDATE pods SET due = ?, counted = ? WHERE id = ?";
    db.prepare_cached(sql)?.execute((next.map(Time::as_nanos), &dossier.counted, id))?;
    Ok(())
}

/// Makes the pod due then, unless it already is sooner.
pub(crate) fn schedule(db: &Connection, id: i64, due: Time) -> Result<()> {
    let sql = "UPDATE pods SET due = ?2 WHERE id = ?1 AND ifnull(due > ?2, TRUE)";
    Ok(db.prepare_cached(sql)?.execute([id, due.as_nanos()]).map(drop)?)
}
