//! The harm to one workload, and the kind of finding that did most of it.

use std::collections::BTreeMap;

use podvitals_model::figures::{Effect, Figures, State, Trouble};
use podvitals_model::fleet::Harm;
use podvitals_model::timeline::Finding;
use podvitals_model::{Alert, Category, CauseCode, Code, Severity, Span, Time, Timeline, prorate};

use super::shortfall::Changes;

/// A start or a stop with no finding may take this long before any of it counts as lost.
const ORDINARY: Span = Span::secs(30);
/// What a death and a forced stop weigh, in time with too few ready pods.
const DEATH: Span = Span::secs(300);
const FORCED_STOP: Span = Span::secs(60);
/// The same for time that one pod loses to starting or stopping.
const LOST_TIME: f64 = 0.1;

/// Sums up a workload's pods, one at a time. `Key` is whatever the caller finds a pod by.
pub struct Tally<Key> {
    window: (Time, Time),
    harm: Harm,
    pods: u32,
    newest: Option<((bool, Time), Key)>,
    changes: Changes,
    blames: BTreeMap<(Code, Option<CauseCode>), Blame<Key>>,
}

/// What a [`Tally`] comes to.
pub struct Totals<Key> {
    /// The harm.
    pub harm: Harm,
    /// How many pods the workload had in the window.
    pub pods: u32,
    /// The newest of them, whose labels stand for the workload's.
    pub newest: Key,
    /// Its main cause.
    pub blame: Option<Blame<Key>>,
}

/// One kind of finding in one workload.
pub struct Blame<Key> {
    /// The pod that had it last.
    pub pod: Key,
    kind: (Code, Option<CauseCode>),
    latest: (Time, Time),
    count: u32,
    weight: Span,
}

impl<Key: Copy> Tally<Key> {
    /// Counts what falls between the two times.
    pub fn new(since: Time, until: Time) -> Self {
        let (harm, changes, blames) = Default::default();
        Self { window: (since, until), harm, pods: 0, newest: None, changes, blames }
    }

    /// Adds a pod.
    pub fn add(&mut self, key: Key, pod: &Figures) {
        self.changes.add(pod);
        let mut was_there = false;
        for (state, start, end) in pod.states() {
            let lasted = self.overlap(start, end);
            let excess = self.overlap(start + ORDINARY, end);
            let harm = &mut self.harm;
            match state {
                State::Starting => harm.lost_start_seconds = harm.lost_start_seconds + excess,
                State::StartingBadly => harm.lost_start_seconds = harm.lost_start_seconds + lasted,
                State::Stopping => harm.lost_stop_seconds = harm.lost_stop_seconds + excess,
                State::StoppingBadly => harm.lost_stop_seconds = harm.lost_stop_seconds + lasted,
                State::Down(share) => harm.estimated |= share < State::WHOLE && lasted > Span::ZERO,
                State::Ready | State::Gone => {}
            }
            was_there |= state != State::Gone && lasted > Span::ZERO;
        }
        for (count, times) in pod.forced_stops() {
            self.harm.forced_stops = self.harm.forced_stops.saturating_add(self.within(count, times));
        }
        let (since, until) = self.window;
        for trouble in pod.troubles().filter(|trouble| trouble.start <= until && trouble.end >= since) {
            self.add_trouble(key, &trouble);
            was_there = true;
        }
        if was_there || (since..=until).contains(&pod.origin()) {
            self.pods = self.pods.saturating_add((!pod.is_refusal).into());
            let rank = (!pod.is_refusal, pod.origin());
            self.newest = self.newest.filter(|(newest, _)| *newest > rank).or(Some((rank, key)));
        }
    }

    /// None if the workload had no pod in the window.
    pub fn finish(self) -> Option<Totals<Key>> {
        let (_, newest) = self.newest?;
        let mut harm = self.harm;
        match self.changes.shortfall(self.window) {
            Some(short) => (harm.too_few_ready_seconds, harm.none_ready_seconds) = (short.too_few, short.none),
            None => harm.estimated = true,
        }
        let blame = self.blames.into_values().max_by_key(|blame| (blame.weight, blame.latest));
        Some(Totals { harm: scored(harm), pods: self.pods, newest, blame })
    }

    fn add_trouble(&mut self, pod: Key, trouble: &Trouble) {
        let Trouble { kind, effect, start, end, count } = *trouble;
        let (traits, is_death) = (kind.0.traits(), effect == Effect::Death);
        // A death is active while its container stays down, but it happened once.
        let times = self.within(count, (start, if is_death && count == 1 { start } else { end }));
        if is_death {
            self.harm.deaths = self.harm.deaths.saturating_add(times);
        }
        // The span of a count says when, and not for how long.
        let lasted = if count == 1 { self.overlap(start, end) } else { ORDINARY * times.into() };
        let weight = match traits.alert {
            _ if effect == Effect::Delay => (lasted * LOST_TIME).min(FORCED_STOP),
            _ if kind.0 == Code::ChildrenKilled => FORCED_STOP * times.into(),
            _ if kind.0 == Code::NodeLost || (traits.category == Category::Wait && !is_death) => lasted,
            _ if is_death => (DEATH * times.into()).max(Span::secs(2)),
            Some(Alert::StuckStarting) => lasted,
            Some(Alert::ForcedStop) => FORCED_STOP * times.into(),
            Some(Alert::StuckStopping) => lasted * LOST_TIME,
            // A crash loop is a symptom, and the rest cost nothing that is counted here.
            Some(Alert::CrashLoop) => Span::millis(1),
            _ => Span::secs(1),
        };
        // One that is kept only as a count has no evidence to give a fix from.
        let latest = if count == 1 { (end.min(self.window.1), start) } else { (Time::default(), start) };
        let blame = self.blames.entry(kind).or_insert(Blame { pod, kind, latest, count: 0, weight: Span::ZERO });
        (blame.count, blame.weight) = (blame.count.saturating_add(times), blame.weight + weight);
        if latest > blame.latest {
            (blame.pod, blame.latest) = (pod, latest);
        }
    }

    fn overlap(&self, start: Time, end: Time) -> Span {
        (end.min(self.window.1) - start.max(self.window.0)).max(Span::ZERO)
    }

    /// How many of a count fall within the window.
    fn within(&mut self, count: u32, times: (Time, Time)) -> u32 {
        let within = prorate(count, times, self.window);
        self.harm.estimated |= (1..count).contains(&within);
        within
    }
}

/// Time with no ready pod counts twice.
pub(super) fn scored(harm: Harm) -> Harm {
    let score_seconds = harm.too_few_ready_seconds
        + harm.none_ready_seconds
        + DEATH * harm.deaths.into()
        + FORCED_STOP * harm.forced_stops.into()
        + (harm.lost_start_seconds + harm.lost_stop_seconds) * LOST_TIME;
    Harm { score_seconds, ..harm }
}

impl<Key> Blame<Key> {
    /// The finding to show, from the timeline of [`Self::pod`]: the latest by `until`, or else one that came after.
    pub fn finding(&self, timeline: Timeline, until: Time) -> Option<Finding> {
        let findings = timeline.findings.into_iter().filter(|it| (it.code, it.cause_code()) == self.kind);
        let telling =
            findings.max_by_key(|it| (it.severity > Severity::Info, it.count == 1, it.time <= until, it.time))?;
        Some(Finding { count: self.count.max(1), evidence: Vec::new(), ..telling })
    }
}
