//! The index of pods, which the caller keeps up from their timelines.

use std::collections::BTreeSet;

use podvitals_model::figures::Figures;
use podvitals_model::observation::{Phase, Workload};
use podvitals_model::{CauseCode, Code, PodHistory, PodUid, Severity, Span, Stage, Time, Timeline};
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::hash;
use crate::error::Result;
use crate::priority::Priority;
use crate::rows::known_id;
use crate::store::Store;

/// A workload's usual start is the median of its latest pods, and unknown with fewer than the least of this range.
const USUAL_START_SAMPLES: std::ops::RangeInclusive<usize> = 3..=21;

impl Store {
    /// Sets what the pod is found by, and whether it is finished. `uid` is the one that its observations carry.
    ///
    /// Says whether it had been indexed. If it had, and the answer is no, the store has dropped it since.
    pub fn index_as(&self, uid: &PodUid, timeline: &Timeline, finished: bool) -> Result<bool> {
        self.write(|db| {
            let mut select = db.prepare_cached("SELECT 1 FROM pods WHERE uid = ? AND namespace != ''")?;
            let was_indexed = select.exists([uid.as_str()])?;
            index(db, uid, timeline, finished).map(|()| was_indexed)
        })
    }

    /// Stores a whole history and indexes it, as one change.
    pub fn save(&self, history: &PodHistory, timeline: &Timeline) -> Result<()> {
        self.transaction(|writes| writes.save(history, timeline))
    }

    /// The pods whose last timeline was not final, to be taken up again after a restart.
    pub fn unfinished(&self) -> Result<Vec<PodUid>> {
        self.read(|db| {
            let mut select = db.prepare("SELECT uid FROM pods WHERE worth >= ?")?;
            let uids = select.query_map([Priority::Unfinished as i64], |row| row.get::<_, String>(0))?;
            uids.map(|uid| Ok(PodUid::new(&uid?))).collect()
        })
    }

    /// How long the workload's latest pods took from scheduling to ready, if enough of them got there.
    pub fn usual_start(&self, namespace: &str, workload: &Workload) -> Result<Option<Span>> {
        self.read(|db| usual_start(db, namespace, workload))
    }
}

/// How the column `codes` names a finding, a cause, and a Service that selects the pod.
pub(crate) fn finding_mark(code: Code) -> String {
    format!(" {code} ")
}

pub(crate) fn cause_mark(cause: CauseCode) -> String {
    format!(" /{cause} ")
}

pub(crate) fn service_mark(name: &str) -> String {
    format!(" svc/{name} ")
}

fn codes(Timeline { pod, findings, waiting, .. }: &Timeline) -> String {
    let mut marks: BTreeSet<_> = findings.iter().map(|finding| finding_mark(finding.code)).collect();
    marks.extend(findings.iter().filter_map(|finding| finding.cause_code().map(cause_mark)));
    marks.extend(pod.services.iter().map(|name| service_mark(name)));
    // What `kubectl get pods` shows, finding or no finding.
    let status = match waiting.as_ref().map(|wait| wait.stage) {
        _ if pod.stage.is_none() || pod.name.is_empty() => "",
        _ if pod.deleted.is_some() => " terminating ",
        Some(Stage::BackOff) => " crashloopbackoff ",
        _ if pod.phase == Phase::Pending => " pending ",
        _ => "",
    };
    marks.iter().map(String::as_str).chain([status]).collect()
}

pub(crate) fn index(db: &Connection, uid: &PodUid, timeline: &Timeline, finished: bool) -> Result<()> {
    let Some(id) = known_id(db, uid)? else { return Ok(()) };
    let (pod, summary) = (&timeline.pod, timeline.summary());
    let severity = timeline.findings.iter().map(|finding| finding.severity).max();
    let is_blind = summary.assessment.gaps.iter().any(|gap| gap.end.is_none());
    let priority = match (finished, severity > Some(Severity::Info)) {
        (false, _) if is_blind || timeline.waiting.is_some() || timeline.findings.iter().any(|found| found.active) => {
            Priority::Ongoing
        }
        (false, _) => Priority::Unfinished,
        (true, true) => Priority::Troubled,
        (true, false) => Priority::Healthy,
    };
    let updated = timeline.findings.iter().filter_map(|finding| finding.end).fold(summary.updated, Time::max);
    let scheduled = timeline.stages.iter().find(|span| span.stage == Stage::Scheduling).and_then(|span| span.end);
    // Writing a column rewrites its indexes even if the value is the same, so each part is left out unless it has changed.
    let sql = "UPDATE pods SET (mirror_uid, namespace, name, workload_kind, workload, node, shipper, searchable) =
                       (?2, ?3, ?4, ?5, ?6, ?7, iif(owner = ?7, '', owner), FALSE)
               WHERE id = ?1 AND (mirror_uid, namespace, name, workload_kind, workload, node) IS NOT (?2, ?3, ?4, ?5, ?6, ?7)";
    db.prepare_cached(sql)?.execute(params![
        id,
        (pod.uid != *uid).then_some(pod.uid.as_str()),
        pod.namespace.as_str(),
        pod.name.as_str(),
        pod.workload.kind.as_str(),
        pod.workload.name.as_str(),
        pod.node.as_deref(),
    ])?;
    set_labels(db, id, &serde_json::to_string(&pod.labels)?)?;
    let sql = "UPDATE pods SET (codes, severity, start_took, updated, worth, figures) = (?2, ?3, ?4, ?5, ?6, ?7),
                               searchable = searchable AND codes = ?2
               WHERE id = ?1 AND (codes, severity, start_took, updated, worth, figures) IS NOT (?2, ?3, ?4, ?5, ?6, ?7)";
    db.prepare_cached(sql)?.execute(params![
        id,
        codes(timeline),
        severity.map(|severity| severity as i64),
        pod.ready.map(|ready| (ready - scheduled.unwrap_or(pod.created)).as_nanos().max(0)),
        // A clock that is off must not keep a pod at the top of every list, nor make it expire early.
        (updated.min(timeline.as_of) - pod.clock_offset_seconds.unwrap_or_default()).as_nanos(),
        priority as i64,
        serde_json::to_string(&Figures::of(timeline, finished))?,
    ])?;
    Ok(())
}

/// The pod's labels, as JSON.
pub(crate) fn labels(db: &Connection, pod: i64) -> Result<String> {
    let sql = "SELECT labels FROM pods JOIN label_sets ON label_sets.id = label_set WHERE pods.id = ?";
    Ok(db.prepare_cached(sql)?.query_row([pod], |row| row.get(0)).optional()?.unwrap_or_else(|| "{}".into()))
}

pub(crate) fn set_labels(db: &Connection, pod: i64, labels: &str) -> Result<()> {
    let id = hash(labels);
    if !db.prepare_cached("SELECT 1 FROM pods WHERE id = ? AND label_set = ?")?.exists([pod, id])? {
        db.prepare_cached("INSERT OR IGNORE INTO label_sets VALUES (?, 0, ?)")?.execute((id, labels))?;
        db.prepare_cached("UPDATE pods SET label_set = ? WHERE id = ?")?.execute([id, pod])?;
    }
    Ok(())
}

fn usual_start(db: &Connection, namespace: &str, workload: &Workload) -> Result<Option<Span>> {
    let sql = "SELECT start_took FROM (SELECT start_took FROM pods INDEXED BY pods_by_workload
                   WHERE workload = ? AND namespace = ? AND workload_kind = ? ORDER BY updated DESC LIMIT 500)
               WHERE start_took IS NOT NULL";
    let mut select = db.prepare_cached(sql)?;
    let rows = select.query_map((workload.name.as_str(), namespace, workload.kind.as_str()), |row| row.get(0))?;
    let mut took = rows.take(*USUAL_START_SAMPLES.end()).collect::<rusqlite::Result<Vec<i64>>>()?;
    took.sort_unstable();
    Ok(USUAL_START_SAMPLES.contains(&took.len()).then(|| Span::nanos(took[took.len() / 2])))
}
