//! Finding pods.

use std::fmt;
use std::str::FromStr;

use podvitals_model::{Code, PodUid, Severity, Time};
use rusqlite::params_from_iter;
use rusqlite::types::Value;

use crate::{Result, Store};

/// Which pods to find. A pod must match every field that is set, and one whose API object was never seen matches none.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// In one of these namespaces.
    pub namespaces: Option<Vec<String>>,
    /// Of this name.
    pub name: Option<String>,
    /// Of a workload of this kind, in any case.
    pub workload_kind: Option<String>,
    /// Of a workload of this name.
    pub workload: Option<String>,
    /// On this node.
    pub node: Option<String>,
    /// With this finding.
    pub finding: Option<Code>,
    /// With a finding at least this severe.
    pub severity: Option<Severity>,
    /// Changed at or after this time.
    pub since: Option<Time>,
    /// With labels that pass all of these.
    pub labels: Vec<LabelRule>,
    /// With this text in its `namespace/name`, workload, node or finding codes, in any case.
    pub search: Option<String>,
    /// Further down the list than this.
    pub after: Option<Cursor>,
}

/// One requirement of a label selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LabelRule {
    /// The label.
    pub key: String,
    /// It has one of these values, or with none given, any value.
    pub values: Vec<String>,
    /// The opposite is required.
    pub negated: bool,
}

/// A place in the list of pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    updated: i64,
    id: i64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.updated, self.id)
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let parse = |(updated, id): (&str, &str)| Some(Self { updated: updated.parse().ok()?, id: id.parse().ok()? });
        text.split_once('_').and_then(parse).ok_or("it is not from an earlier page")
    }
}

impl Store {
    /// Up to `limit` pods that match, the most recently changed first, each with its place in that list.
    pub fn find(&self, query: &Query, limit: usize) -> Result<Vec<(PodUid, Cursor)>> {
        let Conditions { clauses, values } = query.conditions()?;
        let clauses = clauses.join(" AND ");
        let index = query.best_index();
        let sql = format!(
            "SELECT uid, updated, id FROM pods INDEXED BY {index} WHERE {clauses}
             ORDER BY updated DESC, id DESC LIMIT {limit}"
        );
        self.read(|db| {
            let mut select = db.prepare(&sql)?;
            let rows = select.query_map(params_from_iter(&values), |row| {
                Ok((PodUid::new(&row.get::<_, String>(0)?), Cursor { updated: row.get(1)?, id: row.get(2)? }))
            })?;
            Ok(rows.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// The namespaces that have pods here, in order.
    pub fn namespaces(&self) -> Result<Vec<String>> {
        // One seek for each namespace, where DISTINCT would visit every pod.
        let sql = "WITH RECURSIVE seen (name) AS (SELECT '' UNION ALL
                       SELECT (SELECT min(namespace) FROM pods WHERE namespace > seen.name) FROM seen WHERE name NOTNULL)
                   SELECT name FROM seen WHERE name != ''";
        self.read(|db| Ok(db.prepare(sql)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?))
    }
}

#[derive(Default)]
struct Conditions {
    clauses: Vec<&'static str>,
    values: Vec<Value>,
}

impl Conditions {
    fn add(&mut self, clause: &'static str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.clauses.push(clause);
            self.values.push(value.into());
        }
    }
}

impl Query {
    fn conditions(&self) -> Result<Conditions> {
        let mut all = Conditions { clauses: vec!["namespace != ''"], values: Vec::new() };
        if self.workload.is_none() && self.finding.is_none() {
            // A quota's refusal is no pod.
            all.clauses.push("name != ''");
        }
        match self.namespaces.as_deref() {
            Some([only]) => all.add("namespace = ?", Some(only.clone())),
            many => {
                all.add("namespace IN (SELECT value FROM json_each(?))", many.map(serde_json::to_string).transpose()?)
            }
        }
        all.add("name = ?", self.name.clone());
        all.add("workload_kind = ? COLLATE NOCASE", self.workload_kind.clone());
        all.add("workload = ?", self.workload.clone());
        all.add("node = ?", self.node.clone());
        all.add("instr(codes, ?)", self.finding.map(|code| format!(" {code} ")));
        all.add("severity >= ?", self.severity.map(|severity| severity as i64));
        all.add("updated >= ?", self.since.map(Time::as_nanos));
        let haystack = "instr(lower(concat(namespace, '/', name, ' ', workload, ' ', node, codes)), lower(?))";
        all.add(haystack, self.search.clone());
        for LabelRule { key, values, negated } in &self.labels {
            all.clauses.push(
                "EXISTS (SELECT 1 FROM json_each(labels) AS label WHERE label.key = ?
                         AND (? OR label.value IN (SELECT value FROM json_each(?)))) != ?",
            );
            let values: [Value; 4] = [
                key.clone().into(),
                values.is_empty().into(),
                serde_json::to_string(values)?.into(),
                (*negated).into(),
            ];
            all.values.extend(values);
        }
        if let Some(Cursor { updated, id }) = self.after {
            all.clauses.push("(updated, id) < (?, ?)");
            all.values.extend([Value::from(updated), id.into()]);
        }
        Ok(all)
    }

    /// Without statistics SQLite prefers the index that saves a sort, however many pods it then has to visit.
    fn best_index(&self) -> &'static str {
        match self {
            Self { name: Some(_), .. } => "pods_by_name",
            Self { workload: Some(_), .. } => "pods_by_workload",
            Self { node: Some(_), .. } => "pods_by_node",
            Self { namespaces: Some(namespaces), .. } if namespaces.len() == 1 => "pods_by_namespace",
            _ => "pods_by_time",
        }
    }
}
