//! How a history lies across the steps back of its node's clock.
//!
//! The times that an agent stamps never go back: after a step it stores them ahead of the clock by the step's length.
//! So a history stays in order, and a later fact still replaces an earlier one. Kubelet, the runtime and the hub know
//! nothing of that, so each of their readings has to be put into an era, the time between two steps.

use crate::observation::Gap;
use crate::policy::Producer;
use crate::{Fact, Observation, PodHistory, Span, Time};

/// Kubelet cuts its times to the second.
const CUT: Span = Span::secs(1);
/// The longest that an agent takes to notice a step.
const UNNOTICED: Span = Span::secs(10);

/// The eras of one history, counted from 0. It holds the stored time at which each later one began, and how far
/// stored times are ahead of the clock during it.
#[derive(Clone, Debug, Default)]
pub struct Eras(Vec<(Time, Span)>);

impl Eras {
    /// The most steps back that one pod's times are kept across.
    pub const MAX_STEPS: usize = 64;

    /// Those that the steps among these gaps make.
    pub fn among<'a>(gaps: impl IntoIterator<Item = &'a Gap>) -> Self {
        let steps = gaps.into_iter().filter(|gap| gap.back).filter_map(|gap| Some((gap.end?, gap.end? - gap.start)));
        let mut steps: Vec<_> = steps.collect();
        steps.sort();
        steps.truncate(Self::MAX_STEPS);
        let mut ahead = Span::ZERO;
        for (_, length) in &mut steps {
            ahead = ahead + *length;
            *length = ahead;
        }
        Self(steps)
    }

    /// The latest era, which is also the number of steps.
    pub fn last(&self) -> u8 {
        self.0.len() as u8
    }

    /// How far stored times are ahead of the clock as it stands.
    pub fn ahead(&self) -> Span {
        self.ahead_in(self.last())
    }

    /// How far they were ahead of it in that era.
    pub fn ahead_in(&self, era: u8) -> Span {
        self.0.iter().take(era.into()).next_back().map_or(Span::ZERO, |(_, ahead)| *ahead)
    }

    /// The era of a stored time.
    pub fn at(&self, stored: Time) -> u8 {
        self.0.partition_point(|(began, _)| *began <= stored) as u8
    }

    /// Each era in which the clock can have shown `reading` by the stored time `latest`, with the stored time of that.
    pub fn showing(&self, reading: Time, latest: Time) -> impl DoubleEndedIterator<Item = (u8, Time)> {
        let began = |era: u8| self.0.get(usize::from(era).checked_sub(1)?).map(|(began, _)| *began);
        (0..=self.at(latest)).map(move |era| (era, reading + self.ahead_in(era))).filter(move |&(era, stored)| {
            stored <= latest
                && began(era).is_none_or(|start| stored > start - CUT)
                && began(era + 1).is_none_or(|end| stored <= end + UNNOTICED)
        })
    }

    /// The stored time of an observation, whoever stamped it.
    pub(crate) fn stored(&self, observation: &Observation) -> Time {
        observation.time + observation.era.map_or(Span::ZERO, |era| self.ahead_in(era))
    }
}

impl Fact {
    /// Whether the time of its observation is a plain reading of a clock, and so needs an era.
    pub fn needs_era(&self) -> bool {
        self.policy().producer == Producer::Hub && !matches!(self, Self::Past(_))
    }
}

impl PodHistory {
    /// Its gaps, as they are stored.
    pub fn gaps(&self) -> impl Iterator<Item = &Gap> {
        self.observations().iter().filter_map(|seen| if let Fact::Gap(gap) = &seen.fact { Some(gap) } else { None })
    }

    /// Its eras.
    pub fn eras(&self) -> Eras {
        Eras::among(self.gaps())
    }

    /// The time of its latest observation, on the clock as it stands.
    pub fn last_heard(&self) -> Option<Time> {
        let eras = self.eras();
        Some(self.observations().iter().map(|seen| eras.stored(seen)).max()? - eras.ahead())
    }
}
