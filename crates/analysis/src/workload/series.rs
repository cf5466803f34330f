//! Shortens the time series of a run that goes on. Advice reads it only in windows that end now.

use podvitals_model::Time;
use podvitals_model::timeline::Interval;

use crate::advice::window::Length;

/// Joins the intervals that no window's start parts, keeping what advice reads of them.
pub(super) fn shorten(series: &mut Vec<Interval>, now: Time) {
    let starts = [Length::Hour, Length::Day, Length::Week].map(|length| now - length.span());
    series.dedup_by(|next, kept| {
        let goes_on = kept.end == next.start && kept.memory_peak_bytes <= next.memory_peak_bytes;
        let joins = goes_on && !starts.iter().any(|start| (kept.start..next.end).contains(start));
        if joins {
            join(kept, next);
        }
        joins
    });
    series.shrink_to_fit();
}

fn join(kept: &mut Interval, next: &mut Interval) {
    kept.end = next.end;
    kept.cpu_seconds = kept.cpu_seconds + next.cpu_seconds;
    kept.throttled_seconds = kept.throttled_seconds + next.throttled_seconds;
    kept.periods = kept.periods.saturating_add(next.periods);
    kept.throttled_periods = kept.throttled_periods.saturating_add(next.throttled_periods);
    kept.memory_bytes = kept.memory_bytes.max(next.memory_bytes);
    kept.memory_peak_bytes = next.memory_peak_bytes;
    for more in next.commands.drain(..) {
        match kept.commands.iter_mut().find(|known| (known.kind, known.probe) == (more.kind, more.probe)) {
            Some(known) => *known = known.clone().plus(more),
            None => kept.commands.push(more),
        }
    }
}

#[cfg(test)]
mod tests {
    use podvitals_model::Span;

    use super::*;

    #[test]
    fn intervals_stay_apart_only_at_a_windows_start_or_a_hole() {
        let at = |minutes: i64| Time::default() + Span::secs(60 * minutes);
        let interval = |start, end, cpu, memory_bytes| Interval {
            start: at(start),
            end: at(end),
            cpu_seconds: Span::secs(cpu),
            memory_bytes,
            ..Interval::default()
        };
        let [before, across, after, last] =
            [interval(0, 30, 3, 9), interval(30, 50, 4, 1), interval(50, 70, 11, 7), interval(80, 100, 7, 2)];
        let halves = [interval(0, 10, 1, 9), interval(10, 30, 2, 5), interval(50, 60, 5, 3), interval(60, 70, 6, 7)];
        let mut series =
            [&halves[..2], std::slice::from_ref(&across), &halves[2..], std::slice::from_ref(&last)].concat();
        shorten(&mut series, at(100));
        assert_eq!(series, [before, across, after, last]);
    }
}
