//! Moves a history across the steps of its node's clock, onto the clock as it stands after the last.
//!
//! After a step forward each reading of the clock still names one moment. After a step back the agent's times do too
//! (see [`Eras`]), and `readings` dates the rest. A step of which too little is known stays a gap, and
//! `Pod::clock_misleads` keeps the rules from trusting what lies across it.

mod readings;
mod stamps;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use podvitals_model::observation::{Delivery, Gap, GapReason};
use podvitals_model::{Eras, Fact, Observation, PodHistory, Span, Time};
use readings::{Readings, SKEW};
use stamps::{Stamp, Subject};

/// The steps that a pod's history is moved across.
#[derive(Default)]
pub(crate) struct Steps {
    /// In order. There are none if any step is of unknown direction.
    forward: Vec<Gap>,
    back: Vec<Gap>,
    eras: Eras,
}

impl Steps {
    pub(crate) fn among<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> Self {
        let steps = gaps.into_iter().filter(|gap| gap.reason == GapReason::ClockStepped && gap.collector.is_none());
        let (back, mut forward): (Vec<Gap>, Vec<Gap>) = steps.partition(|step| step.back);
        forward.sort();
        let are_forward = forward.iter().all(|step| step.forward && length(step) > Span::ZERO)
            && forward.windows(2).all(|pair| pair[0].end <= Some(pair[1].start));
        Self { forward: if are_forward { forward } else { Vec::new() }, eras: Eras::among(&back), back }
    }

    pub(crate) fn of(history: &PodHistory) -> Self {
        Self::among(history.gaps())
    }

    pub(crate) fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.forward.iter().chain(&self.back)
    }

    pub(crate) fn has(&self, gap: &Gap) -> bool {
        self.gaps().any(|step| step == gap)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.gaps().next().is_none()
    }

    /// The history on one clock. Its steps stay in it as they were, so it must not be moved again.
    pub(crate) fn apply<'a>(&self, history: &'a PodHistory, now: Time) -> Cow<'a, PodHistory> {
        if self.is_empty() {
            return Cow::Borrowed(history);
        }
        let (mover, mut moved) = (Mover::new(self, history, now), PodHistory::new(history.uid().clone()));
        let doubts = mover.readings.doubts.iter();
        let doubts = doubts.map(|gap| Observation::of_pod(gap.start, history.uid().clone(), Fact::Gap(*gap)));
        let dated = history.observations().iter().filter(|seen| !mover.readings.is_undated(seen));
        moved.extend(dated.map(|seen| mover.moved(seen)).chain(doubts.map(|doubt| mover.moved(&doubt))));
        Cow::Owned(moved)
    }

    /// Its observations on one clock, each in the place that it has in the history.
    pub(crate) fn moved<'a>(&self, history: &'a PodHistory, now: Time) -> Cow<'a, [Observation]> {
        if self.is_empty() {
            return history.observations().into();
        }
        let mover = Mover::new(self, history, now);
        history.observations().iter().map(|observation| mover.moved(observation)).collect()
    }

    /// The stored time of a moment of the moved history. A later step does not change that.
    pub(crate) fn as_stored(&self, moved: Time) -> Time {
        let undo = |time: Time, step: &Gap| if Some(time) < step.end { time - length(step) } else { time };
        self.forward.iter().rev().fold(moved + self.eras.ahead(), undo)
    }

    /// A summary of the moved history, as it is stored.
    pub(crate) fn to_store(&self, mut summary: Observation) -> Observation {
        stamps::visit(&mut summary, |_, time| *time = self.as_stored(*time));
        summary
    }

    /// How far the clock had been stepped forward by a moment of the moved history.
    pub(crate) fn before(&self, moved: Time) -> Span {
        self.forward.iter().map(length).sum::<Span>() - self.eras.ahead() - (moved - self.as_stored(moved))
    }

    /// How far a stored time moves.
    fn after(&self, time: Time) -> Span {
        self.forward.iter().filter(|step| time < step.start).map(length).sum::<Span>() - self.eras.ahead()
    }
}

fn length(step: &Gap) -> Span {
    step.end.map_or(Span::ZERO, |end| end - step.start)
}

/// Moves each time in it that the agent stamped, and leaves those that it only passes on.
pub fn shift(observation: &mut Observation, by: Span) {
    if by != Span::ZERO {
        stamps::visit(observation, |stamp, time| {
            if matches!(stamp, Stamp::Node | Stamp::AsSeen | Stamp::Fork | Stamp::Step) {
                *time = *time + by;
            }
        });
    }
}

pub(crate) fn note_eras(history: &mut PodHistory, now: Time) -> bool {
    let (steps, is_new) = (Steps::of(history), |seen: &Observation| seen.era.is_none() && seen.fact.needs_era());
    if steps.back.is_empty() || !history.observations().iter().any(is_new) {
        return false;
    }
    let Mover { readings, .. } = Mover::new(&steps, history, now);
    let new = history.observations().iter().filter(|seen| is_new(seen));
    let dated: Vec<_> = new.map(|seen| readings::dated(history, &readings, seen)).collect();
    history.retain(|seen| !is_new(seen));
    history.extend(dated);
    true
}

/// Whether the clock went back by as much as it was ahead of the API server's, as when a time daemon corrects it.
///
/// A watch tells of a binding at once, so its delay is that lead. The hub measures none if it shares the node's clock.
fn is_correction(steps: &Steps, history: &PodHistory) -> bool {
    let arrival = history.observations().iter().find_map(|seen| {
        let Fact::Status(status) = &seen.fact else { return None };
        let scheduled = status.condition("PodScheduled").filter(|scheduled| scheduled.holds)?.since?;
        Some((status.delivery, seen.time - scheduled))
    });
    let Some((Delivery::Watched, lead)) = arrival else { return false };
    steps.forward.is_empty() && lead > SKEW * 3.0 && (lead - steps.eras.ahead()).abs() <= SKEW
}

/// What one history says of the other clocks in it. Its times are stored ones.
struct Mover<'a> {
    steps: &'a Steps,
    readings: Readings,
    /// How far the node's clock is ahead of the hub's, and when that was measured. The offset covers the steps until
    /// then. The hub would have measured a new one if its own clock had not made the later steps too.
    offset: Span,
    measured: Time,
    measured_era: u8,
    /// When the pod was first seen on its node.
    bound: Time,
    /// The steps only brought the node's clock back to the API server's, which did not move.
    is_corrected: bool,
    /// When each later agent started.
    restarts: Vec<Time>,
}

impl<'a> Mover<'a> {
    fn new(steps: &'a Steps, history: &PodHistory, now: Time) -> Self {
        let all = || history.observations().iter();
        let noted = all().find_map(|seen| if let Fact::ClockOffset(by) = seen.fact { Some((by, seen)) } else { None });
        let offset = noted.map_or(Span::ZERO, |(by, _)| by);
        let bound = all().find(|seen| seen.fact.as_spec().is_some_and(|spec| spec.node.is_some()));
        let bound = bound.map_or(Time::MAX, |seen| seen.time);
        let readings = Readings::of(history, &steps.eras, offset, bound, now);
        let (measured, measured_era) = noted.map(|(_, seen)| (seen.time, readings.era_of(seen))).unwrap_or_default();
        let measured = measured + steps.eras.ahead_in(measured_era);
        let restarts = history.gaps().filter(|gap| gap.reason == GapReason::AgentDown).filter_map(|gap| gap.end);
        let is_corrected = noted.is_none() && is_correction(steps, history);
        Self { steps, readings, offset, measured, measured_era, bound, is_corrected, restarts: restarts.collect() }
    }

    fn moved(&self, observation: &Observation) -> Observation {
        let Self { steps, ref readings, offset, measured, measured_era, bound, .. } = *self;
        let of_node = |reading: Time, era| steps.eras.ahead_in(era) + steps.after(reading + steps.eras.ahead_in(era));
        let of_hub = |reading: Time, era: u8| {
            let ahead = steps.eras.ahead_in(era.max(measured_era));
            ahead + steps.after((reading + offset + ahead).max(measured))
        };
        let (seen, era, mut moved) = (observation.time, readings.era_of(observation), observation.clone());
        stamps::visit(&mut moved, |stamp, time| {
            let by = match stamp {
                Stamp::Step if matches!(&observation.fact, Fact::Gap(gap) if steps.has(gap)) => Span::ZERO,
                Stamp::Node | Stamp::Step => steps.after(*time),
                Stamp::AsSeen => steps.after(seen),
                Stamp::Fork => {
                    steps.after(self.restarts.iter().copied().filter(|at| *at <= seen).fold(*time, Time::max))
                }
                Stamp::Binding | Stamp::Reported(Subject::Deletion) if self.is_corrected => Span::ZERO,
                Stamp::Reported(Subject::Deletion) => of_hub(*time, readings.reported(Subject::Deletion, *time)),
                Stamp::Reported(subject) => of_node(*time, readings.reported(subject, *time)),
                Stamp::Relayed => of_node(*time, era),
                Stamp::Hub => of_hub(*time, era),
                Stamp::HubWithOffset => of_hub(*time - offset, readings.latest(*time)),
                Stamp::Binding => of_hub((*time).min(bound - offset), 0),
                Stamp::Unbound => steps.after((*time).min(bound)),
                Stamp::Asked => {
                    let asked = seen + offset + of_hub(seen, era);
                    let stored = steps.as_stored(asked);
                    asked - stored + steps.eras.ahead_in(steps.eras.at(stored))
                }
            };
            *time = *time + by;
        });
        moved
    }
}
