//! The agent's side of the flight recorder: which runs are watched, and what of them is kept.

mod held;
mod interest;
mod trouble;
mod usual;

pub(super) use held::Held;
use podvitals_kernel::Attention;
use podvitals_model::observation::{FailedCalls, PodSpec};
use podvitals_model::timeline::Run;
use podvitals_model::{ContainerId, Eras, Errno, Fact, Observation, PodHistory, Span, Time, Timeline};
use usual::Usual;

use crate::last_words::Logs;

/// The log of a run that ended longer ago than this is not read, as on a node whose agent was just installed.
const RECENT: Span = Span::secs(900);
/// What failed longer than this before a report cannot be why anything happened. For a missing file that is sooner.
const FORGOTTEN: Span = Span::secs(600);
const FORGOTTEN_IF_MISSING: Span = Span::secs(40);

pub(super) struct Recorder {
    attention: Attention,
    logs: Logs,
    usual: Usual,
    pub(super) started: Time,
}

impl Recorder {
    pub(super) fn new(attention: Attention, logs: Logs, now: Time) -> Self {
        Self { attention, logs, usual: Usual::default(), started: now }
    }

    /// Asks for the pod's runs to be watched as far as they need it, and returns what is to be stored of those in trouble.
    pub(super) fn review(&mut self, history: &PodHistory, timeline: &Timeline, held: &mut Held) -> Vec<Observation> {
        let (now, mut kept) = (timeline.as_of, Vec::new());
        let Some(spec) = history.spec() else { return kept };
        let stored_now = now + Eras::among(&timeline.gaps).ahead();
        let recent = timeline.runs.iter().filter(|run| run.end.is_none_or(|end| now - end < RECENT));
        for (run, id) in recent.clone().filter_map(|run| Some((run, run.id?))) {
            if let Some(interest) = interest::of(run, timeline, spec, self.started) {
                self.attention.want(id, interest);
            }
            if let Some(state) = trouble::state(run, timeline) {
                let Some(due) = held.take_if_due(id, state, run.end.is_some(), stored_now) else { continue };
                kept.extend(due.into_iter().filter_map(|observation| self.prepare(observation, run, id, spec)));
                kept.extend(self.last_words(history, run, id, spec, stored_now));
            } else if run.settled || now - run.start >= interest::YOUNG {
                let calls = held.clear(id, run.settled, stored_now);
                if let Some(calls) = calls.filter(|_| trouble::is_proven(run, timeline)) {
                    self.usual.learn(spec, run, id, &calls);
                }
            }
        }
        held.expire(stored_now, |id| recent.clone().any(|run| run.id == Some(id)));
        kept
    }

    fn prepare(&self, mut observation: Observation, run: &Run, id: ContainerId, spec: &PodSpec) -> Option<Observation> {
        if let Fact::FailedCalls(report) = &mut observation.fact {
            forget_old(report, observation.time);
            report.calls.iter_mut().for_each(|call| call.is_usual = self.usual.has(spec, run, id, call));
        }
        (!matches!(observation.fact, Fact::LastWords(_)) || self.logs.allows(spec)).then_some(observation)
    }

    /// The end of its log, unless that is stored already.
    fn last_words(
        &self,
        history: &PodHistory,
        run: &Run,
        id: ContainerId,
        spec: &PodSpec,
        now: Time,
    ) -> Option<Observation> {
        let words =
            self.logs.allows(spec).then(|| self.logs.read(history.uid(), spec, &run.container, run.attempt))??;
        let new = Observation::of_container(now, history.uid().clone(), id, Fact::LastWords(words.into()));
        history.observations().iter().all(|old| old.container != new.container || old.fact != new.fact).then_some(new)
    }
}

fn forget_old(report: &mut FailedCalls, time: Time) {
    report.calls.retain(|call| {
        time - call.last < if call.errno == Errno::NOENT && call.count == 1 { FORGOTTEN_IF_MISSING } else { FORGOTTEN }
    });
}
