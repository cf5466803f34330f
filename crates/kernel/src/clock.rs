//! From the kernel's time since boot to the wall clock.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Span, Time};

use crate::system::boot_time;

pub(crate) const MILLISECOND: u64 = 1_000_000;
pub(crate) const SECOND: u64 = 1000 * MILLISECOND;

/// Slewing moves both clocks alike, so any change in their distance is a step. Less than this is taken for noise.
const LEAST_STEP: u64 = 20 * MILLISECOND;
/// A smaller step changes no verdict.
const LEAST_GAP: Span = Span::secs(1);
const MAX_ERAS: usize = 256;

/// The wall clock as it would read if it had never been stepped back by a second or more. Clones share it.
#[derive(Clone)]
pub struct Clock(Arc<Mutex<Steps>>);

/// Remembers each step of the wall clock, so that an instant converts the same however often it is asked about.
#[derive(Default)]
struct Steps {
    /// When each began, and the wall time of boot during it. Never empty.
    eras: Vec<(u64, i64)>,
    /// How far the wall clock has been stepped back in all.
    behind: Span,
    /// The latest step forward, and the steps back as one, until they are taken.
    forward: Option<Gap>,
    back: Option<Gap>,
    /// When the two clocks were last compared.
    compared: u64,
}

impl Clock {
    pub(crate) fn new() -> Self {
        let (_, booted) = (0..16).map(|_| measure()).min().unwrap_or_default();
        // Rounded, so that the agent's next run gives a process the same start.
        let eras = vec![(0, booted - booted.rem_euclid(MILLISECOND as i64))];
        Self(Arc::new(Mutex::new(Steps { eras, compared: boot_time(), ..Steps::default() })))
    }

    /// The time since boot. Notices a step of the wall clock.
    pub(crate) fn now(&self) -> u64 {
        let mut steps = self.steps();
        let (uncertainty, booted) = measure();
        let now = boot_time();
        if uncertainty < LEAST_STEP / 2 {
            steps.adjust(now, booted);
        }
        now
    }

    pub(crate) fn wall(&self, since_boot: u64) -> Time {
        self.steps().wall(since_boot)
    }

    /// The time that the clock has skipped, if it has since the last call.
    pub(crate) fn take_step(&self) -> Option<Gap> {
        self.steps().forward.take()
    }

    /// The readings that the wall clock has gone back over, if it has since the last call.
    pub fn take_step_back(&self) -> Option<Gap> {
        self.now();
        self.steps().back.take()
    }

    fn steps(&self) -> MutexGuard<'_, Steps> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Steps {
    fn wall(&self, since_boot: u64) -> Time {
        let era = self.eras.iter().rfind(|(began, _)| *began <= since_boot);
        Time::from_nanos(era.map_or(0, |(_, booted)| *booted)) + span(since_boot)
    }

    fn adjust(&mut self, now: u64, booted: i64) {
        let compared = std::mem::replace(&mut self.compared, now);
        let (before, booted) = (self.wall(now), Time::from_nanos(booted) + self.behind);
        let by = booted + span(now) - before;
        if by.abs() < span(LEAST_STEP) {
            return;
        }
        if by < Span::ZERO && by.abs() >= LEAST_GAP {
            let last = self.wall(compared) - self.behind;
            let step =
                self.back.get_or_insert(Gap { back: true, ..Gap::new(last, Some(last), GapReason::ClockStepped) });
            (step.start, self.behind) = (step.start + by, self.behind - by);
            return;
        }
        if self.eras.len() == MAX_ERAS {
            self.eras.remove(1);
        }
        self.eras.push((now, booted.as_nanos()));
        if by >= LEAST_GAP {
            // Others have used the new clock for a while, and kubelet cuts its times to the second. Only a longer
            // step than that puts all of those times after its start. A step that replaces another tells only a part.
            let forward = by > span(now.saturating_sub(compared) + SECOND) && self.forward.is_none();
            self.forward = Some(Gap { forward, ..Gap::new(before, Some(before + by), GapReason::ClockStepped) });
        }
    }
}

pub(crate) fn span(nanos: u64) -> Span {
    Span::nanos(nanos.try_into().unwrap_or(i64::MAX))
}

/// How far off the measurement may be, and the wall time of boot.
fn measure() -> (u64, i64) {
    let (before, wall, after) = (boot_time(), Time::from(SystemTime::now()), boot_time());
    (after - before, (wall - span(before.midpoint(after))).as_nanos())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A clock that booted in 1970, after comparisons that found these wall times of boot. All are in seconds.
    fn after(comparisons: &[(u64, i64)]) -> Steps {
        let mut steps = Steps { eras: vec![(0, 0)], ..Steps::default() };
        comparisons.iter().for_each(|(at, booted)| steps.adjust(at * SECOND, booted * SECOND as i64));
        steps
    }

    fn at(seconds: i64) -> Time {
        Time::default() + Span::secs(seconds)
    }

    #[test]
    fn a_step_forward_moves_only_what_comes_after_it_and_a_step_back_nothing() {
        let mut steps = after(&[(5, 1_000), (10, 400), (20, 2_000)]);
        steps.adjust(22 * SECOND, (2_000 * SECOND + MILLISECOND) as i64);
        assert_eq!([3, 7, 12, 25].map(|seconds| steps.wall(seconds * SECOND)), [3, 1_007, 1_012, 2_625].map(at));
    }

    #[test]
    fn steps_back_are_told_as_one_from_the_last_reading_before_them() {
        let mut steps = after(&[(100, 0), (101, -30), (102, -50), (110, -50)]);
        let mut readings = || steps.back.take().map(|step| (step.start, step.end, step.back));
        assert_eq!([readings(), readings()], [Some((at(50), Some(at(100)), true)), None]);
        steps.adjust(111 * SECOND, -55 * SECOND as i64);
        assert_eq!(steps.back.map(|step| (step.start, step.end)), Some((at(55), Some(at(60)))));
        assert_eq!(steps.forward, None);
    }

    #[test]
    fn a_step_is_called_forward_only_if_the_times_around_it_can_be_told_apart() {
        let is_forward = |steps: &[(u64, i64)]| after(&[&[(100, 0)], steps].concat()).forward.unwrap().forward;
        assert!(is_forward(&[(101, 3)]) && is_forward(&[(130, 90)]) && is_forward(&[(101, -90), (102, 0)]));
        assert!(!is_forward(&[(101, 2)]) && !is_forward(&[(130, 20)]), "noticed too late for its size");
        assert!(!is_forward(&[(101, 90), (102, 180)]), "it hides another");
    }
}
