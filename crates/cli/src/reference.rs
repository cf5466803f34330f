//! The tables of docs/commands.md and docs/advice.md come from the code's own descriptions.

use std::fmt::Display;
use std::{env, fs};

use clap::{Arg, Args, Command, Subcommand};
use podvitals_model::advice::{Basis, Topic, Verdict};
use strum::{EnumMessage, IntoEnumIterator};

use super::exit::Exit;
use super::options::{Connection, Selection};

/// Holds each table of the page, which is found by its heading row, to these rows.
fn check(name: &str, tables: &[(&str, Vec<String>)]) {
    let path = format!("{}/../../docs/{name}", env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let current = tables.iter().fold(page.clone(), |page, (head, rows)| {
        let (before, rest) = page.split_once(&format!("| {head} |\n")).expect(head);
        let after: String = rest.split_inclusive('\n').skip_while(|line| line.starts_with('|')).collect();
        let rule = "|---".repeat(head.split('|').count());
        let rows: String = rows.iter().map(|row| format!("| {row} |\n")).collect();
        format!("{before}| {head} |\n{rule}|\n{rows}{after}")
    });
    if env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        fs::write(path, current).unwrap();
    } else {
        assert!(page == current, "docs/{name} is stale: run this test with INSTA_UPDATE=always");
    }
}

fn flag_row(flag: &Arg) -> String {
    let names = [flag.get_short().map(|short| format!("-{short}")), flag.get_long().map(|long| format!("--{long}"))];
    let names = names.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let mut meaning = format!("{}.", flag.get_help().unwrap());
    if !flag.get_action().takes_values() {
        return format!("`{names}` | {meaning}");
    }
    let choices: Vec<_> = flag.get_possible_values().iter().map(|value| format!("`{}`", value.get_name())).collect();
    if !choices.is_empty() {
        meaning += &format!(" One of {}.", choices.join(", "));
    }
    meaning.extend(flag.get_default_values().iter().map(|usual| format!(" Default `{}`.", usual.display())));
    meaning.extend(flag.get_env().map(|variable| format!(" Or `${}`.", variable.display())));
    format!("`{}` | {meaning}", format!("{names} {}", flag.get_value_names().unwrap()[0]).trim())
}

fn flag_rows(command: &Command) -> Vec<String> {
    command.get_arguments().filter(|flag| !flag.is_hide_set()).map(flag_row).collect()
}

fn word_rows<Word: IntoEnumIterator + EnumMessage + Display>() -> Vec<String> {
    Word::iter().map(|word| format!("`{word}` | {}", word.get_documentation().unwrap())).collect()
}

#[test]
fn the_page_of_commands_has_every_flag_and_exit_code() {
    let selection = flag_rows(&Selection::augment_args(Command::new("")));
    let connection = flag_rows(&Connection::augment_args(Command::new("")));
    let (mut commands, mut own) = (Vec::new(), Vec::new());
    for command in super::Command::augment_subcommands(Command::new("")).get_subcommands() {
        let name = command.get_name();
        commands.push(format!("`{name}` | {}.", command.get_about().unwrap()));
        let rows = flag_rows(command).into_iter().filter(|row| !selection.contains(row) && !connection.contains(row));
        own.extend(rows.map(|row| format!("`{name}` | {row}")));
    }
    let exits = Exit::iter().map(|exit| format!("{} | {}", exit as u8, exit.get_documentation().unwrap()));
    let tables = [
        ("command | does", commands),
        ("selection | meaning", selection),
        ("connection | meaning", connection),
        ("command | flag | meaning", own),
        ("exit code | meaning", exits.collect()),
    ];
    check("commands.md", &tables);
}

#[test]
fn the_page_of_advice_has_every_word() {
    check("advice.md", &[("verdict | meaning", word_rows::<Verdict>()), ("basis | rests on", word_rows::<Basis>())]);
    let page = include_str!("../../../docs/advice.md");
    let lacking: Vec<_> = Topic::iter().filter(|topic| !page.contains(&format!("\n| `{topic}` |"))).collect();
    assert!(lacking.is_empty(), "docs/advice.md needs a row for {lacking:?}");
}
