//! How many of a workload's pods were ready, over time.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use podvitals_model::figures::{Figures, State};
use podvitals_model::workload_timeline::ReadyCount;
use podvitals_model::{Span, Time, Timeline};

/// A report's counts are thinned once there are more than this.
const MOST_COUNTS: usize = 600;
/// A pod that was first seen this long after it became ready was not watched from its start.
const SEEN_LATE: Span = Span::secs(10);

/// By how many the count rose or fell at each time.
#[derive(Default)]
pub(super) struct Changes(BTreeMap<Time, i64>);

impl Changes {
    pub(super) fn add(&mut self, pod: &Figures) {
        for (state, start, end) in pod.states() {
            if matches!(state, State::Ready) || matches!(state, State::Down(share) if share < State::WHOLE / 2) {
                *self.0.entry(start).or_default() += 1;
                *self.0.entry(end).or_default() -= 1;
            }
        }
    }

    /// The count at `start`, and after each change until `end`.
    pub(super) fn counts(mut self, start: Time, end: Time) -> Vec<ReadyCount> {
        self.0.entry(start).or_default();
        let counts = self.0.range(..=end).scan(0, |ready, (&time, change)| {
            *ready += change;
            Some(ReadyCount { time, ready: u32::try_from(*ready).unwrap_or(0) })
        });
        let mut counts: Vec<_> = counts.filter(|count| count.time >= start).collect();
        counts.dedup_by_key(|count| count.ready);
        counts
    }
}

/// The counts of a report. They begin once every pod was watched: before that, one may have been ready unseen.
pub(super) fn counts(pods: &[Timeline], now: Time) -> Vec<ReadyCount> {
    let (mut changes, mut first, mut last_found) = (Changes::default(), Time::MAX, Time::default());
    for timeline in pods {
        let (figures, pod) = (Figures::of(timeline, false), &timeline.pod);
        changes.add(&figures);
        first = first.min(figures.origin());
        if pod.ready.zip(pod.first_seen).is_some_and(|(ready, seen)| seen - ready > SEEN_LATE) {
            last_found = last_found.max(figures.origin());
        }
    }
    let counts = changes.counts(first.max(last_found), now);
    if counts.len() > MOST_COUNTS { thinned(&counts, now) } else { counts }
}

/// Cuts time into stretches that are each a tenth as long as they are old. Of each it keeps the first count, the lowest,
/// the highest, the one that lasted longest and the last, so no dip is lost and none is drawn out beyond its stretch.
fn thinned(counts: &[ReadyCount], now: Time) -> Vec<ReadyCount> {
    let stretch = |count: &ReadyCount| ((now - count.time).as_secs().ln_1p() * 10.0) as u32;
    let ends = counts.iter().skip(1).map(|next| next.time).chain([now]);
    let lasting: Vec<_> = counts.iter().zip(ends).map(|(count, end)| (count, end - count.time)).collect();
    let mut kept = Vec::new();
    for part in lasting.chunk_by(|a, b| stretch(a.0) == stretch(b.0)) {
        let telling = [
            part.first(),
            part.iter().min_by_key(|(count, _)| count.ready),
            part.iter().min_by_key(|(count, _)| Reverse(count.ready)),
            part.iter().max_by_key(|(_, length)| *length),
            part.last(),
        ];
        kept.extend(telling.into_iter().flatten().map(|(count, _)| **count));
    }
    kept.sort_by_key(|count| count.time);
    kept.dedup_by_key(|count| count.ready);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_a_brief_dip_brief_and_the_present_exact() {
        let at = |second: i64| Time::default() + Span::secs(second);
        let count = |second, ready| ReadyCount { time: at(second), ready };
        let mut counts: Vec<_> = (0..60_000).map(|step| count(10 * step, 50 + step as u32 % 2)).collect();
        (counts[300].ready, counts[59_999].ready) = (0, 49);
        counts.drain(302..900);
        let kept = thinned(&counts, at(600_000));
        let dip = kept.iter().position(|count| count.ready == 0).unwrap();
        assert_eq!(kept[dip..dip + 2], [count(3000, 0), count(3010, 51)]);
        assert_eq!((kept.first(), kept.last()), (counts.first(), counts.last()));
        assert!(kept.len() <= MOST_COUNTS, "{}", kept.len());
    }
}
