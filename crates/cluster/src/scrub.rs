//! Makes text from a pod safe to keep: bounded, on one line, and without what may be a secret.

use podvitals_model::Name;

/// The most bytes kept of a message.
const MESSAGE_BYTES: usize = 512;
/// The most bytes kept of a name. Kubernetes' longest, a qualified label key, has 317.
const NAME_BYTES: usize = 320;

/// Why a runtime could not exec a program, in the words of runc and crun.
const EXEC_ERRORS: [&str; 6] = [
    "not found in $PATH",
    "no such file or directory",
    "permission denied",
    "is a directory",
    "not a directory",
    "exec format error",
];

/// After one of these, a runtime's error may quote the environment, the arguments or a hook's output.
const LEAKS_FOLLOW: [&str; 8] =
    [" environment variable", "setenv", " env", "stdout", "stderr", "output", "args", "command"];

/// A name, cut to a bound.
pub fn name(text: &str) -> Name {
    cut(text, NAME_BYTES).into()
}

/// A message on one line, cut to a bound, whose URLs have lost their credentials and queries.
pub fn message(text: &str) -> String {
    let words = cut(text, 8 * MESSAGE_BYTES).split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).map(without_url_secrets).collect::<Vec<_>>().join(" ");
    if line.len() > MESSAGE_BYTES { format!("{}…", cut(&line, MESSAGE_BYTES)) } else { line }
}

/// The program of a command whose first element may be a whole command line, even one that starts `KEY=value`.
pub(crate) fn program(first: &str) -> Name {
    let word = first.split_whitespace().next().unwrap_or_default();
    name(&without_url_secrets(word.split('=').next().unwrap_or_default()))
}

/// A URL's path without its query.
pub(crate) fn path(text: &str) -> Name {
    name(text.split(['?', '#', ';']).next().unwrap_or_default())
}

/// What is kept of a failed hook's message, which quotes its command and output: the exit status.
pub(crate) fn hook_error(text: &str) -> String {
    let status = text.split_once("' exited with ").and_then(|(_, rest)| rest.split(':').next()?.parse::<u8>().ok());
    status.map(|status| format!("exited with {status}")).unwrap_or_default()
}

/// A runtime's reason for not starting a container, with the program's path and none of its arguments.
pub(crate) fn runtime_error(text: &str) -> String {
    let text = cut(text, 8 * MESSAGE_BYTES);
    let lower = text.to_ascii_lowercase();
    let quoted = [("exec: \"", '"'), ("executable file `", '`'), ("exec container process `", '`')];
    if let Some(command) = quoted.iter().find_map(|(open, close)| text.split_once(open)?.1.split(*close).next()) {
        // Go quotes a line break as a backslash and a letter.
        let program = program(command.split('\\').next().unwrap_or_default());
        return match EXEC_ERRORS.iter().find(|error| lower.contains(&error.to_ascii_lowercase())) {
            Some(&"not found in $PATH") => format!("exec: \"{program}\": executable file not found in $PATH"),
            Some(error) => format!("exec: \"{program}\": {error}"),
            None => format!("exec: \"{program}\" failed"),
        };
    }
    let first = LEAKS_FOLLOW.iter().filter_map(|mark| Some((lower.find(mark)?, mark.len()))).min_by_key(|(at, _)| *at);
    let end = first.map(|(at, length)| at + length);
    // "no command specified" is the one harmless use of these words that is worth its ending.
    let kept = end.filter(|_| !lower.ends_with("no command specified")).map_or(text, |end| cut(text, end));
    let is_plain = |quote: &str| !quote.contains(|c: char| c.is_whitespace() || matches!(c, '=' | '\\'));
    let parts =
        kept.split('"').enumerate().map(|(index, part)| if index % 2 == 0 || is_plain(part) { part } else { "…" });
    message(&parts.collect::<Vec<_>>().join("\""))
}

fn without_url_secrets(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://") else { return word.to_owned() };
    let rest = rest.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runtime_error_keeps_the_program_and_nothing_after_it() {
        let cases = [
            (
                r#"runc create failed: exec: "serve --key hunter2": executable file not found in $PATH: unknown"#,
                r#"exec: "serve": executable file not found in $PATH"#,
            ),
            (
                r#"exec: "/app/run\nhunter2": stat /app/run hunter2: no such file or directory"#,
                r#"exec: "/app/run": no such file or directory"#,
            ),
            (
                "executable file `KEY=hunter2 serve` not found in $PATH: No such file or directory",
                r#"exec: "KEY": executable file not found in $PATH"#,
            ),
            (r#"init: invalid environment variable "KEY=hunter2\x00""#, "init: invalid environment variable"),
            ("error running hook #0: exit status 1, stdout: hunter2", "error running hook #0: exit status 1, stdout"),
            (r#"error mounting "/a" to "b hunter2": read-only"#, r#"error mounting "/a" to "…": read-only"#),
            ("failed to generate spec: no command specified", "failed to generate spec: no command specified"),
        ];
        for (said, kept) in cases {
            assert_eq!(runtime_error(said), kept);
        }
    }

    #[test]
    fn a_hook_error_keeps_only_the_status() {
        let said =
            "Exec lifecycle hook ([login hunter2]) failed - error: command 'login hunter2' exited with 3: hunter2";
        assert_eq!(hook_error(said), "exited with 3");
        assert_eq!(hook_error("HTTP lifecycle hook (/in?key=hunter2) failed"), "");
    }

    #[test]
    fn a_message_is_one_bounded_line_without_url_secrets() {
        let said = "Get https://me:hunter2@registry.test/v2/a@sha256:1?signature=hunter2\r\n\x1b[31mdenied";
        assert_eq!(message(said), "Get https://registry.test/v2/a@sha256:1 [31mdenied");
        assert!(message(&"€".repeat(9999)).len() <= MESSAGE_BYTES + '…'.len_utf8());
    }
}
