//! Takes secrets out of text from a pod before it is stored. Each rule reads the text a fixed number of times.

mod keyed;
mod pem;
mod runs;
#[cfg(test)]
mod tests;
mod tokens;
mod urls;

const MASK: &str = "***";

/// The text with `***` for each credential in it, on as many lines. Mask before cutting, or a cut may hide the key
/// and leave the value.
pub fn mask(text: &str) -> String {
    let mut is_secret = vec![false; text.len()];
    pem::mark(text, &mut is_secret);
    let mut start = 0;
    for line in text.split('\n') {
        for mark in [urls::mark, keyed::mark, tokens::mark] {
            mark(line, &mut is_secret[start..start + line.len()]);
        }
        start += line.len() + 1;
    }
    let (mut masked, mut was_secret) = (String::with_capacity(text.len()), false);
    for (at, character) in text.char_indices() {
        let is_secret = is_secret[at] && character != '\n';
        match (is_secret, was_secret) {
            (false, _) => masked.push(character),
            (true, false) => masked.push_str(MASK),
            (true, true) => {}
        }
        was_secret = is_secret;
    }
    masked
}
