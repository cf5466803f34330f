//! When a workload had too few ready pods. How many it wanted is read from its pods, since no controller is watched.
//!
//! It has too few while a pod fails, unless that is one more of another revision; and while pods are replaced, if
//! fewer are ready than both before and after. So a surge, a scale-up and a scale-down are no shortfall.

use std::collections::HashMap;

use podvitals_model::figures::{Figures, State};
use podvitals_model::{Span, Time};

/// A controller acts within this time, so a number of ready pods that lasts longer is the one that is wanted.
const SETTLED: Span = Span::secs(10);
/// A pod that takes longer than this to start is missed, with a finding or without.
const LONG_START: Span = Span::secs(300);
/// Bounds the memory for one workload. A pod's life is about four changes.
const MOST_CHANGES: usize = 400_000;
const WHOLE: i64 = State::WHOLE as i64;

/// The changes of state of one workload's pods.
#[derive(Default)]
pub(super) struct Changes {
    changes: Vec<Change>,
    has_revisions: bool,
}

struct Change {
    time: Time,
    revision: u32,
    from: State,
    to: State,
}

/// A workload's pods at one moment, in thousandths of a pod.
#[derive(Clone, Copy, Default)]
struct Pods {
    /// Those that are not stopping.
    present: i64,
    stopping: i64,
    ready: i64,
    failing: i64,
    is_mixed: bool,
}

#[derive(Default)]
pub(super) struct Shortfall {
    pub(super) too_few: Span,
    pub(super) none: Span,
}

impl Pods {
    /// Adds a pod in that state, or with a `sign` of -1 takes it away.
    fn count(&mut self, state: State, sign: i64) {
        let (present, stopping, ready, failing) = match state {
            State::Starting => (WHOLE, 0, 0, 0),
            State::StartingBadly => (WHOLE, 0, 0, WHOLE),
            State::Ready => (WHOLE, 0, WHOLE, 0),
            State::Down(share) => (WHOLE, 0, WHOLE - i64::from(share), share.into()),
            State::Stopping | State::StoppingBadly => (0, WHOLE, 0, 0),
            State::Gone => (0, 0, 0, 0),
        };
        self.present += sign * present;
        self.stopping += sign * stopping;
        self.ready += sign * ready;
        self.failing += sign * failing;
    }

    fn missing(&self, wanted: i64) -> i64 {
        let failing = if self.is_mixed && self.ready > 0 { 0 } else { self.failing };
        failing.max(wanted.min(self.present + self.stopping) - self.ready)
    }
}

impl Changes {
    pub(super) fn add(&mut self, pod: &Figures) {
        if pod.is_batch || self.changes.len() > MOST_CHANGES {
            return;
        }
        self.has_revisions |= pod.revision != 0;
        let mut from = State::Gone;
        for (state, start, end) in pod.states() {
            let is_long = state == State::Starting && end - start > LONG_START;
            for (to, time) in
                [(state, start)].into_iter().chain(is_long.then_some((State::StartingBadly, start + LONG_START)))
            {
                self.changes.push(Change { time, revision: pod.revision, from, to });
                from = to;
            }
        }
    }

    /// None if it has too many pods to tell.
    pub(super) fn shortfall(mut self, (since, until): (Time, Time)) -> Option<Shortfall> {
        if self.changes.len() > MOST_CHANGES {
            return None;
        }
        self.changes.sort_unstable_by_key(|change| change.time);
        let mut sum = Shortfall::default();
        let mut add = |unsettled: &mut Vec<(Span, Pods)>, wanted: i64| {
            for (length, pods) in unsettled.drain(..) {
                // Pods without a revision are not replicas of one another.
                let missing = pods.missing(if self.has_revisions { wanted } else { 0 });
                let part = |thousandths: i64| length * (thousandths.clamp(0, WHOLE) as f64 / WHOLE as f64);
                sum.too_few = sum.too_few + part(missing);
                sum.none = sum.none + part(missing.min(WHOLE - pods.ready));
            }
        };
        let (mut pods, mut by_revision) = (Pods::default(), HashMap::<u32, i64>::new());
        let (mut before, mut unsettled) = (0, Vec::new());
        let ends = self.changes.iter().skip(1).map(|next| next.time).chain([Time::MAX]);
        for (change, end) in self.changes.iter().zip(ends) {
            let present = pods.present;
            pods.count(change.from, -1);
            pods.count(change.to, 1);
            let of_revision = by_revision.entry(change.revision).or_default();
            *of_revision += pods.present - present;
            if *of_revision == 0 {
                by_revision.remove(&change.revision);
            }
            pods.is_mixed = by_revision.len() > 1;
            let length = end.min(until) - change.time.max(since);
            if pods.ready == pods.present && pods.stopping == 0 && end - change.time >= SETTLED {
                add(&mut unsettled, before.min(pods.present));
                before = pods.present;
            } else if length > Span::ZERO {
                unsettled.push((length, pods));
            }
        }
        add(&mut unsettled, before.min(pods.present));
        Some(sum)
    }
}
