//! One pod in memory: when to derive it again, and when its sums are worth a write.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use podvitals_analysis::Analyze;
use podvitals_analysis::Ledger;
use podvitals_analysis::{Sampler, shift};
use podvitals_model::observation::{ContainerState, Gap, Totals};
use podvitals_model::{ContainerId, Eras, Fact, Observation, PodHistory, Span, Stage, Time, Timeline};

use podvitals_telemetry::otlp;

use crate::recorder::Held;

/// A change is derived this soon, which also bounds what a flood from one pod can cost.
const PROMPTLY: Span = Span::millis(200);
/// While a verdict or a count waits for time to pass.
const SETTLING: Span = Span::secs(1);
/// While the pod is not ready, since a wait becomes a finding by time alone.
const WAITING: Span = Span::secs(5);
/// When only its sums have grown. They come every 10 s, and the first of each [`ROUND`] are derived at once, which
/// saves a wake-up.
const GROWN: Span = Span::secs(12);
const ROUND: Span = Span::secs(20);
const IDLE: Span = Span::secs(60);
/// The stored sums of a running container are never older than this.
const SLOWEST_SAVE: Span = Span::secs(600);

pub(super) struct LivePod {
    pub(super) history: PodHistory,
    pub(super) ledger: Ledger,
    pub(super) held: Held,
    /// When to derive it next.
    pub(super) due: Time,
    /// What ended before this time was not seen by this agent, and so is not counted.
    pub(super) horizon: Time,
    /// The store's index of it may be out of date.
    pub(super) needs_indexing: bool,
    /// It had ended before `horizon` when it was first heard of, so there is nothing to count.
    pub(super) is_history: bool,
    /// The store has had it in its index.
    pub(super) was_indexed: bool,
    /// At the last derivation it was ready, and nothing waited to settle.
    pub(super) is_at_rest: bool,
    /// When the round of the last derivation ends.
    round_ends: Time,
    /// How far its stored times are ahead of the clock. Its methods take and give times on the clock as it stands.
    ahead: Span,
    has_started: bool,
    /// A hash of its findings and endings at the last derivation.
    verdicts: u64,
    is_stopping: bool,
    sums: BTreeMap<ContainerId, Sums>,
}

/// What the store has of one container's `Totals`.
#[derive(Default)]
struct Sums {
    /// Boxed, since a map sets aside room for eleven of these.
    sampler: Box<Sampler>,
    saved: Time,
    unsaved: Option<Observation>,
}

impl LivePod {
    pub(super) fn new(history: PodHistory, horizon: Time, now: Time) -> Self {
        let (ledger, sums) = (Ledger::default(), BTreeMap::new());
        Self {
            ahead: history.eras().ahead(),
            history,
            ledger,
            held: Held::default(),
            due: now,
            horizon,
            needs_indexing: true,
            is_history: false,
            was_indexed: false,
            is_at_rest: false,
            round_ends: now,
            has_started: false,
            verdicts: 0,
            is_stopping: false,
            sums,
        }
    }

    /// Takes over a stored history, of which everything that had settled by `counted_until` has been counted.
    pub(super) fn resume(history: PodHistory, counted_until: Time, now: Time) -> Self {
        let mut pod = Self::new(history, Time::default(), now);
        let counted = pod.history.outline(counted_until);
        pod.ledger.advance(&counted);
        pod.newly_started(&counted);
        pod
    }

    /// When its start ended, the first time that this is known.
    pub(super) fn newly_started(&mut self, timeline: &Timeline) -> Option<Time> {
        otlp::start_ended(timeline).filter(|_| !std::mem::replace(&mut self.has_started, true))
    }

    /// Adds an observation, and to `writes` what the store should now be given.
    pub(super) fn observe(&mut self, mut observation: Observation, now: Time, writes: &mut Vec<Observation>) {
        shift(&mut observation, self.ahead);
        if observation.fact.policy().is_only_for_trouble {
            if self.held.add(observation) {
                self.due = self.due.min(next_multiple(now, SETTLING));
            }
            return;
        }
        self.held.note(&observation);
        let is_known_spec = matches!(&observation.fact, Fact::Spec(spec) if self.history.spec() == Some(spec));
        if is_known_spec || !self.history.insert(observation.clone()) {
            return;
        }
        if let (Fact::Totals(totals), Some(container)) = (&observation.fact, observation.container) {
            self.due = self.due.min(if now >= self.round_ends { now } else { now + GROWN });
            let sums = self.sums.entry(container).or_insert_with(|| Sums { saved: totals.since, ..Sums::default() });
            let samples = sums.sampler.observe(&observation, self.history.spec());
            let has_changed = !samples.is_empty();
            self.history.extend(samples.iter().cloned());
            writes.extend(samples);
            if has_changed || self.is_stopping || is_overdue(sums.saved, totals, observation.time) {
                (sums.saved, sums.unsaved) = (observation.time, None);
                writes.push(observation);
            } else {
                sums.unsaved = Some(observation);
            }
            return;
        }
        if let (Fact::Released, Some(container)) = (&observation.fact, observation.container) {
            writes.extend(self.sums.remove(&container).and_then(|sums| sums.unsaved));
        }
        (self.due, self.needs_indexing) = (self.due.min(next_multiple(now, PROMPTLY)), true);
        writes.push(observation);
    }

    /// Keeps its times going on across a step back of the clock.
    pub(super) fn step_back(&mut self, mut step: Gap, writes: &mut Vec<Observation>) {
        let Some(end) = step.end else { return };
        step.back = usize::from(self.history.eras().last()) < Eras::MAX_STEPS;
        self.observe(Observation::of_pod(end, self.history.uid().clone(), Fact::Gap(step)), step.start, writes);
        (self.ahead, self.horizon) = (self.history.eras().ahead(), self.horizon - (end - step.start));
    }

    /// Stores what was held back until a finding wanted it, and says whether any of that was new.
    pub(super) fn keep(&mut self, mut observations: Vec<Observation>, writes: &mut Vec<Observation>) -> bool {
        observations.retain(|observation| self.history.insert(observation.clone()));
        let is_new = !observations.is_empty();
        self.needs_indexing |= is_new;
        writes.append(&mut observations);
        is_new
    }

    /// Takes note of a timeline that the ledger has been advanced to.
    pub(super) fn derived(&mut self, timeline: &Timeline, writes: &mut Vec<Observation>) {
        let verdicts = verdicts(timeline);
        let is_unsettled = timeline.runs.iter().any(|run| run.end.is_some() && !run.settled);
        let mut open = timeline.stages.iter().filter(|span| span.end.is_none());
        self.is_stopping = is_unsettled || open.any(|span| matches!(span.stage, Stage::PreStop | Stage::Stopping));
        if std::mem::replace(&mut self.verdicts, verdicts) != verdicts || self.is_stopping {
            self.needs_indexing = true;
            self.save_sums(writes);
        }
        let period = if is_unsettled || !self.ledger.is_up_to_date() {
            SETTLING
        } else if timeline.pod.stage != Some(Stage::Ready) || timeline.findings.iter().any(|found| !found.settled) {
            WAITING
        } else {
            IDLE
        };
        self.due = next_multiple(timeline.as_of, period);
        (self.is_at_rest, self.round_ends) = (period == IDLE, next_multiple(timeline.as_of, ROUND));
    }

    pub(super) fn save_sums(&mut self, writes: &mut Vec<Observation>) {
        for sums in self.sums.values_mut() {
            if let Some(observation) = sums.unsaved.take() {
                sums.saved = observation.time;
                writes.push(observation);
            }
        }
    }

    /// Whether its API object is gone. A static pod's can come back, and so can one that a list left out.
    pub(super) fn is_removed(&self) -> bool {
        let mut facts = self.history.observations().iter().rev().map(|observation| &observation.fact);
        let latest = facts.find(|fact| matches!(fact, Fact::Removed(_) | Fact::Spec(_) | Fact::Status(_)));
        matches!(latest, Some(Fact::Removed(_)))
    }

    /// If its phase is final, the last moment that its API object tells of.
    pub(super) fn finished_by(&self) -> Option<Time> {
        let (mut latest, mut is_finished) = (self.history.spec()?.created, false);
        for observation in self.history.observations() {
            if let Fact::Status(status) = &observation.fact {
                is_finished = status.phase.is_final();
                latest = status.conditions.iter().filter_map(|condition| condition.since).fold(latest, Time::max);
            } else if let Fact::Container(status) = &observation.fact
                && let ContainerState::Terminated(end) = &status.state
            {
                latest = end.finished.map_or(latest, |finished| finished.max(latest));
            }
        }
        is_finished.then_some(latest)
    }

    pub(super) fn open_gaps(&self) -> impl Iterator<Item = Gap> {
        self.history.gaps().filter(|gap| gap.end.is_none()).map(|gap| Gap { start: gap.start - self.ahead, ..*gap })
    }
}

/// Sums are saved each time that the span they cover has doubled.
fn is_overdue(saved: Time, totals: &Totals, now: Time) -> bool {
    (now - saved).abs() >= (saved - totals.since).min(SLOWEST_SAVE)
}

/// Pods that are due at round times share one wake-up.
fn next_multiple(now: Time, period: Span) -> Time {
    now + Span::nanos(period.as_nanos() - now.as_nanos().rem_euclid(period.as_nanos()))
}

fn verdicts(timeline: &Timeline) -> u64 {
    let mut hasher = DefaultHasher::new();
    timeline.findings.iter().for_each(|finding| (&finding.id, finding.severity, finding.active).hash(&mut hasher));
    timeline.runs.iter().for_each(|run| (run.ending, run.settled).hash(&mut hasher));
    (timeline.pod.stage, timeline.waiting.is_some()).hash(&mut hasher);
    hasher.finish()
}
