//! What is written to the terminal, a pipe or a file.

pub(super) mod chart;
mod line;
mod markdown;
pub(super) mod words;

use std::io::{self, Write};
use std::{env, fmt};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
pub(super) use line::Line;
use markdown::Markdown;
use serde::Serialize;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const RED: Style = AnsiColor::Red.on_default();
pub(super) const YELLOW: Style = AnsiColor::Yellow.on_default();
pub(super) const GREEN: Style = AnsiColor::Green.on_default();
pub(super) const CYAN: Style = AnsiColor::Cyan.on_default();
pub(super) const BLUE: Style = AnsiColor::Blue.on_default();
pub(super) const MAGENTA: Style = AnsiColor::Magenta.on_default();

const NARROWEST: usize = 40;

/// Text on its way to standard output.
pub(super) struct Screen {
    text: String,
    color: bool,
    /// None for a pipe, which gets whole lines.
    width: Option<usize>,
    /// Set if the lines go here in place of `text`.
    markdown: Option<Markdown>,
}

/// Whoever read standard output has closed it.
#[derive(Debug)]
pub(super) struct Closed;

impl fmt::Display for Closed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output was closed")
    }
}

impl std::error::Error for Closed {}

impl Screen {
    pub(super) fn new() -> Self {
        let asked = env::var("COLUMNS").ok().and_then(|columns| columns.parse::<u16>().ok()).filter(|n| *n > 0);
        let width = asked.or_else(|| terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0));
        let color = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
        Self { text: String::new(), color, width: width.map(|width| usize::from(width).max(NARROWEST)), markdown: None }
    }

    /// For a ticket.
    pub(super) fn markdown() -> Self {
        Self { text: String::new(), color: false, width: None, markdown: Some(Markdown::default()) }
    }

    /// The width to draw a chart in.
    pub(super) fn chart_width(&self) -> usize {
        self.width.unwrap_or(100).min(160)
    }

    /// A line that is not to be broken.
    pub(super) fn line(&mut self, line: Line) {
        match &mut self.markdown {
            Some(markdown) => markdown.line(line),
            None => line.render(self.color, &mut self.text),
        }
    }

    /// A line that is cut at the terminal's edge.
    pub(super) fn clipped(&mut self, line: Line) {
        self.line(line.cut(self.width.unwrap_or(usize::MAX)));
    }

    /// One empty line between two parts.
    pub(super) fn gap(&mut self) {
        if let Some(markdown) = &mut self.markdown {
            markdown.gap();
        } else if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    /// `body` after `lead`, wrapped so that it hangs below itself.
    pub(super) fn hanging(&mut self, mut lead: Line, body: Line) {
        if let Some(markdown) = &mut self.markdown {
            return markdown.prose(lead, body);
        }
        let indent = lead.width();
        for line in body.wrap(self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20))) {
            self.line(std::mem::take(&mut lead).pad(indent).join(line));
        }
    }

    pub(super) fn indented(&mut self, indent: usize, body: Line) {
        self.hanging(Line::default().pad(indent), body);
    }

    /// Columns as kubectl sets them. Only the last is ever cut.
    pub(super) fn table(&mut self, heads: &[&str], rows: Vec<Vec<Line>>) {
        if let Some(markdown) = &mut self.markdown {
            return markdown.table(heads, &rows);
        }
        let heads: Vec<_> = heads.iter().map(|head| Line::of(BOLD, head)).collect();
        let rows: Vec<_> = [heads].into_iter().chain(rows).collect();
        let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(Line::width).max().unwrap_or(0);
        let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
        for mut row in rows {
            let last = row.pop().unwrap_or_default();
            let line = row
                .into_iter()
                .zip(&widths)
                .fold(Line::default(), |line, (cell, width)| line.join(cell.pad(width + 3)));
            let room = self.width.map_or(usize::MAX, |width| width.saturating_sub(line.width()).max(24));
            self.line(line.join(last.cut(room)));
        }
    }

    pub(super) fn show(&mut self) -> Result<()> {
        print(&self.markdown.as_mut().map_or_else(|| std::mem::take(&mut self.text), Markdown::finish))
    }
}

/// Writes text that is known to be safe.
pub(super) fn print(text: &str) -> Result<()> {
    // `Screen` has decided on colour. This only makes a Windows console show it.
    let mut stdout = anstream::AutoStream::always(io::stdout().lock());
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        written => Ok(written?),
    }
}

/// Escapes what JSON lets stand in a string and a terminal would obey. The value stays the same.
pub(super) fn safe_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && line::is_command(character) {
            safe.extend(character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(character);
        }
    }
    safe
}

pub(super) fn print_json(value: &impl Serialize) -> Result<()> {
    print(&safe_json(&(serde_json::to_string_pretty(value)? + "\n")))
}

pub(super) fn print_yaml(value: &impl Serialize) -> Result<()> {
    let yaml = serde_saphyr::to_string(value)?;
    // JSON is YAML too, and has an escape for every character.
    if safe_json(&yaml) == yaml { print(&yaml) } else { print_json(value) }
}

/// Says something beside the answer, on standard error.
pub(super) fn note(text: impl fmt::Display) {
    print_to_stderr("note", &text.to_string());
}

pub(super) fn print_to_stderr(label: &str, text: &str) {
    let mut output = String::new();
    format!("{label}: {text}").lines().for_each(|line| Line::plain(line).render(false, &mut output));
    _ = io::stderr().write_all(output.as_bytes());
}
