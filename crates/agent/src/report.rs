//! Everything that fires once and cannot be taken back: counters, log lines and exports.

use std::io::Write;

use podvitals_analysis::Settled;
use podvitals_model::{Time, Timeline};

use podvitals_telemetry::logging;
use podvitals_telemetry::metrics::{Metrics, Role};
use podvitals_telemetry::otlp::Exporter;

pub(super) struct Reporter {
    pub(super) metrics: Metrics,
    pub(super) exporter: Exporter,
    pub(super) log: Box<dyn Write>,
}

impl Reporter {
    /// Reports what has settled, and the end of the pod's start, unless it was over before `horizon`.
    pub(super) fn report(
        &mut self,
        timeline: &Timeline,
        mut settled: Vec<Settled>,
        started: Option<Time>,
        horizon: Time,
    ) {
        if let Some(end) = started.filter(|end| *end >= horizon) {
            self.exporter.start(timeline, end);
        }
        settled.retain(|settled| ended(settled).is_none_or(|end| end >= horizon));
        self.metrics.count(timeline, &settled);
        for settled in settled {
            match settled {
                Settled::Run(run) => self.exporter.stop(timeline, run),
                Settled::Finding(finding) if Role::Agent.owns(finding) => {
                    logging::finding(&mut self.log, timeline, finding);
                    self.exporter.finding(timeline, finding);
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
        Settled::Finding(finding) => (!finding.active).then_some(finding.time),
        Settled::Event(_) | Settled::Execs { .. } | Settled::Throttled { .. } => None,
    }
}
