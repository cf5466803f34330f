//! The program's two names, and the habits of those who know it by kubectl's.

use std::env;
use std::ffi::OsString;
use std::path::Path;

use super::target;

const PLUGIN: &str = "kubectl-vitals";

/// The name that it was started by.
pub(super) fn program() -> &'static str {
    let is_plugin = env::args_os().next().is_some_and(|program| Path::new(&program).ends_with(PLUGIN));
    if is_plugin { PLUGIN } else { "podvitals" }
}

/// The command line, as clap is to read it.
pub fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = env::args_os().collect();
    if program() == PLUGIN {
        arguments[0] = "kubectl vitals".into();
    }
    allow_habits(&mut arguments);
    arguments
}

/// kubectl takes `-n shop why deploy web` as well as `why deploy/web -n shop`.
fn allow_habits(arguments: &mut Vec<OsString>) {
    let Some(command) = next_word(arguments, 1) else { return };
    if let Some(kind) = next_word(arguments, command + 1)
        && let (Some(first), Some(name)) = (arguments[kind].to_str(), arguments.get(kind + 1).and_then(|w| w.to_str()))
        && target::known_kind(first).is_some()
        && !name.starts_with('-')
        && arguments[command] != "replay"
    {
        let joined = format!("{first}/{name}").into();
        arguments.splice(kind..=kind + 1, [joined]);
    }
    arguments[1..=command].rotate_right(1);
}

/// The place of the first word from `place` on that is no flag and no flag's value.
fn next_word(arguments: &[OsString], mut place: usize) -> Option<usize> {
    while let Some(flag) = arguments.get(place)?.to_str().filter(|word| word.starts_with('-')) {
        let holds_value = flag.contains('=') || (!flag.starts_with("--") && flag.len() > 2);
        place += match flag {
            "-h" | "--help" | "-V" | "--version" | "--" => return None,
            "-A" | "--all-namespaces" | "--all" | "--no-open" => 1,
            _ => 2 - usize::from(holds_value),
        };
    }
    Some(place)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_may_come_before_the_command_and_a_kind_before_its_name() {
        let cases = [
            ("p -n list why web", "p why -n list web"),
            ("p --context=prod -A -nshop list --all", "p list --context=prod -A -nshop --all"),
            ("p why web -n shop", "p why web -n shop"),
            ("p --help why x", "p --help why x"),
            ("p -n", "p -n"),
            ("p -n shop why deploy web", "p why -n shop deploy/web"),
            ("p why -n job pods web", "p why -n job pods/web"),
            ("p why -n job web", "p why -n job web"),
            ("p why job -n shop", "p why job -n shop"),
            ("p replay job why", "p replay job why"),
        ];
        for (typed, expected) in cases {
            let mut arguments: Vec<OsString> = typed.split(' ').map(Into::into).collect();
            allow_habits(&mut arguments);
            assert_eq!(arguments.join(" ".as_ref()), expected);
        }
    }
}
