//! The program's two names, and the habits of those who know it by kubectl's.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::CommandFactory;

use super::exit::Exit;
use super::screen;

const PLUGIN: &str = "kubectl-vitals";

fn is_plugin() -> bool {
    env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(PLUGIN))
}

/// The command line, as clap is to read it.
pub(crate) fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = env::args_os().collect();
    if is_plugin() {
        arguments[0] = "kubectl vitals".into();
    }
    command_first(&mut arguments);
    arguments
}

/// kubectl takes `-n shop why web` as well as `why web -n shop`.
fn command_first(arguments: &mut [OsString]) {
    let mut place = 1;
    while let Some(flag) = arguments.get(place).and_then(|word| word.to_str()).filter(|word| word.starts_with('-')) {
        let holds_value = flag.contains('=') || (!flag.starts_with("--") && flag.len() > 2);
        place += match flag {
            "-h" | "--help" | "-V" | "--version" => return,
            "-A" | "--all-namespaces" => 1,
            _ => 2 - usize::from(holds_value),
        };
    }
    if let Some(words) = arguments.get_mut(1..=place) {
        words.rotate_right(1);
    }
}

pub(super) fn print_completions(shell: clap_complete::Shell) -> Result<Exit> {
    let mut script = Vec::new();
    let name = if is_plugin() { PLUGIN } else { "podvitals" };
    clap_complete::generate(shell, &mut crate::Arguments::command(), name, &mut script);
    screen::print(&String::from_utf8_lossy(&script))?;
    Ok(Exit::Answered)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_may_come_before_the_command() {
        let cases = [
            ("p -n list why web", "p why -n list web"),
            ("p --context=prod -A -nshop list --all", "p list --context=prod -A -nshop --all"),
            ("p why web -n shop", "p why web -n shop"),
            ("p --help why x", "p --help why x"),
            ("p -n", "p -n"),
        ];
        for (typed, expected) in cases {
            let mut arguments: Vec<OsString> = typed.split(' ').map(Into::into).collect();
            command_first(&mut arguments);
            assert_eq!(arguments.join(" ".as_ref()), expected);
        }
    }
}
