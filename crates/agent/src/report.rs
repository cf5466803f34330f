//! Everything that fires once and cannot be taken back: counters, log lines and exports.

use std::cell::LazyCell;
use std::io::Write;

use podvitals_analysis::{Analyze, Settled};
use podvitals_model::{PodHistory, Time, Timeline};

use podvitals_telemetry::logging;
use podvitals_telemetry::metrics::{Metrics, Role};
use podvitals_telemetry::otlp::Exporter;

pub(super) struct Reporter {
    pub(super) metrics: Metrics,
    pub(super) exporter: Exporter,
    pub(super) log: Box<dyn Write>,
}

impl Reporter {
    /// Reports what has settled of `outline`, and the end of the pod's start, unless it was over before `horizon`.
    pub(super) fn report(
        &mut self,
        history: &PodHistory,
        outline: &Timeline,
        mut settled: Vec<Settled>,
        started: Option<Time>,
        horizon: Time,
    ) {
        // Counting needs no sentences.
        let worded = LazyCell::new(|| history.timeline(outline.as_of));
        if let Some(end) = started.filter(|end| *end >= horizon && self.exporter.has_traces()) {
            self.exporter.start(&worded, end);
        }
        settled.retain(|settled| ended(settled).is_none_or(|end| end >= horizon));
        self.metrics.count(outline, &settled);
        for settled in settled {
            match settled {
                Settled::Run(run) if self.exporter.has_traces() => {
                    let same = worded.runs.iter().find(|it| it.container == run.container && it.attempt == run.attempt);
                    self.exporter.stop(&worded, same.unwrap_or(run));
                }
                Settled::Finding(finding) if Role::Agent.owns(finding) => {
                    let finding = worded.findings.iter().find(|it| it.id == finding.id).unwrap_or(finding);
                    logging::finding(&mut self.log, &worded, finding);
                    self.exporter.finding(&worded, finding);
                }
                _ => {}
            }
        }
    }
}

/// When it was over, for what a pod's status can tell long afterwards.
fn ended(settled: &Settled) -> Option<Time> {
    match settled {
        Settled::Stage(span) => span.end,
        Settled::Run(run) => run.end,
        Settled::Finding(finding) => Some(finding.happened_until()),
        Settled::Event(_) | Settled::Execs { .. } | Settled::ProbeRuns { .. } | Settled::Throttled { .. } => None,
    }
}
