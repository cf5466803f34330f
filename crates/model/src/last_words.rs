//! Makes what a container wrote safe to keep: plain text, masked and bounded.

use crate::observation::{LastWords, WordsSource};
use crate::{Time, mask};

/// So that one long line does not push out all the others.
const LINE_BYTES: usize = 1024;

impl LastWords {
    /// The most lines that are kept.
    pub const MAX_LINES: usize = 20;
    /// The most bytes that they have together.
    pub const MAX_BYTES: usize = 4096;

    /// The end of `text`. All of it is masked first, so no cut parts a secret from what gives it away.
    pub fn new(source: WordsSource, text: &str, written: Option<Time>) -> Self {
        let masked = mask(&printable(text));
        let mut room = Self::MAX_BYTES;
        let fits = |line: &String| room.checked_sub(line.len()).inspect(|left| room = *left).is_some();
        let newest_first = masked.trim_end().lines().rev().take(Self::MAX_LINES);
        let mut lines: Vec<_> = newest_first.map(|line| shortened(line.trim_end())).take_while(fits).collect();
        lines.reverse();
        Self { source, lines, written }
    }

    /// Whether it keeps to both bounds.
    pub fn is_bounded(&self) -> bool {
        self.lines.len() <= Self::MAX_LINES && self.lines.iter().map(String::len).sum::<usize>() <= Self::MAX_BYTES
    }
}

/// Without escape sequences, control characters and those that reorder text. A tab becomes spaces.
fn printable(text: &str) -> String {
    let (mut plain, mut characters) = (String::with_capacity(text.len()), text.chars().peekable());
    while let Some(character) = characters.next() {
        match character {
            '\n' => plain.push('\n'),
            '\t' if plain.is_empty() || plain.ends_with(['\n', ' ']) => plain.push_str("    "),
            '\t' | '\r' => plain.push(' '),
            '\x1b' if characters.next_if(|c| "]PX^_".contains(*c)).is_some() => {
                while characters.next_if(|c| !c.is_control()).is_some() {}
            }
            '\x1b' => {
                let last_parameter = if characters.next_if_eq(&'[').is_some() { '?' } else { '/' };
                while characters.next_if(|c| (' '..=last_parameter).contains(c)).is_some() {}
                characters.next_if(char::is_ascii_graphic);
            }
            '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            control if control.is_control() => {}
            other => plain.push(other),
        }
    }
    plain
}

/// Both ends stay, since an error's innermost cause comes last.
fn shortened(line: &str) -> String {
    if line.len() <= LINE_BYTES {
        return line.to_owned();
    }
    let half = (LINE_BYTES - '…'.len_utf8()) / 2;
    format!("{}…{}", &line[..line.floor_char_boundary(half)], &line[line.ceil_char_boundary(line.len() - half)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(text: &str) -> Vec<String> {
        LastWords::new(WordsSource::Log, text, None).lines
    }

    #[test]
    fn only_text_and_its_indentation_stay() {
        let written = "\x1b[1;31mpanic\x1b[0m\x07\r\n\tat\tmain\u{202e}\n\x1b]0;title\x1b\\pass\x1b[0mword=a\n\n";
        assert_eq!(lines(written), ["panic", "    at main", "password=***"]);
    }

    #[test]
    fn the_end_is_kept_within_both_bounds() {
        let numbers = |width: usize| (0..99).map(|n| format!("{n:width$}\n")).collect::<String>();
        assert_eq!(lines(&numbers(2)), (79..99).map(|n| n.to_string()).collect::<Vec<_>>());
        assert_eq!(lines(&numbers(1000)).iter().map(|line| line.trim()).collect::<Vec<_>>(), ["95", "96", "97", "98"]);
    }

    #[test]
    fn a_cut_exposes_no_part_of_a_secret() {
        let [line] = &lines(&format!("{} password=\"{}\" refused", "€".repeat(999), "x ".repeat(999)))[..] else {
            panic!()
        };
        assert!(line.len() <= LINE_BYTES && line.ends_with("€ password=\"***\" refused"), "{line}");
    }
}
