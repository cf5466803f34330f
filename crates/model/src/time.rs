//! Instants and durations whose arithmetic saturates, because their values come from outside.

use std::borrow::Cow;
use std::fmt;
use std::iter::Sum;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// An instant on the wall clock. RFC 3339 as text.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "jiff::Timestamp", into = "jiff::Timestamp")]
pub struct Time(i64);

impl Time {
    /// Later than any other instant.
    pub const MAX: Self = Self(i64::MAX);

    /// From nanoseconds since 1970.
    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// Nanoseconds since 1970.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }
}

impl From<jiff::Timestamp> for Time {
    fn from(time: jiff::Timestamp) -> Self {
        Self(time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64)
    }
}

impl From<Time> for jiff::Timestamp {
    fn from(time: Time) -> Self {
        Self::from_nanosecond(time.0.into()).unwrap_or_default()
    }
}

impl From<std::time::SystemTime> for Time {
    fn from(time: std::time::SystemTime) -> Self {
        jiff::Timestamp::try_from(time).unwrap_or_default().into()
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse::<jiff::Timestamp>().map(Self::from)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        jiff::Timestamp::from(*self).fmt(f)
    }
}

impl fmt::Debug for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "format": "date-time"})
    }
}

/// A signed length of time. Seconds in JSON.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(from = "f64", into = "f64")]
pub struct Span(i64);

impl Span {
    /// No time at all.
    pub const ZERO: Self = Self(0);

    /// From nanoseconds.
    pub const fn nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    /// From milliseconds.
    pub const fn millis(millis: i64) -> Self {
        Self(millis.saturating_mul(1_000_000))
    }

    /// From whole seconds.
    pub const fn secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(1_000_000_000))
    }

    /// In nanoseconds.
    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// In seconds.
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }

    /// Without its sign.
    pub const fn abs(self) -> Self {
        Self(self.0.saturating_abs())
    }

    /// This span's share of `whole`, or 0 of an empty one.
    pub fn share_of(self, whole: Self) -> f64 {
        if whole.0 > 0 { self.0 as f64 / whole.0 as f64 } else { 0.0 }
    }
}

impl From<f64> for Span {
    fn from(seconds: f64) -> Self {
        Self((seconds * 1e9).round() as i64)
    }
}

impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

impl From<Span> for f64 {
    fn from(span: Span) -> Self {
        span.as_secs()
    }
}

/// Reads `90s`, `1h30m` or `7d`, and so Go's durations too. A day is 24 hours.
impl FromStr for Span {
    type Err = jiff::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let duration = text.parse::<jiff::Span>()?.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?;
        Ok(Self(duration.as_nanos().clamp(i64::MIN.into(), i64::MAX.into()) as i64))
    }
}

/// As a person would say it: `41ms`, `6s`, `30.1s`, `4m12s`, `2h5m`, `3d4h`.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.unsigned_abs();
        let (seconds, tenths) = (nanos / 1_000_000_000, (nanos + 50_000_000) / 100_000_000);
        if self.0 < 0 {
            f.write_str("-")?;
        }
        match seconds {
            0 if nanos > 0 => write!(f, "{}ms", (nanos / 1_000_000).max(1)),
            0..120 if nanos.is_multiple_of(1_000_000_000) => write!(f, "{seconds}s"),
            0..120 => write!(f, "{}.{}s", tenths / 10, tenths % 10),
            120..3600 => write!(f, "{}m{}s", seconds / 60, seconds % 60),
            3600..172_800 => write!(f, "{}h{}m", seconds / 3600, seconds % 3600 / 60),
            _ => write!(f, "{}d{}h", seconds / 86_400, seconds % 86_400 / 3600),
        }
    }
}

macro_rules! saturating {
    ($($left:ident $operator:ident::$method:ident $right:ident = $output:ident by $saturating:ident;)*) => {$(
        impl $operator<$right> for $left {
            type Output = $output;

            fn $method(self, other: $right) -> $output {
                $output(self.0.$saturating(other.0))
            }
        }
    )*};
}

saturating! {
    Time Sub::sub Time = Span by saturating_sub;
    Time Add::add Span = Time by saturating_add;
    Time Sub::sub Span = Time by saturating_sub;
    Span Add::add Span = Span by saturating_add;
    Span Sub::sub Span = Span by saturating_sub;
}

impl Mul<f64> for Span {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self((self.0 as f64 * factor) as i64)
    }
}

impl Sum for Span {
    fn sum<I: Iterator<Item = Self>>(spans: I) -> Self {
        spans.fold(Self::ZERO, Add::add)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_as_a_person_would_say_them() {
        let said = [0.0, 0.041, 6.0, 30.058, 252.0, 7500.0, 273_600.0, -1.5].map(|s| Span::from(s).to_string());
        assert_eq!(said, ["0s", "41ms", "6s", "30.1s", "4m12s", "2h5m", "3d4h", "-1.5s"]);
    }

    #[test]
    fn absurd_values_saturate() {
        assert_eq!(Time::from_nanos(5) + Span::secs(i64::MAX), Time::MAX);
        assert_eq!("9999-01-01T00:00:00Z".parse::<Time>().unwrap(), Time::MAX);
    }
}
