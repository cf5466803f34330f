//! Kubernetes quantities, such as `250m` and `1.5Gi`.

/// The value of a quantity, unless it is malformed or negative.
pub fn parse_quantity(text: &str) -> Option<f64> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let rank =
        |prefix: &str, prefixes: [&str; 6]| (1..).zip(prefixes).find(|(_, known)| *known == prefix).map(|(n, _)| n);
    let unit = match &text[number.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        "u" => 1e-6,
        "n" => 1e-9,
        suffix => match suffix.strip_suffix('i') {
            Some(prefix) => 1024_f64.powi(rank(prefix, ["K", "M", "G", "T", "P", "E"])?),
            None => 1000_f64.powi(rank(suffix, ["k", "M", "G", "T", "P", "E"])?),
        },
    };
    Some(number.parse::<f64>().ok()? * unit).filter(|value| value.is_finite() && *value >= 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_notation() {
        let read = ["2", "250m", "1.5Gi", "129M", "12e6", "1E", "1k"].map(parse_quantity);
        assert_eq!(read, [2.0, 0.25, 1_610_612_736.0, 129e6, 12e6, 1e18, 1e3].map(Some));
        assert_eq!(["", "Mi", "-1", "1MB", "inf", "1e999"].map(parse_quantity), [None; 6]);
    }
}
