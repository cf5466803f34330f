//! Finding pods.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use podvitals_model::service::Labels;
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, Code, Name, PodUid, Severity, Time, Timeline};
use rusqlite::types::Value;
use rusqlite::{Connection, params_from_iter};

use crate::error::Result;
use crate::index::{cause_mark, finding_mark, service_mark};
use crate::priority::Priority;
use crate::search;
use crate::store::Store;

const IN_NAMESPACES: &str = "namespace IN (SELECT value FROM json_each(?))";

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
    /// Behind this Service.
    pub service: Option<ServiceRule>,
    /// With this finding.
    pub finding: Option<Code>,
    /// With a finding that has this cause.
    pub cause: Option<CauseCode>,
    /// That wait for something, or have an active finding above `info`.
    pub waiting: bool,
    /// With a finding at least this severe.
    pub severity: Option<Severity>,
    /// Changed at or after this time, or waiting, in a gap or with an active finding when it was last indexed.
    pub since: Option<Time>,
    /// Seen by this time.
    pub until: Option<Time>,
    /// Controllers that have a finding too. They are always found by `workload` or `finding`.
    pub controllers: bool,
    /// With labels that pass all of these.
    pub labels: Vec<LabelRule>,
    /// With this text in its `namespace/name`, workload, node, codes or kubectl's word for its state, in any case.
    pub search: Option<String>,
    /// In this state.
    pub state: Option<PodState>,
    /// Further down the list than this.
    pub after: Option<Cursor>,
}

/// How far a pod had got when it was last indexed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodState {
    /// It is not finished.
    Live,
    /// It is finished, and was once ready.
    Served,
    /// It is finished, and never was.
    NeverReady,
}

/// The pods that a Service selects now, and those that it selected when they or it were last there.
#[derive(Clone, Debug, Default)]
pub struct ServiceRule {
    /// Its name.
    pub name: String,
    /// Its selector, in each namespace that has a Service of that name now.
    pub selectors: BTreeMap<Name, Labels>,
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
    ///
    /// The index is as old as each pod's last derivation, so [`Query::matches`] has the last word on findings and time.
    pub fn find(&self, query: &Query, limit: usize) -> Result<Vec<(PodUid, Cursor)>> {
        let since = query.since.map(Time::as_nanos);
        self.read(|db| {
            let (all, index) = query.plan(db)?;
            let mut changed = all.clone();
            changed.add("updated >= ?", since);
            let mut found = changed.select(db, index.unwrap_or_else(|| query.index_by_time()), limit)?;
            // Asked apart, since one OR would visit every pod that is older.
            if since.is_some() && found.len() < limit {
                let mut ongoing = all;
                ongoing.add("updated < ?", since);
                ongoing.add("worth >= ?", Some(Priority::Ongoing as i64));
                found.extend(ongoing.select(db, index.unwrap_or("INDEXED BY pods_by_worth"), limit - found.len())?);
            }
            Ok(found)
        })
    }

    /// The namespaces that have pods here, in order.
    pub fn namespaces(&self) -> Result<Vec<String>> {
        self.read(namespaces)
    }
}

fn namespaces(db: &Connection) -> Result<Vec<String>> {
    // One seek for each namespace, where DISTINCT would visit every pod.
    let sql = "WITH RECURSIVE seen (name) AS (SELECT '' UNION ALL
                   SELECT (SELECT min(namespace) FROM pods WHERE namespace > seen.name) FROM seen WHERE name NOTNULL)
               SELECT name FROM seen WHERE name != ''";
    Ok(db.prepare_cached(sql)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?)
}

#[derive(Clone)]
pub(crate) struct Conditions {
    clauses: Vec<&'static str>,
    pub(crate) values: Vec<Value>,
}

impl Conditions {
    pub(crate) fn of(clause: &'static str) -> Self {
        Self { clauses: vec![clause], values: Vec::new() }
    }

    pub(crate) fn sql(&self) -> String {
        self.clauses.join(" AND ")
    }

    pub(crate) fn add_labels(&mut self, rules: &[LabelRule]) -> Result<()> {
        for LabelRule { key, values, negated } in rules {
            self.clauses.push(
                "EXISTS (SELECT 1 FROM label_sets, json_each(labels) AS label
                         WHERE label_sets.id = label_set AND label.key = ?
                         AND (? OR label.value IN (SELECT value FROM json_each(?)))) != ?",
            );
            let values: [Value; 4] = [
                key.clone().into(),
                values.is_empty().into(),
                serde_json::to_string(values)?.into(),
                (*negated).into(),
            ];
            self.values.extend(values);
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, clause: &'static str, value: Option<impl Into<Value>>) {
        if let Some(value) = value {
            self.clauses.push(clause);
            self.values.push(value.into());
        }
    }

    fn add_twice(&mut self, clause: &'static str, value: Option<&String>) {
        self.add(clause, value.cloned());
        self.values.extend(value.cloned().map(Value::from));
    }

    fn select(&self, db: &Connection, index: &str, limit: usize) -> Result<Vec<(PodUid, Cursor)>> {
        let clauses = self.sql();
        let mut select = db.prepare(&format!(
            "SELECT uid, updated, id FROM pods {index} WHERE {clauses}
             ORDER BY updated DESC, id DESC LIMIT {limit}"
        ))?;
        let rows = select.query_map(params_from_iter(&self.values), |row| {
            Ok((PodUid::new(&row.get::<_, String>(0)?), Cursor { updated: row.get(1)?, id: row.get(2)? }))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }
}

impl Query {
    /// Whether a pod that was found still passes what time can change, by its timeline of now.
    pub fn matches(&self, timeline: &Timeline) -> bool {
        let findings = || timeline.findings.iter().filter(|finding| self.covers(timeline, finding.lasted_until()));
        let is_wanted = |finding: &Finding| {
            self.finding.is_none_or(|code| finding.code == code)
                && self.cause.is_none_or(|cause| finding.cause_code() == Some(cause))
        };
        let is_trouble = |finding: &Finding| finding.active && finding.severity > Severity::Info;
        (self.finding.is_none() && self.cause.is_none() || findings().any(is_wanted))
            && (!self.waiting || timeline.waiting.is_some() || findings().any(is_trouble))
            && self.severity.is_none_or(|least| findings().any(|finding| finding.severity >= least))
            && (timeline.waiting.is_some()
                || timeline.assessment.gaps.iter().any(|gap| gap.end.is_none())
                || findings().next().is_some()
                || self.covers(timeline, timeline.summary().updated))
    }

    /// Whether a time of that timeline, which is on its node's clock, is within `since`.
    fn covers(&self, timeline: &Timeline, time: Time) -> bool {
        self.since.is_none_or(|since| time >= since + timeline.pod.clock_offset_seconds.unwrap_or_default())
    }

    /// Its conditions, and the index that leaves few pods to check, if one does.
    ///
    /// Without statistics SQLite prefers the index that saves a sort, however many pods it then has to visit.
    fn plan(&self, db: &Connection) -> Result<(Conditions, Option<&'static str>)> {
        let mut all = self.conditions()?;
        let index = match self {
            Self { name: Some(_), .. } => Some("INDEXED BY pods_by_name"),
            Self { workload: Some(_), namespaces: known, .. } => {
                let every = known.is_none().then(|| namespaces(db)).transpose()?;
                all.add(IN_NAMESPACES, every.as_ref().map(serde_json::to_string).transpose()?);
                Some("INDEXED BY pods_by_workload")
            }
            Self { node: Some(_), .. } => Some("INDEXED BY pods_by_node"),
            Self { waiting: true, .. } => Some("INDEXED BY pods_by_worth"),
            _ if let Some(texts) = self.texts()
                && let Some(pods) = search::candidates(db, &texts)? =>
            {
                all.add("id IN (SELECT value FROM json_each(?))", Some(serde_json::to_string(&pods)?));
                Some("NOT INDEXED")
            }
            _ => None,
        };
        Ok((all, index))
    }

    /// Texts of which a pod that matches has at least one.
    fn texts(&self) -> Option<Vec<String>> {
        let search =
            self.search.as_ref().map(|text| search::synonyms(text).into_iter().chain([text.clone()]).collect());
        search.or_else(|| Some(vec![self.cause.map(cause_mark).or(self.finding.map(finding_mark))?]))
    }

    fn conditions(&self) -> Result<Conditions> {
        let mut all = Conditions::of("namespace != ''");
        // A controller has no name here, and is listed for its findings.
        let with_controllers =
            self.controllers || self.workload.is_some() || self.finding.is_some() || self.cause.is_some();
        all.clauses.push(if with_controllers { "(name != '' OR codes != '')" } else { "name != ''" });
        match self.namespaces.as_deref() {
            Some([only]) => all.add("namespace = ?", Some(only.clone())),
            many => all.add(IN_NAMESPACES, many.map(serde_json::to_string).transpose()?),
        }
        all.add_twice("hash(name) >> 32 = hash(?) >> 32 AND name = ?", self.name.as_ref());
        all.add("workload_kind = ? COLLATE NOCASE", self.workload_kind.clone());
        all.add("workload = ?", self.workload.clone());
        all.add_twice("hash(node) >> 32 = hash(?) >> 32 AND node = ?", self.node.as_ref());
        if let Some(ServiceRule { name, selectors }) = &self.service {
            all.clauses.push(
                "(EXISTS (SELECT 1 FROM json_each(?) AS selector WHERE selector.key = namespace AND selector.value != '{}'
                      AND NOT EXISTS (SELECT key, value FROM json_each(selector.value)
                                      EXCEPT SELECT key, value FROM label_sets, json_each(labels)
                                             WHERE label_sets.id = label_set))
                  OR instr(codes, ?) AND (worth < ? OR namespace NOT IN (SELECT key FROM json_each(?))))",
            );
            let selectors = Value::from(serde_json::to_string(selectors)?);
            let (mark, unfinished) = (service_mark(name).into(), (Priority::Unfinished as i64).into());
            all.values.extend([selectors.clone(), mark, unfinished, selectors]);
        }
        all.add("instr(codes, ?)", self.finding.map(finding_mark));
        all.add("instr(codes, ?)", self.cause.map(cause_mark));
        all.add("worth >= ?", self.waiting.then_some(Priority::Ongoing as i64));
        all.add("severity >= ?", self.severity.map(|severity| severity as i64));
        if let Some(state) = self.state {
            let clause = match state {
                PodState::Live => "worth >= ?",
                PodState::Served => "worth < ? AND start_took NOTNULL",
                PodState::NeverReady => "worth < ? AND start_took ISNULL",
            };
            all.add(clause, Some(Priority::Unfinished as i64));
        }
        if let Some(text) = &self.search {
            all.clauses.push(search::MATCHES);
            all.values.extend([text.clone().into(), serde_json::to_string(&search::synonyms(text))?.into()]);
        }
        all.add_labels(&self.labels)?;
        all.add("ifnull(figures ->> 't' <= ?, TRUE)", self.until.map(|until| until.as_nanos() / 1_000_000));
        if let Some(Cursor { updated, id }) = self.after {
            all.clauses.push("(updated, id) < (?, ?)");
            all.values.extend([Value::from(updated), id.into()]);
        }
        Ok(all)
    }

    fn index_by_time(&self) -> &'static str {
        let is_one_namespace = self.namespaces.as_ref().is_some_and(|namespaces| namespaces.len() == 1);
        if is_one_namespace { "INDEXED BY pods_by_namespace" } else { "INDEXED BY pods_by_time" }
    }
}
