//! The command line, in the forms that kubectl takes too.

use std::env;
use std::ffi::OsString;

use clap::{Arg, Command, Parser};

use super::target;

/// Reads the process's command line, or exits with the help or the error.
pub fn parse<Arguments: Parser>() -> Arguments {
    let mut arguments: Vec<_> = env::args_os().collect();
    normalize(&Arguments::command(), &mut arguments);
    Arguments::parse_from(arguments)
}

/// kubectl takes `-n shop why deploy web` as well as `why deploy/web -n shop`.
fn normalize(root: &Command, arguments: &mut Vec<OsString>) {
    let Some(command) = next_word(root, arguments, 1) else { return };
    if let Some(inner) = root.find_subcommand(&arguments[command])
        && inner.get_positionals().any(|positional| positional.get_id() == "target")
        && let Some(kind) = next_word(inner, arguments, command + 1)
        && let (Some(first), Some(name)) = (arguments[kind].to_str(), arguments.get(kind + 1).and_then(|w| w.to_str()))
        && target::known_kind(first).is_some()
        && !name.starts_with('-')
    {
        let joined = format!("{first}/{name}").into();
        arguments.splice(kind..=kind + 1, [joined]);
    }
    arguments[1..=command].rotate_right(1);
}

/// The place of the first word from `place` on that is no flag and no flag's value.
///
/// A flag that no command declares, such as `--help`, ends the search and is left to clap.
fn next_word(command: &Command, arguments: &[OsString], mut place: usize) -> Option<usize> {
    while let Some(word) = arguments.get(place)?.to_str().and_then(|word| word.strip_prefix('-')) {
        place += 1;
        if let Some(long) = word.strip_prefix('-') {
            place += usize::from(!long.contains('=') && takes_value(command, &|flag| flag.get_long() == Some(long))?);
            continue;
        }
        let mut letters = word.chars();
        while let Some(letter) = letters.next() {
            if takes_value(command, &|flag| flag.get_short() == Some(letter))? {
                place += usize::from(letters.as_str().is_empty());
                break;
            }
        }
    }
    Some(place)
}

/// Whether a flag of the command, or of one below it, is followed by a value.
fn takes_value(command: &Command, is_it: &dyn Fn(&Arg) -> bool) -> Option<bool> {
    let own = command.get_arguments().find(|flag| is_it(flag)).map(|flag| flag.get_action().takes_values());
    own.or_else(|| command.get_subcommands().find_map(|inner| takes_value(inner, is_it)))
}

#[cfg(test)]
mod tests {
    use clap::Subcommand;

    use super::*;

    #[test]
    fn flags_may_come_before_the_command_and_a_kind_before_its_name() {
        let cases = [
            ("p -n list why web", "p why -n list web"),
            ("p --context=prod -A -nshop list --all", "p list --context=prod -A -nshop --all"),
            ("p why web -n shop", "p why web -n shop"),
            ("p --help why x", "p --help why x"),
            ("p -n", "p -n"),
            ("p --this-node doctor", "p doctor --this-node"),
            ("p -An shop why job web", "p why -An shop job/web"),
            ("p doctor node n1", "p doctor node/n1"),
            ("p -n shop why deploy web", "p why -n shop deploy/web"),
            ("p why -n job pods web", "p why -n job pods/web"),
            ("p why -n job web", "p why -n job web"),
            ("p why job -n shop", "p why job -n shop"),
            ("p replay job why", "p replay job why"),
        ];
        let root = crate::Command::augment_subcommands(Command::new("p"));
        for (typed, expected) in cases {
            let mut arguments: Vec<OsString> = typed.split(' ').map(Into::into).collect();
            normalize(&root, &mut arguments);
            assert_eq!(arguments.join(" ".as_ref()), expected);
        }
    }
}
