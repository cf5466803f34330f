//! Sizes and counts in words.

use std::fmt;

/// A size as Kubernetes would write it.
pub(crate) struct Bytes(pub u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            bytes if bytes < 1 << 20 => write!(f, "{}Ki", bytes.div_ceil(1 << 10)),
            bytes if bytes.is_multiple_of(1 << 30) || bytes >= 10 << 30 => write!(f, "{}Gi", bytes >> 30),
            bytes => write!(f, "{}Mi", (bytes + (1 << 19)) >> 20),
        }
    }
}

/// `1 time`, `3 times`.
pub(crate) fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (number.try_into().unwrap_or(u64::MAX), noun.ends_with('s')) {
        (1, _) => format!("1 {noun}"),
        (number, true) => format!("{number} {noun}es"),
        (number, false) => format!("{number} {noun}s"),
    }
}
