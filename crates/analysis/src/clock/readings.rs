//! Which era a reading by kubelet, the runtime or the hub is from, when the clock has shown it more than once.

use std::collections::BTreeMap;

use podvitals_model::observation::{Collector, Delivery, Gap, GapReason, Role};
use podvitals_model::{Eras, Fact, Observation, PodHistory, Span, Time};

use super::stamps::{self, Stamp, Subject};

/// The era of an Event that can as well be from either of two.
const UNKNOWN: u8 = u8::MAX;
/// Clocks that are taken to agree can be this far apart.
pub(super) const SKEW: Span = Span::secs(2);
/// An Event reaches the hub's review within this time.
const EVENT_LAG: Span = Span::secs(10);
/// Kubelet reports a container's start or end within this time.
const STATUS_LAG: Span = Span::secs(30);
const SECOND: Span = Span::secs(1);

/// The era of each reading in one history.
#[derive(Default)]
pub(super) struct Readings {
    eras: Eras,
    offset: Span,
    /// The stored times between which the hub can have seen anything of the pod on its node.
    bound: Time,
    now: Time,
    /// Whether the hub has reviewed the pod since a step. Then what has no era yet has only just come.
    is_reviewed: bool,
    reported: BTreeMap<(Subject, Time), u8>,
    /// Where the evidence fits two eras, in stored times.
    pub(super) doubts: Vec<Gap>,
}

impl Readings {
    /// `now` is on the hub's clock.
    pub(super) fn of(history: &PodHistory, eras: &Eras, offset: Span, bound: Time, now: Time) -> Self {
        if eras.last() == 0 {
            return Self::default();
        }
        let is_reviewed =
            history.observations().iter().any(|seen| seen.era.is_some() && !matches!(seen.fact, Fact::ClockOffset(_)));
        let now = now + offset + eras.ahead() + SKEW;
        let mut readings = Self { eras: eras.clone(), offset, bound, now, is_reviewed, ..Self::default() };
        // Each status repeats old times, so only the first mention of one says when it was.
        let (mut mentions, mut exact) = (BTreeMap::new(), BTreeMap::new());
        for observation in history.observations() {
            let era = readings.era_of(observation);
            if era == UNKNOWN {
                let around = |(_, time)| doubt(time, time + SECOND, Collector::Cluster);
                readings.doubts.extend(eras.showing(observation.time, now).map(around));
            }
            let mention = (observation.time + eras.ahead_in(era), is_listed(&observation.fact));
            stamps::visit(&mut observation.clone(), |stamp, time| {
                if let Stamp::Reported(subject) = stamp {
                    let first = mentions.entry((subject, second_of(*time))).or_insert(mention);
                    *first = mention.min(*first);
                }
            });
            if let Some(subject) = seen_by_kernel(observation) {
                exact.entry(subject).or_insert(observation.time);
            }
        }
        for ((subject, reading), mention) in mentions {
            let era = readings.resolve(&subject, reading, mention, exact.get(&subject).copied());
            readings.reported.insert((subject, reading), era);
        }
        readings
    }

    /// The era of a time within a fact.
    pub(super) fn reported(&self, subject: Subject, reading: Time) -> u8 {
        self.reported.get(&(subject, second_of(reading))).copied().unwrap_or(0)
    }

    /// The era of an observation's own time. It is 0 for an agent's, which needs none.
    pub(super) fn era_of(&self, observation: &Observation) -> u8 {
        let Observation { time, fact, era, .. } = observation;
        match fact {
            _ if !fact.needs_era() => 0,
            _ if let Some(era) = era => *era,
            Fact::Node(_) | Fact::Lookup(_) => {
                // Reviews make these, so what the first after a step finds is from before it.
                let is_first = !self.is_reviewed && self.eras.at(self.now - EVENT_LAG) < self.eras.last();
                let mut showing = self.eras.showing(*time + self.offset, self.now);
                let earliest = showing.find(|(_, stored)| is_first && *stored >= self.bound);
                earliest.map_or_else(|| self.latest(*time + self.offset), |(era, _)| era)
            }
            Fact::Event(_) => {
                let mut showing = self.eras.showing(*time, self.now);
                let Some((era, stored)) = showing.next_back() else { return 0 };
                let is_new = self.is_reviewed && self.now - stored <= EVENT_LAG;
                // Between two times that are so close, the choice changes nothing.
                let is_rival = |(_, rival): (u8, Time)| rival >= self.bound && stored - rival > SKEW;
                if !is_new && showing.any(is_rival) { UNKNOWN } else { era }
            }
            _ => self.latest(*time),
        }
    }

    /// Whether it is an Event that cannot be dated.
    pub(super) fn is_undated(&self, observation: &Observation) -> bool {
        self.era_of(observation) == UNKNOWN
    }

    /// The latest era in which the clock has shown that.
    pub(super) fn latest(&self, reading: Time) -> u8 {
        self.eras.showing(reading, self.now).next_back().map_or(0, |(era, _)| era)
    }

    fn resolve(&mut self, subject: &Subject, reading: Time, mention: (Time, bool), exact: Option<Time>) -> u8 {
        let (seen, is_listed) = mention;
        let mut showing = match subject {
            // The API server's clock may be a little off, either way.
            Subject::Deletion => self.eras.showing(reading + self.offset + SECOND, seen + SKEW),
            _ => self.eras.showing(reading, seen),
        };
        if let Some(exact) = exact {
            return showing.min_by_key(|(_, stored)| (*stored + SECOND * 0.5 - exact).abs()).map_or(0, |(era, _)| era);
        }
        let Some((era, stored)) = showing.next_back() else { return 0 };
        let earliest = match subject {
            Subject::Event(_) | Subject::Log => Time::MAX,
            _ if is_listed => self.bound,
            Subject::Start(_) | Subject::End(_) => self.bound.max(seen - STATUS_LAG),
            Subject::Condition(..) | Subject::Deletion => Time::MAX,
        };
        let rival = showing.find(|(_, rival)| *rival >= earliest);
        self.doubts.extend(rival.map(|(_, rival)| doubt(rival, stored + SECOND, Collector::PodWatch)));
        era
    }
}

/// The observation with its era, which is that of an earlier copy if a list has brought it again.
pub(super) fn dated(history: &PodHistory, readings: &Readings, observation: &Observation) -> Observation {
    let is_copy = |other: &&Observation| {
        second_of(other.time) == second_of(observation.time)
            && matches!((&other.fact, &observation.fact), (Fact::Event(other), Fact::Event(event))
                if (other.kind, other.count, &other.container) == (event.kind, event.count, &event.container))
    };
    let known = history.observations().iter().filter(is_copy).find_map(|copy| copy.era);
    Observation { era: known.or(Some(readings.era_of(observation))), ..observation.clone() }
}

fn doubt(start: Time, end: Time, collector: Collector) -> Gap {
    Gap { collector: Some(collector), ..Gap::new(start, Some(end), GapReason::ClockStepped) }
}

fn second_of(time: Time) -> Time {
    time - Span::nanos(time.as_nanos().rem_euclid(SECOND.as_nanos()))
}

fn is_listed(fact: &Fact) -> bool {
    matches!(fact, Fact::Status(status) if status.delivery == Delivery::Listed)
        || matches!(fact, Fact::Container(status) if status.delivery == Delivery::Listed)
}

fn seen_by_kernel(Observation { container, fact, .. }: &Observation) -> Option<Subject> {
    match fact {
        Fact::Exec(exec) if exec.process.role == Role::Init => Some(Subject::Start(*container)),
        Fact::Exit(exit) if exit.process.role == Role::Init => Some(Subject::End(*container)),
        Fact::Released => Some(Subject::End(*container)),
        _ => None,
    }
}
