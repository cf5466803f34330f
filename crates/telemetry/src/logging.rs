//! The log of the agent and the hub: one JSON object a line, on standard output.

use std::io::Write;

use podvitals_model::timeline::Finding;
use podvitals_model::{Name, PodUid, Severity, Time, Timeline};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Starts the log at the level in `PODVITALS_LOG`, else at `info`.
pub fn init() {
    let asked = std::env::var("PODVITALS_LOG").ok().filter(|level| !level.is_empty());
    let level = asked.as_deref().map_or(Ok(LevelFilter::INFO), str::parse);
    let lines = tracing_subscriber::fmt().json().flatten_event(true).with_current_span(false).with_span_list(false);
    let most = *level.as_ref().unwrap_or(&LevelFilter::INFO);
    // kube's warning about an answer that it cannot decode quotes it: a whole pod, with its termination messages.
    let targets = Targets::new().with_default(most).with_target("kube_client::client", most.min(LevelFilter::ERROR));
    lines.with_max_level(most).finish().with(targets).init();
    if level.is_err() {
        tracing::warn!("PODVITALS_LOG should be error, warn, info, debug or trace; using info");
    }
}

/// Logs an error that is no reason to stop, since the next try may work.
pub fn logged<T>(result: Result<T, impl std::fmt::Display>) -> Option<T> {
    result.inspect_err(|error| tracing::error!("{error}")).ok()
}

/// A finding, after the fields that every line of the log has.
#[derive(serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    timestamp: Time,
    level: &'static str,
    message: &'a str,
    target: &'static str,
    namespace: &'a Name,
    pod: &'a Name,
    uid: &'a PodUid,
    node: &'a Option<Name>,
    workload_kind: &'a Name,
    workload: &'a Name,
    #[serde(flatten)]
    finding: &'a Finding,
}

/// Writes a settled finding as one line. It bypasses `tracing`, whose fields cannot hold the list of evidence.
pub fn finding(log: &mut impl Write, timeline: &Timeline, finding: &Finding) {
    let pod = &timeline.pod;
    let line = Line {
        timestamp: timeline.as_of,
        level: if finding.severity == Severity::Info { "INFO" } else { "WARN" },
        message: &finding.summary,
        target: "finding",
        namespace: &pod.namespace,
        pod: &pod.name,
        uid: &pod.uid,
        node: &pod.node,
        workload_kind: &pod.workload.kind,
        workload: &pod.workload.name,
        finding,
    };
    if let Ok(line) = serde_json::to_string(&line) {
        // There is nowhere to report that the log is closed.
        log.write_all((line + "\n").as_bytes()).ok();
    }
}
