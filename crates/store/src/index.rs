//! The index of pods, which the caller keeps up from their timelines.

use podvitals_model::figures::Figures;
use podvitals_model::observation::Workload;
use podvitals_model::{PodHistory, PodUid, Severity, Span, Stage, Time, Timeline};
use rusqlite::{Connection, params};

use crate::error::Result;
use crate::eviction::Priority;
use crate::rows;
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
        self.write(|db| {
            rows::rewrite(db, history, i64::MAX)?;
            index(db, history.uid(), timeline, timeline.is_final())
        })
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

/// How the column of a pod's finding codes also names a Service that selects it.
pub(crate) fn service_mark(name: &str) -> String {
    format!(" svc/{name} ")
}

pub(crate) fn index(db: &Connection, uid: &PodUid, timeline: &Timeline, finished: bool) -> Result<()> {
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
    let mut codes: String = summary.findings.iter().map(|finding| format!(" {} ", finding.code)).collect();
    codes.extend(pod.services.iter().map(|name| service_mark(name)));
    let updated = timeline.findings.iter().filter_map(|finding| finding.end).fold(summary.updated, Time::max);
    let scheduled = timeline.stages.iter().find(|span| span.stage == Stage::Scheduling).and_then(|span| span.end);
    // Writing a column rewrites its indexes even if the value is the same, so a pod that has not changed is left out.
    let sql = "UPDATE pods
        SET (mirror_uid, namespace, name, workload_kind, workload, node, labels, codes, severity, start_took, updated,
             worth, figures) = (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)
        WHERE uid = ?1 AND
            (mirror_uid, namespace, name, workload_kind, workload, node, labels, codes, severity, start_took, updated,
             worth, figures) IS NOT (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)";
    db.prepare_cached(sql)?.execute(params![
        uid.as_str(),
        (pod.uid != *uid).then_some(pod.uid.as_str()),
        pod.namespace.as_str(),
        pod.name.as_str(),
        pod.workload.kind.as_str(),
        pod.workload.name.as_str(),
        pod.node.as_deref(),
        serde_json::to_string(&pod.labels)?,
        codes,
        severity.map(|severity| severity as i64),
        pod.ready.map(|ready| (ready - scheduled.unwrap_or(pod.created)).as_nanos().max(0)),
        // A clock that is off must not keep a pod at the top of every list, nor make it expire early.
        (updated.min(timeline.as_of) - pod.clock_offset_seconds.unwrap_or_default()).as_nanos(),
        priority as i64,
        serde_json::to_string(&Figures::of(timeline, finished))?,
    ])?;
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
