//! What the recorder has said of a pod's runs, until a finding wants it. A healthy run's goes no further than this.

use std::mem::discriminant;

use podvitals_model::observation::{FailedCalls, Role};
use podvitals_model::{ContainerId, Fact, Observation, Span, Time};

/// So many of one kind are held from before a stop, and as many from during it.
const LATEST: usize = 3;
/// Runs and sandboxes of one pod.
const MAX_RUNS: usize = 128;
/// While trouble lasts, more is kept after as long as it has lasted, within these bounds.
const SOONEST: Span = Span::secs(10);
const SLOWEST: Span = Span::secs(3600);
/// What is older than this says nothing of trouble that begins now.
const STALE: Span = Span::secs(60);

#[derive(Default)]
pub(crate) struct Held(Vec<HeldRun>);

struct HeldRun {
    id: ContainerId,
    observations: Vec<Observation>,
    /// When the runtime first signalled it.
    stopped: Option<Time>,
    kept: Option<Kept>,
}

struct Kept {
    state: u64,
    first: Time,
    last: Time,
}

impl Held {
    /// Takes an observation that is only for trouble. Says whether its run is known to be in some.
    pub(crate) fn add(&mut self, observation: Observation) -> bool {
        let Some(run) = observation.container.map(|id| self.run(id)) else { return false };
        let sort = |it: &Observation| (discriminant(&it.fact), run.stopped.is_some_and(|stopped| it.time > stopped));
        let like = || run.observations.iter().enumerate().filter(|(_, held)| sort(held) == sort(&observation));
        if let Some((oldest, _)) = like().next().filter(|_| like().count() >= LATEST) {
            run.observations.remove(oldest);
        }
        run.observations.push(observation);
        run.kept.is_some()
    }

    /// Notes the start of a stop, so that what came before it is not pushed out.
    pub(crate) fn note(&mut self, observation: &Observation) {
        if let Fact::Signal(signal) = &observation.fact
            && signal.target.role == Role::Init
            && signal.is_from_runtime()
            && let Some(run) = self.0.iter_mut().find(|run| Some(run.id) == observation.container)
        {
            run.stopped.get_or_insert(observation.time);
        }
    }

    /// What is held of a run in trouble, if it is time to store more of it.
    pub(super) fn take_if_due(
        &mut self,
        id: ContainerId,
        state: u64,
        has_ended: bool,
        now: Time,
    ) -> Option<Vec<Observation>> {
        let run = self.run(id);
        let is_due = run.kept.as_ref().is_none_or(|kept| {
            let is_late = (now - kept.last).abs() >= (kept.last - kept.first).clamp(SOONEST, SLOWEST);
            kept.state != state || if has_ended { !run.observations.is_empty() } else { is_late }
        });
        is_due.then(|| {
            let first = run.kept.as_ref().filter(|kept| kept.state == state).map_or(now, |kept| kept.first);
            run.kept = Some(Kept { state, first, last: now });
            // Each report of calls holds all that an earlier one did, but for what a stop pushes out.
            let mut due = std::mem::take(&mut run.observations);
            let is_report = |it: &Observation| matches!(it.fact, Fact::FailedCalls(_));
            let reports = || due.iter().filter(|it| is_report(it)).map(|it| it.time);
            let wanted = [reports().max(), reports().filter(|time| Some(*time) <= run.stopped).max()];
            due.retain(|it| !is_report(it) || wanted.contains(&Some(it.time)));
            due
        })
    }

    /// Lets go of a healthy run's, or unless `is_over` of what is stale. Returns the last calls among that.
    pub(super) fn clear(&mut self, id: ContainerId, is_over: bool, now: Time) -> Option<FailedCalls> {
        let place = self.0.iter().position(|run| run.id == id)?;
        let run = &mut self.0[place];
        run.kept = None;
        let gone = run.observations.extract_if(.., |it| is_over || (now - it.time > STALE && run.stopped.is_none()));
        let calls =
            gone.filter_map(|it| if let Fact::FailedCalls(calls) = it.fact { Some(*calls) } else { None }).last();
        if run.observations.is_empty() {
            self.0.remove(place);
            self.0.shrink_to_fit();
        }
        calls
    }

    /// Lets go of sandboxes, and of runs that ended long ago. One that is new may not be known as a run yet.
    pub(super) fn expire(&mut self, now: Time, is_recent_run: impl Fn(ContainerId) -> bool) {
        self.0.retain(|run| is_recent_run(run.id) || run.observations.iter().any(|it| (now - it.time).abs() < STALE));
    }

    fn run(&mut self, id: ContainerId) -> &mut HeldRun {
        let place = self.0.iter().position(|run| run.id == id).unwrap_or_else(|| {
            if self.0.len() == MAX_RUNS {
                self.0.remove(0);
            }
            self.0.reserve_exact(1);
            self.0.push(HeldRun { id, observations: Vec::new(), stopped: None, kept: None });
            self.0.len() - 1
        });
        &mut self.0[place]
    }
}
