//! A screen's lines as Markdown. A word that could be markup, a link or a mention is set as code, so it stays text.

use anstyle::Effects;

use super::line::Line;
use super::{DIM, PLAIN};

/// What is indented further than this is a chart's legend.
const DEEPEST_ITEM: usize = 8;

#[derive(Default)]
pub(super) struct Markdown {
    text: String,
    /// The lines of the code block that is open.
    code: String,
    is_in_list: bool,
}

impl Markdown {
    /// A line that is not to be broken. Charts, logs and commands keep their spacing in a code block.
    pub(super) fn line(&mut self, line: Line) {
        let is_drawn = line.characters().any(|(_, character)| ('\u{2500}'..='\u{259f}').contains(&character));
        let is_command = line.characters().take(2).eq([(PLAIN, ' '); 2]);
        if is_drawn || is_command || !self.code.is_empty() {
            line.render(false, &mut self.code);
        } else {
            self.prose(Line::default(), line);
        }
    }

    /// What is indented or has a dim lead, such as a time, is an item of a list. The first line is the heading.
    pub(super) fn prose(&mut self, lead: Line, body: Line) {
        if !self.code.is_empty() && lead.characters().take_while(|(_, c)| *c == ' ').count() > DEEPEST_ITEM {
            return lead.join(body).render(false, &mut self.code);
        }
        let is_item = lead.characters().next().is_some_and(|(style, first)| style == DIM || first == ' ');
        let text = without_block_marker(inline(&lead.join(body)));
        if text.is_empty() {
            return;
        }
        if !(is_item && self.is_in_list && self.code.is_empty()) {
            self.gap();
        }
        let marker = match (is_item, self.text.is_empty()) {
            (true, _) => "- ",
            (false, true) => "### ",
            (false, false) => "",
        };
        self.text.extend([marker, &text, "\n"]);
        self.is_in_list = is_item;
    }

    pub(super) fn table(&mut self, heads: &[&str], rows: &[Vec<Line>]) {
        let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
        let cell = |line: &Line| inline(line).replace('|', "\\|");
        self.gap();
        self.text += &row(heads.iter().map(|head| cell(&Line::plain(head))).collect());
        self.text += &row(vec!["---".to_owned(); heads.len()]);
        self.text.extend(rows.iter().map(|cells| row(cells.iter().map(cell).collect())));
    }

    /// Ends the block that is open.
    pub(super) fn gap(&mut self) {
        let code = std::mem::take(&mut self.code);
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
        if !code.is_empty() {
            let fence = fence(&code, 3);
            self.text.extend([&fence, "text\n", &code, &fence, "\n\n"]);
        }
        self.is_in_list = false;
    }

    pub(super) fn finish(&mut self) -> String {
        self.gap();
        self.text.pop();
        std::mem::take(&mut self.text)
    }
}

/// More backticks than the text has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn inline(line: &Line) -> String {
    let characters: Vec<_> = line.characters().map(|(s, c)| (s.get_effects().contains(Effects::BOLD), c)).collect();
    let mut output = String::new();
    for run in characters.chunk_by(|a, b| a.0 == b.0) {
        let text: String = run.iter().map(|(_, character)| character).collect();
        let (words, emphasis) = (text.trim(), if run[0].0 { "**" } else { "" });
        let (before, after) = text.split_once(words).unwrap_or_default();
        push_space(&mut output, before);
        if !words.is_empty() {
            output += emphasis;
            push_sentence(&mut output, words);
            output += emphasis;
        }
        push_space(&mut output, after);
    }
    output.trim_end_matches([' ', '·']).to_owned()
}

/// Several spaces set two parts of a line apart, and Markdown would run them together.
fn push_space(output: &mut String, space: &str) {
    if !space.is_empty() && !output.is_empty() && !output.ends_with(' ') {
        *output += if space.len() > 1 && !output.ends_with([':', '.']) { " · " } else { " " };
    }
}

/// Sentences quote fields and commands in backticks, and those stay code.
fn push_sentence(output: &mut String, mut text: &str) {
    while let Some((before, rest)) = text.split_once('`')
        && let Some((quoted, after)) = rest.split_once('`').filter(|(quoted, _)| !quoted.trim().is_empty())
    {
        push_words(output, before);
        push_code(output, quoted);
        text = after;
    }
    push_words(output, text);
}

fn push_words(output: &mut String, mut text: &str) {
    while !text.is_empty() {
        let (space, rest) = text.split_at(text.len() - text.trim_start().len());
        let (word, rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
        push_space(output, space);
        let core = word.trim_end_matches(['.', ',', ';', ':', ')']);
        let (opening, core) = core.split_at(core.len() - core.trim_start_matches('(').len());
        if could_be_markup(core) {
            *output += opening;
            push_code(output, core);
            *output += &word[opening.len() + core.len()..];
        } else {
            *output += word;
        }
        text = rest;
    }
}

fn could_be_markup(word: &str) -> bool {
    word.contains(|character: char| "\\`*_[]<>&~|#$@{}^".contains(character))
        || word.contains("//")
        || word.starts_with(':')
        || word.to_ascii_lowercase().contains("www.")
}

fn push_code(output: &mut String, text: &str) {
    // Two spans that touch would be read as one with other bounds.
    if output.ends_with('`') {
        output.push(' ');
    }
    let (fence, padding) = (fence(text, 1), if text.contains('`') { " " } else { "" });
    output.extend([&fence, padding, text, padding, &fence]);
}

/// Keeps the start of a line from beginning a list, a rule, or a chat bot's `/command`.
fn without_block_marker(mut text: String) -> String {
    let first = text.split(' ').next().unwrap_or_default();
    let number = first.strip_suffix(['.', ')']).filter(|n| !n.is_empty() && n.bytes().all(|b| b.is_ascii_digit()));
    let is_marker = first.starts_with('/') || (!first.is_empty() && first.chars().all(|c| "-+=".contains(c)));
    if let Some(place) = number.map(str::len).or(is_marker.then_some(0)) {
        text.insert(place, '\\');
    }
    text
}

#[cfg(test)]
mod tests {
    use super::super::BOLD;
    use super::*;

    #[test]
    fn what_could_be_markup_is_set_as_code() {
        let cases = [
            ("app exited 1 (exit 137).", "app exited 1 (exit 137)."),
            ("set `command`, (my_flag).", "set `command`, (`my_flag`)."),
            ("<img src=x> ![a](b) @all #12", "`<img` `src=x>` `![a](b`) `@all` `#12`"),
            ("see https://a.test or WWW.a.test :tada:", "see `https://a.test` or `WWW.a.test` `:tada`:"),
            ("<b>`x`<i> a`b", "`<b>` `x` `<i>` `` a`b ``"),
            ("a\\ ``<b>", "`a\\` ``` ``<b> ```"),
            ("web  shop   ready ", "web · shop · ready"),
        ];
        for (text, expected) in cases {
            assert_eq!(inline(&Line::plain(text)), expected);
        }
        assert_eq!(inline(&Line::of(BOLD, "  Fix: ").text("**x**")), "**Fix:** `**x**`");
    }

    #[test]
    fn no_line_can_begin_or_end_a_block() {
        let mut page = Markdown::default();
        ["web", "---", "1. a", "/close"].into_iter().for_each(|text| page.prose(Line::default(), Line::plain(text)));
        page.prose(Line::plain("  "), Line::plain("- a"));
        page.line(Line::plain("│ log"));
        page.line(Line::plain("```"));
        page.table(&["A"], &[vec![Line::plain("a|b")]]);
        let expected = "### web\n\n\\---\n\n1\\. a\n\n\\/close\n\n- \\- a\n\n````text\n│ log\n```\n````\n\n\
                        | A |\n| --- |\n| `a\\|b` |\n";
        assert_eq!(page.finish(), expected);
    }
}
