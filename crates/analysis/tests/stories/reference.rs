//! The tables of docs/findings.md come from the vocabulary's own descriptions.

use std::fmt::Display;

use podvitals_model::{Code, Ending, Severity, Stage, Trigger};
use strum::{EnumMessage, IntoEnumIterator};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/findings.md");

fn table<Word: IntoEnumIterator + EnumMessage + Display>(name: &str) -> (String, String) {
    let rows = Word::iter().map(|word| format!("| `{word}` | {} |\n", word.get_documentation().unwrap_or_default()));
    (format!("| {name} | meaning |\n|---|---|\n"), rows.collect())
}

#[test]
fn the_reference_page_has_every_word() {
    let page = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let tables = [
        table::<Stage>("stage"),
        table::<Trigger>("trigger"),
        table::<Ending>("ending"),
        table::<Severity>("severity"),
        table::<Code>("code"),
    ];
    let current = tables.iter().fold(page.clone(), |page, (head, rows)| {
        let (before, rest) = page.split_once(head).unwrap();
        format!(
            "{before}{head}{rows}{}",
            rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect::<String>()
        )
    });
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(PAGE, &current).unwrap();
    } else {
        assert!(page == current, "docs/findings.md is stale: run this test with INSTA_UPDATE=always");
    }
}
