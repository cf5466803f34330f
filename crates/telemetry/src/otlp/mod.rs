//! Exports starts and stops as traces and findings as log records, by OTLP over HTTP.
//!
//! The records are finished before they are exported, so an SDK's tracer has nothing to do here, and it would weigh
//! more than the rest of the agent's loop.

mod outbox;
mod protobuf;
mod records;
mod settings;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use podvitals_model::timeline::{Finding, Run};
use podvitals_model::{Time, Timeline};

use crate::metrics::Metrics;
pub use outbox::CAPACITY;
use outbox::Outbox;
use protobuf::Message;
pub use records::start_ended;

/// How long a shutdown waits for the collector.
const LAST_CHANCE: Duration = Duration::from_secs(2);

/// A handle on the export. Clones share it. With no endpoint configured, it does nothing.
#[derive(Clone, Default)]
pub struct Exporter(Arc<Shared>);

#[derive(Default)]
struct Shared {
    traces: Option<Outbox>,
    logs: Option<Outbox>,
    resource: Vec<(String, String)>,
}

impl Exporter {
    /// Reads the `OTEL_*` variables. It needs a runtime.
    pub fn from_env(metrics: &Metrics) -> Result<Self> {
        Self::new(&|name| std::env::var(name).ok(), metrics)
    }

    /// Takes the `OTEL_*` variables from `environment`.
    pub fn new(environment: &dyn Fn(&str) -> Option<String>, metrics: &Metrics) -> Result<Self> {
        let outbox =
            |signal| settings::endpoint(signal, environment)?.map(|to| Outbox::new(to, metrics.clone())).transpose();
        let (traces, logs) = (outbox("traces")?, outbox("logs")?);
        let resource = if traces.is_some() || logs.is_some() { settings::resource(environment)? } else { Vec::new() };
        Ok(Self(Arc::new(Shared { traces, logs, resource })))
    }

    /// Whether traces go anywhere.
    pub fn has_traces(&self) -> bool {
        self.0.traces.is_some()
    }

    /// Queues the trace of a pod's start, once [`start_ended`] has given its end.
    pub fn start(&self, timeline: &Timeline, end: Time) {
        self.push(&self.0.traces, timeline, || records::start(timeline, end));
    }

    /// Queues the trace of a settled run's end.
    pub fn stop(&self, timeline: &Timeline, run: &Run) {
        self.push(&self.0.traces, timeline, || records::stop(timeline, run));
    }

    /// Queues a settled finding.
    pub fn finding(&self, timeline: &Timeline, finding: &Finding) {
        self.push(&self.0.logs, timeline, || vec![records::finding(timeline, finding)]);
    }

    /// Delivers until it is dropped.
    pub async fn run(&self) {
        join_all(self.outboxes().map(Outbox::run)).await;
        std::future::pending().await
    }

    /// Sends what is queued, and says to how many endpoints.
    pub async fn deliver(&self) -> Result<usize> {
        let outcomes = join_all(self.outboxes().map(Outbox::flush)).await;
        outcomes.into_iter().try_fold(0, |endpoints, outcome| outcome.map(|_| endpoints + 1))
    }

    /// Gives what is queued one last, short try.
    pub async fn flush(&self) {
        if !tokio::time::timeout(LAST_CHANCE, self.deliver()).await.is_ok_and(|outcome| outcome.is_ok()) {
            tracing::warn!("the OTLP collector did not accept the last records");
        }
    }

    fn outboxes(&self) -> impl Iterator<Item = &Outbox> {
        self.0.traces.iter().chain(&self.0.logs)
    }

    fn push(&self, outbox: &Option<Outbox>, timeline: &Timeline, records: impl FnOnce() -> Vec<Message>) {
        let Some(outbox) = outbox else { return };
        let records = records();
        if !records.is_empty() {
            outbox.push(records::request(&timeline.pod, &self.0.resource, records).as_ref());
        }
    }
}
