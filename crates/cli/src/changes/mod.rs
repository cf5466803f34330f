//! What changed: the server's answer, completed with the caller's own rights, and how it is shown.

mod config;
mod draw;
mod missing;
pub(super) mod revisions;

use config::TIMEOUT;
pub(super) use draw::{regression as draw_regression, rollout as draw_rollout};
pub(super) use missing::add_nearest;
use podvitals_analysis::change;
use podvitals_model::Timeline;
use podvitals_model::workload::WorkloadReport;
use tokio::time::timeout;

use super::recency;
use super::source::Source;

/// Adds what the cluster's revisions say and, if the workload fails, its ConfigMaps and Secrets.
pub(super) async fn complete(source: &Source, report: &mut WorkloadReport) {
    let Some(cluster) = source.cluster() else { return };
    let (namespace, workload) = (report.namespace.clone(), report.workload.clone());
    let history = async {
        let object = cluster.workload(&namespace, &workload).await?;
        revisions::history(cluster, &namespace, &workload, &object).await
    };
    let has_revisions = report.revision.is_some() || report.regression.as_ref().is_some_and(|it| it.revision.is_some());
    let history = if has_revisions { timeout(TIMEOUT, history).await.ok().and_then(Result::ok) } else { None };
    if let Some(history) = &history {
        change::add_history(report, history);
    }
    // Metadata tells only of the present.
    if let Some(regression) = report.regression.as_mut().filter(|_| source.until().is_none())
        && let Some(reads) = config::read(cluster, &report.namespace, regression, history.as_ref()).await
    {
        change::add_config(regression, reads, report.as_of);
    }
}

/// The report on the pod's workload, if the pod is one of those that fail.
pub(super) async fn of_pod(source: &Source, timeline: &Timeline) -> Option<WorkloadReport> {
    let pod = &timeline.pod;
    let mut troubles = timeline.findings.iter().filter(|finding| recency::is_trouble(finding));
    troubles.find(|finding| timeline.is_current(finding) && pod.deleted.is_none())?;
    let mut report = timeout(TIMEOUT, source.report(&pod.namespace, &pod.workload)).await.ok()?.ok()?;
    let regression = report.regression.as_ref()?;
    let is_its = regression.revision.as_ref().map(|revision| &revision.hash) == pod.revision.as_ref()
        && (pod.stage.is_some() || regression.pod.as_ref() == Some(&pod.name));
    is_its.then_some(())?;
    complete(source, &mut report).await;
    Some(report)
}
