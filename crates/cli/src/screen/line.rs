//! A line of styled text. All text enters through [`Line::add`], which is why none from a pod can drive the terminal.

use std::fmt::{Display, Write};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

#[derive(Clone, Debug, Default)]
pub(crate) struct Line(Vec<(Style, String)>);

/// Whether a terminal would obey the character, or let it reorder or hide the text around it.
pub(super) fn is_command(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(character, '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

impl Line {
    pub(crate) fn of(style: Style, text: impl Display) -> Self {
        Self::default().add(style, text)
    }

    pub(crate) fn plain(text: impl Display) -> Self {
        Self::of(Style::new(), text)
    }

    /// Appends text, with anything that is not text spelled out, as in `\u{1b}`.
    pub(crate) fn add(mut self, style: Style, text: impl Display) -> Self {
        let mut safe = String::new();
        for character in text.to_string().chars() {
            match character {
                '\t' | '\n' => safe.push(' '),
                _ if is_command(character) => safe.extend(character.escape_default()),
                _ => safe.push(character),
            }
        }
        self.0.push((style, safe));
        self
    }

    pub(crate) fn text(self, text: impl Display) -> Self {
        self.add(Style::new(), text)
    }

    pub(crate) fn join(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|(_, text)| text.width()).sum()
    }

    /// Fills it with spaces up to `width`.
    pub(crate) fn pad(self, width: usize) -> Self {
        let missing = width.saturating_sub(self.width());
        self.text(" ".repeat(missing))
    }

    /// Cuts it to `width`, with an ellipsis.
    pub(crate) fn cut(self, width: usize) -> Self {
        if self.width() <= width {
            return self;
        }
        let mut used = 1;
        let fits = |(_, character): &(Style, char)| {
            used += character.width().unwrap_or(0);
            used <= width
        };
        self.characters().take_while(fits).collect::<Self>().text("…")
    }

    /// Breaks it between words into lines of at most `width`. A longer word stays whole, so that it can be copied.
    pub(super) fn wrap(&self, width: usize) -> Vec<Self> {
        let characters: Vec<_> = self.characters().collect();
        let (mut lines, mut line, mut used) = (Vec::new(), Vec::new(), 0);
        for word in characters.split_inclusive(|(_, character)| *character == ' ') {
            let length: usize = word.iter().filter(|(_, c)| *c != ' ').filter_map(|(_, c)| c.width()).sum();
            if used > 0 && length > 0 && used + length > width {
                lines.push(line.drain(..).collect());
                used = 0;
            }
            line.extend_from_slice(word);
            used += length + 1;
        }
        lines.push(line.into_iter().collect());
        lines
    }

    pub(super) fn render(&self, color: bool, output: &mut String) {
        let end = self.0.iter().rposition(|(_, text)| !text.trim_end().is_empty()).map_or(0, |last| last + 1);
        for (index, (style, text)) in self.0[..end].iter().enumerate() {
            let text = if index + 1 == end { text.trim_end() } else { text };
            let style = if color && !text.is_empty() { *style } else { Style::new() };
            _ = write!(output, "{style}{text}{style:#}");
        }
        output.push('\n');
    }

    pub(super) fn characters(&self) -> impl Iterator<Item = (Style, char)> {
        self.0.iter().flat_map(|(style, text)| text.chars().map(|character| (*style, character)))
    }
}

impl FromIterator<(Style, char)> for Line {
    fn from_iter<I: IntoIterator<Item = (Style, char)>>(characters: I) -> Self {
        let characters: Vec<_> = characters.into_iter().collect();
        let runs = characters.chunk_by(|a, b| a.0 == b.0);
        runs.fold(Self::default(), |line, run| line.add(run[0].0, run.iter().map(|(_, c)| c).collect::<String>()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rendered(lines: &[Line]) -> String {
        let mut output = String::new();
        lines.iter().for_each(|line| line.render(false, &mut output));
        output
    }

    #[test]
    fn escapes_and_reordering_marks_are_spelled_out() {
        let line = Line::plain("a\u{1b}[2J\u{9b}b\r\u{202e}c\nd é 漢");
        assert_eq!(rendered(&[line]), "a\\u{1b}[2J\\u{9b}b\\r\\u{202e}c d é 漢\n");
    }

    #[test]
    fn widths_are_counted_in_columns() {
        assert_eq!(
            rendered(&Line::plain("漢字 漢字 a unbreakable-word b").wrap(9)),
            "漢字 漢字\na\nunbreakable-word\nb\n"
        );
        assert_eq!(rendered(&[Line::plain("漢字漢字").cut(6)]), "漢字…\n");
    }
}
