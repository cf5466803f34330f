//! Moves a history across the forward steps of its node's clock, onto the clock as it stands after the last.
//!
//! After a step forward each reading of the clock still names one moment. After a step back some name two, so a
//! history that has one stays as it is, and `Pod::clock_misleads` keeps the rules from trusting it.

mod stamps;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time};
use stamps::Stamp;

/// The steps that a pod lived through, in order. There are none unless each is known to have been forward.
#[derive(Default)]
pub(crate) struct Steps(Vec<Gap>);

impl Steps {
    pub(crate) fn among<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> Self {
        let mut steps: Vec<_> = gaps.into_iter().filter(|gap| gap.reason == GapReason::ClockStepped).copied().collect();
        steps.sort();
        let are_forward = steps.iter().all(|step| step.forward && length(step) > Span::ZERO)
            && steps.windows(2).all(|pair| pair[0].end <= Some(pair[1].start));
        if are_forward { Self(steps) } else { Self::default() }
    }

    pub(crate) fn of(history: &PodHistory) -> Self {
        Self::among(gaps(history))
    }

    pub(crate) fn gaps(&self) -> &[Gap] {
        &self.0
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The history on one clock. Its steps stay in it as they were, so it must not be moved again.
    pub(crate) fn apply<'a>(&self, history: &'a PodHistory) -> Cow<'a, PodHistory> {
        let Cow::Owned(observations) = self.moved(history) else { return Cow::Borrowed(history) };
        let mut moved = PodHistory::new(history.uid().clone());
        moved.extend(observations);
        Cow::Owned(moved)
    }

    /// Its observations on one clock, each in the place that it has in the history.
    pub(crate) fn moved<'a>(&self, history: &'a PodHistory) -> Cow<'a, [Observation]> {
        if self.is_empty() {
            return history.observations().into();
        }
        let mover = Mover::new(self, history);
        history.observations().iter().map(|observation| mover.moved(observation)).collect()
    }

    /// What the clock read at a moment of the moved history. A later step does not change that.
    pub(crate) fn as_read(&self, moved: Time) -> Time {
        let undo = |time: Time, step: &Gap| if Some(time) < step.end { time - length(step) } else { time };
        self.0.iter().rev().fold(moved, undo)
    }

    /// A summary of the moved history, as it is stored.
    pub(crate) fn to_store(&self, mut summary: Observation) -> Observation {
        stamps::visit(&mut summary, |_, time| *time = self.as_read(*time));
        summary
    }

    /// How far the clock had been stepped by a moment of the moved history.
    pub(crate) fn before(&self, moved: Time) -> Span {
        self.0.iter().map(length).sum::<Span>() - (moved - self.as_read(moved))
    }

    /// How far it was stepped after it read `time`.
    fn after(&self, time: Time) -> Span {
        self.0.iter().filter(|step| time < step.start).map(length).sum()
    }
}

fn length(step: &Gap) -> Span {
    step.end.map_or(Span::ZERO, |end| end - step.start)
}

fn gaps(history: &PodHistory) -> impl Iterator<Item = &Gap> {
    history.observations().iter().filter_map(|seen| if let Fact::Gap(gap) = &seen.fact { Some(gap) } else { None })
}

/// What one history says of the other clocks in it.
struct Mover<'a> {
    steps: &'a Steps,
    /// How far the node's clock is ahead of the hub's, and when that was measured. The offset covers the steps until
    /// then. The hub would have measured a new one if its own clock had not made the later steps too.
    offset: Span,
    measured: Time,
    /// When the pod was first seen on its node.
    bound: Time,
    /// When each later agent started.
    restarts: Vec<Time>,
}

impl<'a> Mover<'a> {
    fn new(steps: &'a Steps, history: &PodHistory) -> Self {
        let all = || history.observations().iter();
        let offset =
            all().find_map(|seen| if let Fact::ClockOffset(by) = seen.fact { Some((by, seen.time)) } else { None });
        let (offset, measured) = offset.unwrap_or_default();
        let bound = all().find(|seen| seen.fact.as_spec().is_some_and(|spec| spec.node.is_some()));
        let restarts = gaps(history).filter(|gap| gap.reason == GapReason::AgentDown).filter_map(|gap| gap.end);
        Self { steps, offset, measured, bound: bound.map_or(Time::MAX, |seen| seen.time), restarts: restarts.collect() }
    }

    fn moved(&self, observation: &Observation) -> Observation {
        let Self { steps, offset, measured, bound, .. } = *self;
        let of_hub = |time: Time| steps.after((time + offset).max(measured));
        let (seen, mut moved) = (observation.time, observation.clone());
        stamps::visit(&mut moved, |stamp, time| {
            let by = match stamp {
                Stamp::Node => steps.after(*time),
                Stamp::AsSeen => steps.after(seen),
                Stamp::Fork => {
                    steps.after(self.restarts.iter().copied().filter(|at| *at <= seen).fold(*time, Time::max))
                }
                Stamp::Hub => of_hub(*time),
                Stamp::HubWithOffset => of_hub(*time - offset),
                Stamp::Binding => of_hub((*time).min(bound - offset)),
                Stamp::Unbound => steps.after((*time).min(bound)),
                Stamp::Asked => {
                    let asked = seen + offset + of_hub(seen);
                    asked - steps.as_read(asked)
                }
            };
            *time = *time + by;
        });
        moved
    }
}
