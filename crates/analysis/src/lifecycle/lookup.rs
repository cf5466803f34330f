//! What the hub's look-ups say of a spell of trouble.

use podvitals_model::Time;
use podvitals_model::observation::{Answer, Inquiry, LookupFailure};

use super::facts::At;
use super::state::Pod;

impl<'a> Pod<'a> {
    /// The last answer from while the trouble lasted, or else the first after it. It is never a failure.
    pub(crate) fn answer(&self, inquiry: &Inquiry) -> Option<At<'a, Answer>> {
        let answers = || self.answers(inquiry).filter(|answer| !matches!(answer.fact, Answer::Failed(_)));
        answers().rfind(|answer| inquiry.until.is_none_or(|until| answer.time <= until)).or_else(|| answers().next())
    }

    /// The last stretch of answers that `pick` takes: its last value, and when an answer said otherwise, if one has.
    pub(crate) fn while_answered<T>(
        &self,
        inquiry: &Inquiry,
        pick: impl Fn(&'a Answer) -> Option<T>,
    ) -> Option<(T, Option<Time>)> {
        let mut end = None;
        for answer in self.answers(inquiry).rev().filter(|answer| !matches!(answer.fact, Answer::Failed(_))) {
            match pick(answer.fact) {
                Some(value) => return Some((value, end)),
                None => end = Some(answer.time),
            }
        }
        None
    }

    /// Why there is no answer, if the hub tried.
    pub(crate) fn lookup_failure(&self, inquiry: &Inquiry) -> Option<LookupFailure> {
        let Answer::Failed(failure) = self.answers(inquiry).next_back()?.fact else { return None };
        self.answer(inquiry).is_none().then_some(*failure)
    }

    /// Every answer that is about the trouble, failures too.
    pub(crate) fn answers(&self, inquiry: &Inquiry) -> impl DoubleEndedIterator<Item = At<'a, Answer>> {
        let lookups = self.facts.lookups.iter().filter(|it| inquiry.is_answered_by(it.fact, it.time));
        lookups.map(|&At { time, fact }| At { time, fact: &fact.answer })
    }
}
