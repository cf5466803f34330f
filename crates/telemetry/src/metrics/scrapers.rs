//! Who has scraped, and when. One that has seen a new series at 0 need not wait any longer for its value.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, RandomState};
use std::time::Duration;

/// Further ones wait out the whole hold.
const MAX_SCRAPERS: usize = 64;

#[derive(Default)]
pub(super) struct Scrapers {
    /// By the hash of what tells them apart.
    latest: HashMap<u64, Duration>,
    hasher: RandomState,
}

impl Scrapers {
    /// Notes a scrape, and returns when the same scraper's last was.
    ///
    /// One is forgotten only when all that it saw at 0 is past `longest_hold`, or it would see a counter fall.
    pub(super) fn note(&mut self, scraper: impl Hash, now: Duration, longest_hold: Duration) -> Option<Duration> {
        let key = self.hasher.hash_one(scraper);
        self.latest.retain(|_, latest| now <= *latest + longest_hold);
        let has_room = self.latest.len() < MAX_SCRAPERS || self.latest.contains_key(&key);
        has_room.then(|| self.latest.insert(key, now)).flatten()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_does_not_push_out_a_known_scraper() {
        let (mut scrapers, seconds) = (Scrapers::default(), Duration::from_secs);
        for second in [1, 2] {
            let known = (0..1000).filter_map(|n| scrapers.note(n, seconds(second), seconds(90))).count();
            assert_eq!(known, if second == 1 { 0 } else { MAX_SCRAPERS });
        }
        assert_eq!(
            [100, 101].map(|second| scrapers.note(999, seconds(second), seconds(90))),
            [None, Some(seconds(100))]
        );
    }
}
