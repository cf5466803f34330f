//! Durations and sizes as flags take them.

use std::time::Duration;

use crate::Span;

/// Reads `500ms`, `30s`, `1h30m` or `7d`.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<Span>().ok().filter(|span| *span > Span::ZERO && *span < Span::secs(100 * 365 * 86_400));
    let duration = span.map(|span| Duration::from_nanos(span.as_nanos().unsigned_abs()));
    duration.ok_or("expected a positive duration of under 100 years, such as 30s, 24h or 7d")
}

/// Reads a size as Kubernetes writes it. `256m` is a fraction of a byte there, hence the lower bound.
pub fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = crate::parse_quantity(text).map(|bytes| bytes as u64);
    bytes.filter(|bytes| *bytes >= 1 << 20).ok_or("expected a size of 1Mi or more, such as 256Mi or 8Gi")
}

/// Writes a size as a manifest has it, and exact.
pub fn quantity(bytes: u64) -> String {
    let unit = [(30, "Gi"), (20, "Mi"), (10, "Ki")].into_iter().find(|(shift, _)| bytes.trailing_zeros() >= *shift);
    unit.map_or(bytes.to_string(), |(shift, unit)| format!("{}{unit}", bytes >> shift))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_sensible_values_are_read() {
        assert_eq!(["30s", "1h30m", "7d"].map(|text| duration(text).unwrap().as_secs()), [30, 5400, 604_800]);
        assert!(["", "30", "0s", "-1h", "1y", "99999d"].iter().all(|text| duration(text).is_err()));
        assert_eq!(size("256Mi"), Ok(256 << 20));
        assert!(["256", "256m", "256MB", "-1Gi"].iter().all(|text| size(text).is_err()));
    }
}
