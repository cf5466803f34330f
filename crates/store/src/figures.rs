//! The figures of pods, a workload at a time. Each call is short, so writers get their turn in between.

use std::collections::BTreeMap;

use podvitals_model::figures::Figures;
use podvitals_model::observation::Workload;
use podvitals_model::{Name, PodUid, Time};
use rusqlite::{OptionalExtension, params_from_iter};

use crate::error::Result;
use crate::priority::Priority;
use crate::query::{Conditions, Query};
use crate::store::Store;

/// A pod's row in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PodId(i64);

impl Store {
    /// The name of the namespace's workload that follows `after`, or with an empty one of its first.
    pub fn next_workload(&self, namespace: &str, after: &str) -> Result<Option<String>> {
        let sql = "SELECT min(workload) FROM pods INDEXED BY pods_by_workload WHERE namespace = ? AND workload > ?";
        self.read(|db| Ok(db.prepare_cached(sql)?.query_row((namespace, after), |row| row.get(0))?))
    }

    /// For each kind of workload of that name, folds the figures of its pods into what `new` makes.
    ///
    /// Of the query, `since`, `labels` and `workload_kind` count.
    pub fn fold_figures<T>(
        &self,
        (namespace, workload): (&str, &str),
        query: &Query,
        new: impl Fn() -> T,
        add: impl Fn(&mut T, PodId, &Figures),
    ) -> Result<Vec<(Workload, T)>> {
        let mut conditions = Conditions::of("figures IS NOT NULL");
        conditions.add("namespace = ?", Some(namespace.to_owned()));
        conditions.add("workload = ?", Some(workload.to_owned()));
        conditions.add("workload_kind = ? COLLATE NOCASE", query.workload_kind.clone());
        add_window(&mut conditions, query.since);
        conditions.add_labels(&query.labels)?;
        let sql = format!(
            "SELECT id, figures, workload_kind FROM pods INDEXED BY pods_by_workload WHERE {}",
            conditions.sql()
        );
        self.read(|db| {
            let (mut sums, mut select) = (Vec::<(Workload, T)>::new(), db.prepare_cached(&sql)?);
            let mut rows = select.query(params_from_iter(&conditions.values))?;
            while let Some(row) = rows.next()? {
                let figures = row.get_ref(1)?.as_str().ok().and_then(Figures::parse);
                // Only a newer release's cannot be read, and those are written anew when their pod next changes.
                let Some(figures) = figures else { continue };
                let kind = row.get_ref(2)?.as_str().unwrap_or_default();
                let place = sums.iter().position(|(known, _)| known.kind == kind).unwrap_or_else(|| {
                    sums.push((Workload { kind: kind.into(), name: workload.into() }, new()));
                    sums.len() - 1
                });
                add(&mut sums[place].1, PodId(row.get(0)?), &figures);
            }
            Ok(sums)
        })
    }

    /// The pod's UID and labels, unless it has been dropped. Its row may then be another tenant's.
    pub fn identity(&self, namespace: &str, PodId(id): PodId) -> Result<Option<(PodUid, BTreeMap<Name, Name>)>> {
        let sql = "SELECT uid, labels FROM pods JOIN label_sets ON label_sets.id = label_set
                   WHERE pods.id = ? AND namespace = ?";
        let row: Option<(String, String)> =
            self.read(|db| Ok(db.prepare_cached(sql)?.query_row((id, namespace), |row| row.try_into()).optional()?))?;
        Ok(row.map(|(uid, labels)| (PodUid::new(&uid), serde_json::from_str(&labels).unwrap_or_default())))
    }

    /// Up to `limit` pods of the namespace that format 1 indexed, and that were there at `since` or later.
    pub fn without_figures(&self, namespace: &str, since: Option<Time>, limit: usize) -> Result<Vec<PodUid>> {
        let conditions = lacking(namespace, since);
        let sql = format!("SELECT uid FROM pods INDEXED BY pods_without_figures WHERE {}", conditions.sql());
        self.read(|db| {
            let mut select = db.prepare_cached(&sql)?;
            let uids = select.query_map(params_from_iter(&conditions.values), |row| row.get::<_, String>(0))?;
            uids.take(limit).map(|uid| Ok(PodUid::new(&uid?))).collect()
        })
    }

    /// How many such pods there are.
    pub fn count_without_figures(&self, namespace: &str, since: Option<Time>) -> Result<u32> {
        let conditions = lacking(namespace, since);
        let sql = format!("SELECT count(*) FROM pods INDEXED BY pods_without_figures WHERE {}", conditions.sql());
        self.read(|db| {
            Ok(db.prepare_cached(&sql)?.query_row(params_from_iter(&conditions.values), |row| row.get(0))?)
        })
    }

    /// Gives pods their figures, unless they have been indexed meanwhile.
    pub fn add_figures(&self, pods: &[(PodUid, Figures)]) -> Result<()> {
        self.write(|db| {
            let mut update = db.prepare_cached("UPDATE pods SET figures = ? WHERE uid = ? AND figures IS NULL")?;
            for (uid, figures) in pods {
                update.execute((serde_json::to_string(figures)?, uid.as_str()))?;
            }
            Ok(())
        })
    }
}

fn lacking(namespace: &str, since: Option<Time>) -> Conditions {
    let mut conditions = Conditions::of("figures IS NULL AND workload != ''");
    conditions.add("namespace = ?", Some(namespace.to_owned()));
    add_window(&mut conditions, since);
    conditions
}

fn add_window(conditions: &mut Conditions, since: Option<Time>) {
    if let Some(since) = since {
        conditions.add("(updated >= ? OR worth >= ?)", Some(since.as_nanos()));
        conditions.values.push((Priority::Unfinished as i64).into());
    }
}
