//! What a command line gives away. It reads words, not shell grammar, and stays silent when in doubt.

use podvitals_model::Span;

const SHELLS: [&str; 6] = ["sh", "ash", "bash", "dash", "ksh", "zsh"];

/// How a shell that is started as PID 1 ends up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum StaysPid1 {
    /// It has more to do after the program, so it stays.
    Always,
    /// Some versions of `sh` hand over to their last command, and some do not.
    Sometimes,
}

fn base_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn words(command: &[String]) -> impl Iterator<Item = &str> + Clone {
    let is_separator = |c: char| c.is_whitespace() || ";&|()\"'".contains(c);
    command
        .iter()
        .flat_map(|word| word.lines())
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(move |line| line.split(is_separator))
        .filter(|word| !word.is_empty())
}

/// The shell's name, if the command is a shell's script that neither hands over with `exec` nor sets a trap.
pub(super) fn shell_as_pid1(command: &[String]) -> Option<(&str, StaysPid1)> {
    let shell = Some(base_name(command.first()?)).filter(|name| SHELLS.contains(name))?;
    let is_script_flag = |word: &String| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
    let after_flag = &command[command.iter().position(is_script_flag)? + 1..];
    let script = after_flag.iter().find(|word| *word != "--")?;
    if words(std::slice::from_ref(script)).any(|word| word == "exec" || word == "trap") {
        return None;
    }
    let script = script.replace("\\\n", " ").replace("2>&1", ">");
    let lasts = script.replace("&&", "").replace("||", "").contains(['|', '&'])
        || script.split_whitespace().any(|word| word == "done");
    let is_lone = !script.trim().contains([';', '\n', '&', '|', '>', '<']);
    match (lasts, is_lone, shell) {
        (true, ..) => Some((shell, StaysPid1::Always)),
        (_, true, "ash" | "bash" | "ksh" | "zsh") => None,
        _ => Some((shell, StaysPid1::Sometimes)),
    }
}

/// How long the command sleeps in all, unless it loops.
pub(super) fn sleep(command: &[String]) -> Option<Span> {
    let sleeps = words(command).zip(words(command).skip(1)).filter(|(word, _)| base_name(word) == "sleep");
    let length = |text: &str| text.parse::<f64>().map(Span::from).ok().or_else(|| text.parse().ok());
    let total: Span = sleeps.filter_map(|(_, text)| length(text)).sum();
    (total > Span::ZERO && !waits(command)).then_some(total)
}

/// Whether it calls a port of its own pod, once and without waiting.
pub(super) fn calls_own_pod(command: &[String]) -> bool {
    let is_own = |word: &str| ["localhost", "127.0.0.1", "[::1]"].iter().any(|host| word.contains(host));
    words(command).any(|word| ["curl", "wget", "nc", "grpcurl"].contains(&base_name(word)))
        && words(command).any(is_own)
        && !waits(command)
}

fn waits(command: &[String]) -> bool {
    words(command).any(|word| ["until", "while", "for"].contains(&word) || word.starts_with("--retry"))
}

/// The largest heap that these words allow a JVM under `limit`. The last `-Xmx` wins over any percentage.
pub(super) fn largest_heap(options: &[String], limit: u64) -> Option<u64> {
    let fixed = words(options).filter_map(|word| word.rsplit('=').next()?.strip_prefix("-Xmx")).last();
    if let Some(size) = fixed {
        let digits = size.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let rank = ["", "k", "m", "g", "t"].iter().position(|unit| unit.eq_ignore_ascii_case(&size[digits.len()..]))?;
        return Some(digits.parse::<u64>().ok()?.saturating_mul(1 << (10 * rank)));
    }
    let percent: f64 =
        words(options).filter_map(|word| word.strip_prefix("-XX:MaxRAMPercentage=")).last()?.parse().ok()?;
    Some((limit as f64 * percent / 100.0) as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(words: &[&str]) -> Vec<String> {
        words.iter().map(|word| word.to_string()).collect()
    }

    #[test]
    fn a_shell_lingers_unless_it_hands_over_or_traps() {
        let cases: [(&[&str], _); 10] = [
            (&["/bin/sh", "-c", "java -jar app.jar"], Some(StaysPid1::Sometimes)),
            (&["bash", "-ec", "migrate && serve"], Some(StaysPid1::Sometimes)),
            (&["bash", "-c", "serve 2>&1 | tee log"], Some(StaysPid1::Always)),
            (&["sh", "-c", "--", "while true; do work; done"], Some(StaysPid1::Always)),
            (&["sh", "-c", "# exec would be better\nserve & wait"], Some(StaysPid1::Always)),
            (&["bash", "-c", "serve \\\n --port 80\n"], None),
            (&["sh", "-c", "migrate;exec serve"], None),
            (&["sh", "-c", "trap 'exit 0' TERM; serve & wait"], None),
            (&["tini", "--", "sh", "-c", "serve | tee log"], None),
            (&["sh", "/entrypoint.sh"], None),
        ];
        for (words, expected) in cases {
            assert_eq!(shell_as_pid1(&command(words)).map(|(_, stays)| stays), expected, "{words:?}");
        }
    }

    #[test]
    fn sleeps_add_up_outside_loops() {
        assert_eq!(sleep(&command(&["/bin/sleep", "45"])), Some(Span::secs(45)));
        assert_eq!(sleep(&command(&["sh", "-c", "sleep 5s && quit; sleep 1m"])), Some(Span::secs(65)));
        assert_eq!(sleep(&command(&["sh", "-c", "while busy; do sleep 60; done"])), None);
    }

    #[test]
    fn the_heap_is_the_last_xmx_or_else_a_share() {
        assert_eq!(largest_heap(&command(&["-Xmx1g -XX:MaxRAMPercentage=10", "java -Xmx512M"]), 100), Some(512 << 20));
        assert_eq!(largest_heap(&command(&["-XX:MaxRAMPercentage=95.0"]), 200), Some(190));
        assert_eq!(largest_heap(&command(&["java", "-Xmx$(HEAP)"]), 200), None);
    }
}
