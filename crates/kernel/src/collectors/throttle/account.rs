//! How much a container was throttled, by its own quota and its pod's together.
//!
//! The kernel counts at the cgroup whose quota ran out. Kubelet gives a pod the sum of its containers' quotas, so the
//! two often run out together, and the container's own count can miss most of the wait. The two counts can also hold
//! the same wait, so they are never added.

use crate::cgroup::Cpu;
use crate::clock::MILLISECOND;

/// Kubelet's quota period.
pub(super) const PERIOD: u64 = 100 * MILLISECOND;
/// A container that bore one part in this many of its pod's wait was held back in each period that the pod was.
const MAIN_PART: u64 = 4;

/// How far the counters have risen between two readings.
#[derive(Clone, Copy, Default)]
pub(super) struct Rise {
    pub(super) own: Cpu,
    pub(super) pod: Cpu,
    /// The container's wait at any quota, where the kernel keeps that.
    pub(super) held_back: Option<u64>,
}

#[derive(Default)]
pub(super) struct Account {
    periods: Greater,
    throttled_periods: Greater,
    throttled: Greater,
}

/// The sum of the greater of two counts of much the same thing.
#[derive(Default)]
struct Greater {
    sum: u64,
    /// How much of the sum each has yet to count. They tick at different instants.
    behind: [u64; 2],
}

impl Account {
    pub(super) fn book(&mut self, Rise { own, pod, held_back }: Rise, has_own_quota: bool) {
        // Without the kernel's word, those that used the pod's quota are those that waited for more.
        let by_use = || u128::from(pod.throttled) * u128::from(own.used.min(pod.used)) / u128::from(pod.used.max(1));
        let waited = held_back.unwrap_or_else(|| by_use() as u64);
        let is_main = waited > 0 && waited >= pod.throttled / MAIN_PART;
        let throttled_periods =
            if is_main { pod.throttled_periods } else { pod.throttled_periods.min(waited / PERIOD) };
        let ran_in_all = is_main || !has_own_quota && own.used > 0;
        self.throttled.add([own.throttled, waited], PERIOD);
        self.throttled_periods.add([own.throttled_periods, throttled_periods], 1);
        self.periods.add([own.periods, if ran_in_all { pod.periods } else { throttled_periods }], 1);
    }

    pub(super) fn periods(&self) -> u64 {
        self.periods.sum.max(self.throttled_periods.sum)
    }

    pub(super) fn throttled_periods(&self) -> u64 {
        self.throttled_periods.sum
    }

    pub(super) fn throttled(&self) -> u64 {
        self.throttled.sum
    }
}

impl Greater {
    /// One count is taken to lag the other by `lag` at most. What it lacks beyond that was never its to count.
    fn add(&mut self, rises: [u64; 2], lag: u64) {
        let new = rises[0].saturating_sub(self.behind[0]).max(rises[1].saturating_sub(self.behind[1]));
        self.sum = self.sum.saturating_add(new);
        self.behind = [0, 1].map(|index| (self.behind[index].saturating_add(new) - rises[index]).min(lag));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cpu(used: u64, periods: u64, throttled_periods: u64, throttled: u64) -> Cpu {
        Cpu { used: used * MILLISECOND, periods, throttled_periods, throttled: throttled * MILLISECOND }
    }

    /// The periods, the throttled ones and the milliseconds.
    fn book(rises: &[(Cpu, Cpu, Option<u64>)]) -> (u64, u64, u64) {
        let mut account = Account::default();
        for &(own, pod, held_back) in rises {
            account.book(Rise { own, pod, held_back: held_back.map(|held| held * MILLISECOND) }, own.periods > 0);
        }
        (account.periods(), account.throttled_periods(), account.throttled() / MILLISECOND)
    }

    #[test]
    fn the_pods_equal_quota_makes_up_what_the_containers_count_misses() {
        let (own, pod) = (cpu(100, 10, 7, 90), cpu(100, 10, 10, 810));
        assert_eq!(book(&[(own, pod, Some(900)); 20]), (200, 200, 18_000));
        assert_eq!(book(&[(own, pod, None); 20]), (200, 200, 16_200));
    }

    #[test]
    fn a_wait_that_both_count_is_booked_once_whichever_is_first() {
        let (counted, not_yet) = (cpu(10, 1, 1, 90), cpu(10, 0, 0, 0));
        assert_eq!(book(&[(counted, not_yet, None), (not_yet, counted, None)]), (1, 1, 90));
        assert_eq!(book(&[(counted, counted, None); 3]), (3, 3, 270));
    }

    #[test]
    fn a_day_at_its_own_limit_does_not_hide_the_pods() {
        let own_limit = (cpu(1000, 100, 100, 9000), cpu(1000, 100, 0, 0), None);
        let pods_limit = (cpu(1000, 100, 0, 0), cpu(1000, 100, 100, 5000), None);
        assert_eq!(book(&[own_limit, pods_limit]), (200, 199, 13_900));
    }

    #[test]
    fn a_sidecar_is_booked_only_its_own_wait() {
        let pod = cpu(2000, 100, 100, 8000);
        for held_back in [Some(0), None] {
            assert_eq!(book(&[(cpu(0, 0, 0, 0), pod, held_back)]), (0, 0, 0));
        }
        assert_eq!(book(&[(cpu(2, 3, 0, 0), pod, None)]), (3, 0, 8));
        assert_eq!(book(&[(cpu(2, 0, 0, 0), pod, Some(250))]), (100, 2, 250));
    }
}
