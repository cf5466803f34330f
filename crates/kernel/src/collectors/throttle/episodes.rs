//! Cuts a container's throttled time into episodes. They add up to the counter, however coarse their edges.

use podvitals_abi::THROTTLE_QUIET;

use super::account::PERIOD;
use crate::clock::SECOND;

const FIRST_LENGTH: u64 = 2 * SECOND;
const MAX_LENGTH: u64 = 300 * SECOND;
/// The quiet that closes an episode doubles after this many, up to 32 s, so that a day of brief ones makes few.
const EPISODES_PER_DOUBLING: u32 = 16;
const MAX_DOUBLINGS: u32 = 5;
/// So long without any throttling undoes those doublings.
const CALM: u64 = 600 * SECOND;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Episode {
    pub(super) start: u64,
    pub(super) end: u64,
    pub(super) throttled: u64,
}

pub(super) struct Episodes {
    open: Option<Episode>,
    /// The counter at the last reading, and when that was.
    total: u64,
    read: u64,
    last_end: u64,
    length: u64,
    closed: u32,
}

impl Episodes {
    pub(super) fn new(now: u64, total: u64) -> Self {
        Self { open: None, total, read: now, last_end: now, length: FIRST_LENGTH, closed: 0 }
    }

    pub(super) fn is_open(&self) -> bool {
        self.open.is_some()
    }

    /// The hook saw a throttling end at `time`, and the counter has been read since.
    pub(super) fn begin(&mut self, time: u64, total: u64) {
        // One throttling seldom outlasts a period.
        let start = time.saturating_sub(total.saturating_sub(self.total).min(PERIOD)).max(self.last_end);
        self.open.get_or_insert(Episode { start, end: time.max(start), throttled: 0 });
    }

    /// Takes a reading, with the end of the latest throttling if the hook knows it. Returns an episode that is due.
    pub(super) fn update(&mut self, now: u64, total: u64, latest: Option<u64>) -> Option<Episode> {
        if total > self.total {
            let start = self.read.max(self.last_end);
            let open = self.open.get_or_insert(Episode { start, end: start, throttled: 0 });
            open.end = latest.filter(|latest| *latest > open.start).unwrap_or(now).max(open.end);
            open.throttled += total - self.total;
            self.total = total;
        }
        self.read = self.read.max(now);
        let open = self.open.as_ref()?;
        if open.start >= self.last_end + CALM {
            self.closed = 0;
        }
        let quiet = THROTTLE_QUIET << (self.closed / EPISODES_PER_DOUBLING).min(MAX_DOUBLINGS);
        if now >= open.end + quiet {
            (self.length, self.closed) = (FIRST_LENGTH, self.closed.saturating_add(1));
            self.take()
        } else if open.end >= open.start + self.length {
            self.length = (self.length * 2).min(MAX_LENGTH);
            self.cut()
        } else {
            None
        }
    }

    /// Ends the episode so far, because what follows is another stage.
    pub(super) fn flush(&mut self) -> Option<Episode> {
        (self.length, self.closed) = (FIRST_LENGTH, 0);
        self.cut()
    }

    /// The next episode stays open: the hook speaks up only after a quiet time.
    fn cut(&mut self) -> Option<Episode> {
        let end = self.open.as_ref()?.end;
        let episode = self.take();
        self.open = Some(Episode { start: end, end, throttled: 0 });
        episode
    }

    fn take(&mut self) -> Option<Episode> {
        let episode = self.open.take()?;
        self.last_end = episode.end;
        (episode.throttled > 0).then_some(episode)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Reads once a second a counter that gains half of each second for which `is_throttled` holds.
    fn play(seconds: u64, is_throttled: impl Fn(u64) -> bool) -> Vec<(u64, u64)> {
        let (mut episodes, mut total, mut found) = (Episodes::new(0, 0), 0, Vec::new());
        for second in 1..=seconds {
            total += u64::from(is_throttled(second)) * SECOND / 2;
            found.extend(episodes.update(second * SECOND, total, None));
        }
        found.extend(episodes.flush());
        assert_eq!(found.iter().map(|episode| episode.throttled).sum::<u64>(), total);
        assert!(found.is_sorted_by(|earlier, later| earlier.end <= later.start));
        found.iter().map(|episode| (episode.start / SECOND, episode.end / SECOND)).collect()
    }

    #[test]
    fn steady_throttling_is_cut_at_doubling_lengths() {
        assert_eq!(play(20, |_| true), [(0, 2), (2, 6), (6, 14), (14, 20)]);
        assert!(play(86_400, |_| true).iter().all(|(start, end)| end - start <= 300));
    }

    #[test]
    fn a_quiet_second_closes_an_episode() {
        assert_eq!(play(20, |second| matches!(second, 3 | 10..=12)), [(2, 3), (9, 11), (11, 12)]);
    }

    #[test]
    fn episodes_are_fine_again_after_a_calm() {
        let episodes = play(5000, |second| second < 3000 && second % 3 == 0 || matches!(second, 4000 | 4005));
        assert!(episodes.ends_with(&[(3999, 4000), (4004, 4005)]), "{episodes:?}");
    }

    #[test]
    fn a_day_of_brief_throttling_makes_few_episodes() {
        assert!(play(86_400, |second| second % 3 == 0).len() < 400);
    }
}
