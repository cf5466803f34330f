//! The tables of commands, flags and exit codes.

use clap::{Arg, Command, Subcommand};
use podvitals_cli::Exit;
use strum::{EnumMessage, IntoEnumIterator};

use crate::page::check_tables;

fn commands<Set: Subcommand>() -> Vec<Command> {
    Set::augment_subcommands(Command::new("")).get_subcommands().cloned().collect()
}

fn named<'a>(commands: &'a [Command], name: &str) -> &'a Command {
    commands.iter().find(|command| command.get_name() == name).expect(name)
}

fn row(flag: &Arg) -> String {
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

fn rows(command: &Command) -> Vec<String> {
    command.get_arguments().filter(|flag| !flag.is_hide_set()).map(row).collect()
}

/// The flags of one struct, which clap makes a group with the struct's name.
fn rows_of_group(command: &Command, name: &str) -> Vec<String> {
    let group = command.get_groups().find(|group| group.get_id() == name).expect(name);
    command.get_arguments().filter(|flag| group.get_args().any(|id| id == flag.get_id())).map(row).collect()
}

fn rows_but(command: &Command, shared: &[String]) -> Vec<String> {
    rows(command).into_iter().filter(|row| !shared.contains(row)).collect()
}

fn rows_by_command<'a>(commands: impl IntoIterator<Item = &'a Command>, shared: &[String]) -> Vec<String> {
    let of_one = |command: &'a Command| {
        rows_but(command, shared).into_iter().map(move |row| format!("`{}` | {row}", command.get_name()))
    };
    commands.into_iter().flat_map(of_one).collect()
}

fn summaries(commands: &[Command]) -> Vec<String> {
    commands.iter().map(|command| format!("`{}` | {}.", command.get_name(), command.get_about().unwrap())).collect()
}

#[test]
fn every_command_flag_and_exit_code_is_listed() {
    let commands = commands::<podvitals_cli::Command>();
    check_tables("docs/commands.md", &[("Command | What it does", summaries(&commands))]);

    let [selection, connection] = ["Selection", "Connection"].map(|name| rows_of_group(named(&commands, "why"), name));
    let own = rows_by_command(&commands, &[selection.as_slice(), connection.as_slice()].concat());
    let exits = Exit::iter().map(|exit| format!("{} | {}", exit as u8, exit.get_documentation().unwrap()));
    let tables = [
        ("To choose pods | Meaning", selection),
        ("To connect | Meaning", connection),
        ("Command | Flag | Meaning", own),
        ("Exit code | Meaning", exits.collect()),
    ];
    check_tables("docs/reference.md", &tables);
}

#[cfg(target_os = "linux")]
#[test]
fn every_flag_of_the_agent_and_the_hub_is_listed() {
    let commands = commands::<podvitals_server::Command>();
    let (agent, hub) = (named(&commands, "agent"), named(&commands, "hub"));
    let shared: Vec<_> = rows(agent).into_iter().filter(|row| rows(hub).contains(row)).collect();
    let helpers = commands.iter().filter(|command| !["agent", "hub"].contains(&command.get_name()));
    let tables = [
        ("In the cluster | What it does", summaries(&commands)),
        ("Agent | Meaning", rows_but(agent, &shared)),
        ("Hub | Meaning", rows_but(hub, &shared)),
        ("Helper | Flag | Meaning", rows_by_command(helpers, &[])),
        ("Agent and hub | Meaning", shared),
    ];
    check_tables("docs/reference.md", &tables);
}
