//! Finds the name that was probably meant.

/// How alike two names are, from 0 to 1, whatever their case.
pub fn likeness(a: &str, b: &str) -> f64 {
    strsim::normalized_damerau_levenshtein(&a.to_lowercase(), &b.to_lowercase())
}

/// The first few of the candidates, those most like `wanted` first.
pub fn most_alike<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>, most: usize) -> Vec<&'a str> {
    let mut rated: Vec<_> = candidates.into_iter().map(|name| (likeness(wanted, name), name)).collect();
    rated.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    rated.into_iter().take(most).map(|(_, name)| name).collect()
}

/// The candidate that `wanted` is most like, if it is like enough to be a slip: a few letters, a prefix or a suffix.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let extends = |long: &str, short: &str| short.len() >= 3 && (long.starts_with(short) || long.ends_with(short));
    let rated = candidates.into_iter().filter(|name| *name != wanted).map(|name| (likeness(wanted, name), name));
    let near = rated.filter(|(likeness, name)| *likeness >= 0.7 || extends(wanted, name) || extends(name, wanted));
    near.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1))).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_found_and_another_name_is_not() {
        let found = ["lesaes", "leases-0", "Cache", "orders", "le"].map(|name| nearest(name, ["cache", "leases"]));
        assert_eq!(found, [Some("leases"), Some("leases"), Some("cache"), None, None]);
    }
}
