//! The tables of findings, causes and the other words that an answer uses.

use std::fmt::Display;

use podvitals_model::advice::{Basis, Topic, Verdict};
use podvitals_model::{CauseCode, Code, Ending, Severity, Stage, Trigger};
use strum::{EnumMessage, IntoEnumIterator};

use crate::page::{self, check_tables};

fn rows<Word: IntoEnumIterator + EnumMessage + Display>() -> Vec<String> {
    Word::iter().map(|word| format!("`{word}` | {}", word.get_documentation().unwrap())).collect()
}

#[test]
fn every_word_of_a_timeline_is_listed() {
    let tables = [
        ("Finding | Meaning", rows::<Code>()),
        ("Cause | Meaning", rows::<CauseCode>()),
        ("Severity | Meaning", rows::<Severity>()),
        ("Stage | Meaning", rows::<Stage>()),
        ("Trigger | Who asked it to stop", rows::<Trigger>()),
        ("Ending | How it ended", rows::<Ending>()),
    ];
    check_tables("docs/findings.md", &tables);
}

#[test]
fn every_word_of_advice_is_listed() {
    check_tables(
        "docs/commands.md",
        &[("Verdict | Meaning", rows::<Verdict>()), ("Basis | Rests on", rows::<Basis>())],
    );
    let page = page::read("docs/commands.md");
    let lacking: Vec<_> = Topic::iter().filter(|topic| !page.contains(&format!("\n| `{topic}` |"))).collect();
    assert!(lacking.is_empty(), "docs/commands.md needs a row for {lacking:?}");
}

#[test]
fn every_finding_can_be_reached_from_a_symptom() {
    let page = page::read("docs/symptoms.md");
    let lacking: Vec<_> = Code::iter().filter(|code| !page.contains(&format!("`{code}`"))).collect();
    assert!(lacking.is_empty(), "the table of docs/symptoms.md needs {lacking:?}");
}
