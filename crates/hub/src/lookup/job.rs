//! Answers about a failed Job. Its pods and its earlier runs may be deleted by now, so those come from the store.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use podvitals_analysis::Analyze;
use podvitals_api::http::Host;
use podvitals_cluster::convert::owner_workload;
use podvitals_cluster::{Found, controllers, now};
use podvitals_model::observation::{FailedRuns, JobOutcome, LookupFailure, PodTrouble, Workload};
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, Code, Severity, Timeline};
use podvitals_store::{LabelRule, Query};
use podvitals_telemetry::logging::logged;

use crate::lookup_queue::Request;
use crate::state::Hub;

/// Of a Job's pods, or of a CronJob's failed runs, only the latest are read.
const MOST_READ: usize = 50;
const TROUBLES: usize = 3;

pub(super) async fn outcome(hub: &Arc<Hub>, request: &Request, name: &str) -> Found<JobOutcome> {
    let Request { uid, namespace, since, .. } = request;
    let limits = controllers::job_limits(&hub.cluster.objects, namespace, (name, uid), *since).await?;
    let owned =
        LabelRule { key: "batch.kubernetes.io/controller-uid".into(), values: vec![uid.to_string()], negated: false };
    let query = Query { labels: vec![owned], ..of_workload(namespace, &owner_workload("Job", name)) };
    Ok(JobOutcome { limits, troubles: troubles(&outlines(hub, query).await?) })
}

fn troubles(pods: &[Timeline]) -> Vec<PodTrouble> {
    // How a pod stopped after the Job had given up says nothing of why it did.
    let tells = |finding: &&Finding| {
        finding.severity > Severity::Info
            && finding.code != Code::CrashLoop
            && (finding.code == Code::SidecarHoldsJob || finding.code.traits().category != Category::Stop)
    };
    let mut counts = BTreeMap::<_, u32>::new();
    for pod in pods {
        let kinds = pod.findings.iter().filter(tells).map(|finding| {
            let mut runs = pod.runs.iter().filter(|_| finding.code.traits().ends_run);
            let run = runs
                .find(|run| Some(&run.container) == finding.container.as_ref() && Some(run.attempt) == finding.attempt);
            (finding.code, finding.cause_code(), finding.container.clone(), run.and_then(|run| run.exit_code))
        });
        kinds.collect::<BTreeSet<_>>().into_iter().for_each(|kind| *counts.entry(kind).or_default() += 1);
    }
    let trouble = |((code, cause, container, exit_code), pods)| PodTrouble { code, cause, container, exit_code, pods };
    let mut all: Vec<_> = counts.into_iter().map(trouble).collect();
    all.sort_by_key(|trouble| Reverse((trouble.code.traits().ends_run, trouble.pods)));
    all.truncate(TROUBLES);
    all
}

pub(super) async fn failed_runs(hub: &Arc<Hub>, request: &Request, name: &str) -> Found<FailedRuns> {
    let Request { uid, namespace, since, .. } = request;
    let Some(last_success) = controllers::last_success(&hub.cluster.objects, namespace, name, *since).await? else {
        return Ok(FailedRuns::default());
    };
    let query = Query { finding: Some(Code::JobFailed), ..of_workload(namespace, &owner_workload("CronJob", name)) };
    let runs = outlines(hub, query).await?;
    let failures = runs.iter().filter_map(|run| {
        let failed = run.findings.iter().find(|finding| finding.code == Code::JobFailed)?.time;
        (Some(failed) > last_success).then_some((failed, &run.pod.uid))
    });
    // Only the latest failure speaks for the CronJob.
    let is_latest = failures.clone().max().is_some_and(|(_, latest)| latest == uid);
    Ok(FailedRuns { in_a_row: if is_latest { failures.count() as u32 } else { 0 }, last_success })
}

fn of_workload(namespace: &str, Workload { kind, name }: &Workload) -> Query {
    let (workload_kind, workload) = (Some(kind.to_string()), Some(name.to_string()));
    Query { namespaces: Some(vec![namespace.into()]), workload_kind, workload, ..Query::default() }
}

async fn outlines(hub: &Arc<Hub>, query: Query) -> Found<Vec<Timeline>> {
    let read = move |hub: &Hub| {
        let found = logged(hub.store.find(&query, MOST_READ))?;
        let pods = found.iter().filter_map(|(uid, _)| logged(hub.store.load_pod(uid))?);
        Some(pods.map(|pod| hub.history(pod).outline(now())).collect())
    };
    logged(hub.blocking(read).await).flatten().ok_or(LookupFailure::Error)
}
