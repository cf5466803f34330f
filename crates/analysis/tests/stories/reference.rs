//! The tables of docs/findings.md and docs/causes.md come from the vocabulary's own descriptions.

use std::fmt::Display;

use podvitals_model::{CauseCode, Code, Ending, Severity, Stage, Trigger};
use strum::{EnumMessage, IntoEnumIterator};

const DOCS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs");

fn table<Word: IntoEnumIterator + EnumMessage + Display>(name: &str) -> (String, String) {
    let rows = Word::iter().map(|word| format!("| `{word}` | {} |\n", word.get_documentation().unwrap_or_default()));
    (format!("| {name} | meaning |\n|---|---|\n"), rows.collect())
}

#[test]
fn the_reference_pages_have_every_word() {
    let tables = [
        table::<Stage>("stage"),
        table::<Trigger>("trigger"),
        table::<Ending>("ending"),
        table::<Severity>("severity"),
        table::<Code>("code"),
    ];
    check("findings.md", &tables);
    check("causes.md", &[table::<CauseCode>("cause")]);
}

fn check(name: &str, tables: &[(String, String)]) {
    let path = format!("{DOCS}/{name}");
    let page = std::fs::read_to_string(&path).expect("the page").replace("\r\n", "\n");
    let current = tables.iter().fold(page.clone(), |page, (head, rows)| {
        let (before, rest) = page.split_once(head).expect("the table");
        format!(
            "{before}{head}{rows}{}",
            rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect::<String>()
        )
    });
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        std::fs::write(path, &current).expect("a writable page");
    } else {
        assert!(page == current, "docs/{name} is stale: run this test with INSTA_UPDATE=always");
    }
}
