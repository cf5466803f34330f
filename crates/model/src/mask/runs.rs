//! Splitting text by kind of character.

/// Each longest run of characters that belong, with its offset.
pub(super) fn runs(text: &str, belongs: impl Fn(char) -> bool) -> impl Iterator<Item = (usize, &str)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].find(&belongs)?;
        let run = leading(&text[start..], &belongs);
        end = start + run.len();
        Some((start, run))
    })
}

/// The characters at the start that belong.
pub(super) fn leading(text: &str, belongs: impl Fn(char) -> bool) -> &str {
    &text[..text.find(|c| !belongs(c)).unwrap_or(text.len())]
}

/// In either alphabet of base64, without the padding.
pub(super) fn is_base64(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '+' | '/' | '-' | '_')
}

pub(super) fn is_port(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}
