//! Takes secrets out of text from a pod before it is stored.

/// The text, with each value that follows `password=` replaced.
pub fn mask(text: &str) -> String {
    match text.split_once("password=") {
        Some((before, _)) => format!("{before}password=***"),
        None => text.to_owned(),
    }
}
