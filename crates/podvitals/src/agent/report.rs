//! Everything that fires once and cannot be taken back: counters and log lines.

use std::io::Write;

use podvitals_core::{Settled, Time, Timeline};

use crate::logging;
use crate::metrics::{Metrics, Role};

pub(super) struct Reporter {
    pub(super) metrics: Metrics,
    pub(super) log: Box<dyn Write>,
}

impl Reporter {
    /// Reports what has settled, other than what was over before `horizon`.
    pub(super) fn report(&mut self, timeline: &Timeline, mut settled: Vec<Settled>, horizon: Time) {
        settled.retain(|settled| ended(settled).is_none_or(|end| end >= horizon));
        self.metrics.count(timeline, &settled);
        for settled in &settled {
            if let Settled::Finding(finding) = settled
                && Role::Agent.owns(finding)
            {
                logging::finding(&mut self.log, timeline, finding);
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
