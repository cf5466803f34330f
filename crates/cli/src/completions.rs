//! `completions`: scripts for shells, and the answers that kubectl wants when it completes `kubectl vitals …`.

use anyhow::{Result, anyhow};
use clap::builder::{PossibleValuesParser, StyledStr};
use clap::{Command, ValueEnum};
use clap_complete::Shell;

use super::exit::Exit;
use super::screen;

/// kubectl looks for this as `kubectl_complete-vitals` on the path.
const FOR_KUBECTL: &str = "#!/bin/sh\nexec kubectl-vitals completions kubectl -- \"$@\"\n";
/// The last line of an answer in Cobra's protocol says whether file names may be offered.
const FILES: &str = ":0";
const NO_FILES: &str = ":4";

#[derive(clap::Args)]
pub struct Args {
    /// The shell that is to read it, or `kubectl` for the program that completes `kubectl vitals`
    #[arg(value_parser = shells())]
    shell: String,
    /// What has been typed, from kubectl
    #[arg(last = true, hide = true)]
    typed: Vec<String>,
}

fn shells() -> PossibleValuesParser {
    let shells = Shell::value_variants().iter().filter_map(Shell::to_possible_value);
    PossibleValuesParser::new(shells.chain(["kubectl".into()]))
}

pub(super) fn run(args: &Args, mut root: Command) -> Result<Exit> {
    let text = match (args.shell.as_str(), args.typed.split_last()) {
        ("kubectl", None) => FOR_KUBECTL.to_owned(),
        ("kubectl", Some((last, before))) => complete(root, before, last),
        (shell, _) => {
            let (shell, mut script) = (shell.parse::<Shell>().map_err(|error| anyhow!(error))?, Vec::new());
            let name = root.get_name().to_owned();
            clap_complete::generate(shell, &mut root, name, &mut script);
            String::from_utf8(script)?
        }
    };
    screen::print(&text).map(|()| Exit::Answered)
}

/// The words that begin with `last` and may follow `before`, each with its help.
fn complete(mut root: Command, before: &[String], last: &str) -> String {
    root.build();
    let command: &Command = before.iter().fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    let spellings = |flag: &clap::Arg| {
        let (long, short) = (flag.get_long().map(|long| format!("--{long}")), flag.get_short());
        long.into_iter().chain(short.map(|short| format!("-{short}")))
    };
    let wants_value = command.get_arguments().find(|flag| {
        flag.get_action().takes_values() && spellings(flag).any(|spelling| Some(&spelling) == before.last())
    });
    let words: Vec<(String, Option<&StyledStr>)> = match wants_value {
        Some(flag) => flag.get_possible_values().iter().map(|value| (value.get_name().to_owned(), None)).collect(),
        None if last.starts_with('-') => {
            command.get_arguments().filter_map(|flag| Some((spellings(flag).next()?, flag.get_help()))).collect()
        }
        None => command.get_subcommands().map(|inner| (inner.get_name().to_owned(), inner.get_about())).collect(),
    };
    let matching = words.into_iter().filter(|(word, _)| word.starts_with(last));
    let lines: String =
        matching.map(|(word, help)| help.map_or(format!("{word}\n"), |help| format!("{word}\t{help}\n"))).collect();
    let next = wants_value.or(command.get_positionals().next());
    let wants_file = next.and_then(clap::Arg::get_value_names).is_some_and(|names| names[0] == "FILE");
    format!("{lines}{}\n", if wants_file { FILES } else { NO_FILES })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kubectl_is_offered_commands_flags_and_values() {
        let cases = [
            ("w", "why watch :4"),
            ("list --f", "--fail-on :4"),
            ("list -n shop --fail-on ", "info warning critical :4"),
            ("advise -o p", "patch :4"),
            ("advise -f ", ":0"),
            ("replay x", ":0"),
            ("replay x.jsonl ti", "timeline :0"),
            ("why we", ":4"),
        ];
        for (typed, expected) in cases {
            let typed: Vec<_> = typed.split(' ').map(String::from).collect();
            let (last, before) = typed.split_last().unwrap();
            let answer = complete(
                <crate::Command as clap::Subcommand>::augment_subcommands(Command::new("podvitals")),
                before,
                last,
            );
            let words: Vec<_> = answer.lines().filter_map(|line| line.split('\t').next()).collect();
            assert_eq!(words.join(" "), expected, "{typed:?}");
        }
    }
}
