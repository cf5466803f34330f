//! What `--since` and `--until` take: a duration, a time on the user's clock, or an RFC 3339 time.

use std::str::FromStr;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};
use podvitals_model::{Span, Time, units};

use super::exit::usage;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    Ago(Span),
    /// The last time that the user's clock showed this.
    Clock(civil::Time),
    /// In the user's time zone.
    Local(civil::DateTime),
    Exact(Time),
}

impl FromStr for Moment {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let wrong = "expected a positive duration such as 10m or 7d, or a time such as 14:05, '2026-12-28 15:00' or \
                     2026-12-28T15:00:00Z";
        if let Ok(time) = text.parse() {
            return Ok(Self::Exact(time));
        }
        // A duration may be written `14:05:00` too, so whatever has a colon is read as a time or not at all.
        if !text.contains([':', '-']) {
            return units::duration(text).map(|ago| Self::Ago(ago.into())).or(Err(wrong));
        }
        let clock = |text: &str| ["%H:%M", "%H:%M:%S"].iter().find_map(|form| civil::Time::strptime(form, text).ok());
        let (date, time) = text.split_once([' ', 'T']).unwrap_or((text, "00:00"));
        let local = || Some(civil::Date::strptime("%Y-%m-%d", date).ok()?.to_datetime(clock(time)?));
        clock(text).map(Self::Clock).or_else(|| local().map(Self::Local)).ok_or(wrong)
    }
}

impl Moment {
    /// The instant that is meant, for someone in `zone` at `now`.
    fn seen_from(self, now: Time, zone: impl FnOnce() -> TimeZone) -> Time {
        let instant = |zone: &TimeZone, local| zone.to_timestamp(local).map_or(Time::MAX, Time::from);
        match self {
            Self::Ago(span) => now - span,
            Self::Exact(time) => time,
            Self::Local(local) => instant(&zone(), local),
            Self::Clock(clock) => {
                let zone = zone();
                let today = zone.to_datetime(Timestamp::from(now)).date();
                let on = |date: civil::Date| instant(&zone, date.to_datetime(clock));
                Some(on(today)).filter(|time| *time <= now).unwrap_or_else(|| on(today.yesterday().unwrap_or(today)))
            }
        }
    }
}

/// `--since` and `--until`.
#[derive(Clone, Copy, Default)]
pub(super) struct Window {
    pub(super) since: Option<Moment>,
    pub(super) until: Option<Moment>,
}

impl Window {
    /// Where it ends, if that is in the past.
    pub(super) fn end(self, present: Time) -> Option<Time> {
        Some(self.until?.seen_from(present, TimeZone::system)).filter(|end| *end < present)
    }

    /// Where it starts. That is counted back from its end, unless both are durations, as in `--since 3h --until 2h`.
    pub(super) fn start(self, present: Time, end: Option<Time>) -> Option<Time> {
        let are_durations = matches!((self.since, self.until), (Some(Moment::Ago(_)), Some(Moment::Ago(_))));
        Some(self.since?.seen_from(end.filter(|_| !are_durations).unwrap_or(present), TimeZone::system))
    }

    /// How far back from the present it reaches, if that was said.
    pub(super) fn reach(self, present: Time) -> Option<Span> {
        let end = self.end(present);
        self.start(present, end).or(end).map(|earliest| present - earliest)
    }

    /// Its end, unless it holds no time.
    pub(super) fn checked_end(self, present: Time) -> Result<Option<Time>> {
        let end = self.end(present);
        match (self.start(present, end), end) {
            (Some(start), Some(end)) if start >= end => Err(usage(format!("--since is {start}, not before --until"))),
            (Some(start), None) if start > present => Err(usage(format!("--since is {start}, later than {present}"))),
            _ => Ok(end),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, now: &str) -> String {
        let berlin = || TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        text.parse::<Moment>().unwrap().seen_from(now.parse().unwrap(), berlin).to_string()
    }

    #[test]
    fn a_time_is_on_the_users_clock_unless_it_has_an_offset() {
        let cases = [
            ("90m", "2026-12-29T10:30:00Z"),
            ("9:05", "2026-12-29T08:05:00Z"),
            ("13:00", "2026-12-29T12:00:00Z"),
            ("14:05", "2026-12-28T13:05:00Z"),
            ("12:05:30", "2026-12-29T11:05:30Z"),
            ("2026-12-28", "2026-12-27T23:00:00Z"),
            ("2026-12-28 15:00", "2026-12-28T14:00:00Z"),
            ("2026-07-01T15:00:10", "2026-07-01T13:00:10Z"),
            ("2026-12-28T15:00:00Z", "2026-12-28T15:00:00Z"),
            ("2026-12-28 15:00-05:00", "2026-12-28T20:00:00Z"),
        ];
        for (text, expected) in cases {
            assert_eq!(read(text, "2026-12-29T12:00:00Z"), expected, "{text}");
        }
        assert_eq!(read("14:05", "2026-10-25T09:00:00Z"), "2026-10-24T12:05:00Z", "the clocks went back that night");
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["", "yesterday", "1405", "25:00", "14:05:00:00", "-1h", "0s", "2026-02-30", "2026-12-28 3pm"] {
            assert!(text.parse::<Moment>().is_err(), "{text:?}");
        }
    }

    #[test]
    fn since_is_counted_back_from_a_time_and_two_durations_from_now() {
        let present: Time = "2026-12-29T12:00:00Z".parse().unwrap();
        let start = |since: &str, until: &str| {
            let window = Window { since: since.parse().ok(), until: until.parse().ok() };
            window.checked_end(present).ok().and_then(|end| window.start(present, end)).map(|time| time.to_string())
        };
        assert_eq!(start("1h", "2026-12-28T15:00:00Z").unwrap(), "2026-12-28T14:00:00Z");
        assert_eq!(start("3h", "2h").unwrap(), "2026-12-29T09:00:00Z");
        assert_eq!(start("1h", "2027-01-01T00:00:00Z").unwrap(), "2026-12-29T11:00:00Z");
        assert_eq!((start("1h", "2h"), start("2027-01-01T00:00:00Z", "")), (None, None));
    }
}
