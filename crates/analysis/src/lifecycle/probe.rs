//! What a run's probes did.

use podvitals_model::observation::{Exit, KubeEvent, KubeEventKind, Probe, WaitStatus};
use podvitals_model::{ProbeKind, Time};

use super::episode::QUIET;
use super::facts::At;
use super::state::{Pod, Run};

/// So many of a streak are reported one by one. The rest are only counted.
const REPORTED: usize = 3;

/// Failures of an exec probe with no success between them.
pub(crate) struct FailureStreak<'a> {
    pub first: At<'a, Exit>,
    /// Those that were reported.
    pub exits: Vec<At<'a, Exit>>,
    /// The last failure, or the success that followed it.
    pub end: Time,
    /// It has not passed since.
    pub is_open: bool,
}

impl<'a> Run<'a> {
    /// The probe that has to pass next for it to be ready.
    pub(crate) fn awaited_probe(&self) -> Option<&'a Probe> {
        let startup = self.spec.probe(ProbeKind::Startup).filter(|_| self.started_up().is_none());
        startup.or(self.spec.probe(ProbeKind::Readiness))
    }

    /// The Events that say that a probe failed or ran out of time.
    pub(crate) fn probe_events<'p>(
        &self,
        pod: &Pod<'p>,
        probe: ProbeKind,
    ) -> impl DoubleEndedIterator<Item = At<'p, KubeEvent>> {
        self.events(pod, move |kind| {
            kind == KubeEventKind::ProbeFailed(probe) || kind == KubeEventKind::ProbeTimedOut(probe)
        })
    }

    /// The streaks of an exec probe's command, oldest first.
    pub(crate) fn failure_streaks(&self, probe: &Probe) -> Vec<FailureStreak<'a>> {
        let Some(digest) = probe.action.digest() else { return Vec::new() };
        let mut streaks: Vec<FailureStreak> = Vec::new();
        for exit in self.exits_of(digest) {
            match (streaks.last_mut().filter(|streak| streak.is_open), exit.status == WaitStatus::Exited(0)) {
                (Some(open), true) => {
                    open.is_open = false;
                    open.end = if open.exits.len() >= REPORTED { exit.time } else { open.end };
                }
                (None, true) => {}
                (Some(open), false) if exit.time - open.end <= QUIET.max(probe.period * 2.0) => {
                    open.end = exit.time;
                    open.exits.push(exit);
                }
                (open, false) => {
                    open.into_iter().for_each(|open| open.is_open = false);
                    streaks.push(FailureStreak { first: exit, exits: vec![exit], end: exit.time, is_open: true });
                }
            }
        }
        let sums =
            self.facts.totals.last().and_then(|totals| totals.fact.commands.iter().find(|sums| sums.digest == digest));
        if let Some((last, sums)) =
            streaks.last_mut().zip(sums).filter(|(last, sums)| last.is_open && sums.latest > last.end)
        {
            last.is_open = sums.streak > 0;
            last.end = if last.is_open { sums.latest } else { last.end };
        }
        streaks
    }
}
