//! From the kernel's time since boot to the wall clock.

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

/// Remembers each step of the wall clock, so that an instant converts the same however often it is asked about.
pub(crate) struct Clock {
    /// When each began, and the wall time of boot during it. Never empty.
    eras: Vec<(u64, i64)>,
    /// The latest step, until it is taken.
    step: Option<Gap>,
    /// When the two clocks were last compared.
    compared: u64,
}

impl Clock {
    pub(crate) fn new() -> Self {
        let (_, booted) = (0..16).map(|_| measure()).min().unwrap_or_default();
        // Rounded, so that the agent's next run gives a process the same start.
        Self { eras: vec![(0, booted - booted.rem_euclid(MILLISECOND as i64))], step: None, compared: boot_time() }
    }

    /// The time since boot. Notices a step of the wall clock.
    pub(crate) fn now(&mut self) -> u64 {
        let (uncertainty, booted) = measure();
        let now = boot_time();
        if uncertainty < LEAST_STEP / 2 {
            self.adjust(now, booted);
        }
        now
    }

    pub(crate) fn wall(&self, since_boot: u64) -> Time {
        let era = self.eras.iter().rfind(|(began, _)| *began <= since_boot);
        Time::from_nanos(era.map_or(0, |(_, booted)| *booted)) + span(since_boot)
    }

    /// The time that the clock has skipped or gone back over, if it has since the last call.
    pub(crate) fn take_step(&mut self) -> Option<Gap> {
        self.step.take()
    }

    fn adjust(&mut self, now: u64, booted: i64) {
        let unnoticed = now.saturating_sub(std::mem::replace(&mut self.compared, now));
        if self.eras.last().is_some_and(|(_, known)| known.abs_diff(booted) >= LEAST_STEP) {
            if self.eras.len() == MAX_ERAS {
                self.eras.remove(1);
            }
            let before = self.wall(now);
            self.eras.push((now, booted));
            let (start, end) = (before.min(self.wall(now)), before.max(self.wall(now)));
            if end - start >= LEAST_GAP {
                // Others have used the new clock for a while, and kubelet cuts its times to the second. Only a longer
                // step than that puts all of those times after `start`. A step that replaces another tells only a part.
                let forward = self.wall(now) - before > span(unnoticed + SECOND) && self.step.is_none();
                self.step = Some(Gap { forward, ..Gap::new(start, Some(end), GapReason::ClockStepped) });
            }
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

    #[test]
    fn a_step_moves_only_what_comes_after_it() {
        let mut clock = Clock { eras: vec![(0, 1_000 * SECOND as i64)], step: None, compared: 0 };
        clock.adjust(5 * SECOND, (1_000 * SECOND + MILLISECOND) as i64);
        clock.adjust(10 * SECOND, 400 * SECOND as i64);
        clock.adjust(20 * SECOND, 2_000 * SECOND as i64);
        let walls = [7, 12, 25].map(|seconds| clock.wall(seconds * SECOND).as_nanos());
        assert_eq!(walls, [1_007, 412, 2_025].map(|seconds| seconds * SECOND as i64));
    }

    #[test]
    fn a_step_is_called_forward_only_if_the_times_around_it_can_be_told_apart() {
        let is_forward = |steps: &[(u64, i64)]| {
            let mut clock = Clock { eras: vec![(0, 0)], step: None, compared: 0 };
            clock.adjust(100 * SECOND, 0);
            steps.iter().for_each(|(at, booted)| clock.adjust(at * SECOND, booted * SECOND as i64));
            clock.take_step().unwrap().forward
        };
        assert!(is_forward(&[(101, 3)]) && is_forward(&[(130, 90)]));
        assert!(!is_forward(&[(101, -90)]), "back");
        assert!(!is_forward(&[(101, 2)]) && !is_forward(&[(130, 20)]), "noticed too late for its size");
        assert!(!is_forward(&[(101, -90), (102, 0)]), "it hides another");
    }
}
