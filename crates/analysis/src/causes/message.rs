//! What the end of a log says for or against a failed call. No text from here reaches an answer.

use std::net::SocketAddr;

use podvitals_model::observation::{Call, FailedCall, Target, WordsSource};
use podvitals_model::{Errno, Span, Time};

use crate::lifecycle::Run;

/// A program that dies of an error exits this soon after it has said so.
const FRESH: Span = Span::secs(3);

/// What runtimes and launchers print after the error itself.
const TRAILERS: [&str; 11] = [
    "node.js v",
    "npm ",
    "error command failed",
    "info visit https://yarnpkg",
    "note: run with `rust_backtrace",
    "(background on this error",
    "make: ***",
    "hint:",
    "detail:",
    "sentry is attempting",
    "waiting up to",
];
/// A line of only these words, with one of the first list, says that it ends and not why.
const ENDINGS: &str = "exit exiting exited shutting shut shutdown aborting aborted terminated terminating stopping \
    stopped bye goodbye";
const FILLERS: &str = "info error warn warning fatal notice log level msg message time ts utc status code with down \
    now main master process app application server database system is core dumped complete";

/// It goes on in spite of what it reports.
const NON_FATAL_PHRASES: [&str; 7] =
    [" continuing", " falling back", " using default", " skipping", " ignoring", " ignored", " optional"];
/// It names an error of some kind.
const ERRORS: [&str; 13] = [
    "error",
    "exception",
    "panic",
    "fatal",
    "emerg",
    "invalid",
    "required",
    "missing",
    "unknown",
    "unsupported",
    "assert",
    "usage:",
    "failed",
];
/// It names an error that no system call is behind, whatever other words it has.
const OWN_ERRORS: [&str; 9] = [
    "not set",
    "must be set",
    "is required",
    "unbound variable",
    "keyerror",
    "syntaxerror",
    "nullpointer",
    "authentication failed",
    "permission denied for ",
];
const ABSENCE: [&str; 12] = [
    "not found",
    "notfound",
    "not exist",
    "n't exist",
    "not find",
    "n't find",
    "missing",
    "not open",
    "n't open",
    "to open",
    "not read",
    "unable to access",
];
const PARSING: [&str; 10] = [
    "pars",
    "invalid",
    "numberformat",
    "valid int",
    "not a valid",
    "must be",
    "bad_port",
    "bad number",
    "convert",
    "cast",
];

/// The last thing that a run said, in lower case. It is empty if it said nothing about then.
#[derive(Default)]
pub(super) struct Message(String);

impl Message {
    /// The final message of the log, if that was written just before `end`, and that of the termination message.
    pub(super) fn before(run: &Run, end: Time) -> Self {
        let is_fresh = |written: Time| end - written <= FRESH + run.throttled_between(written, end);
        let log = run.last_words(WordsSource::Log);
        // With `FallbackToLogsOnError` it is a copy of the log's end, and no fresher.
        let own = run.last_words(WordsSource::TerminationMessage);
        let own = own.filter(|own| log.is_none_or(|log| !log.lines.ends_with(&own.lines)));
        let words = log.filter(|log| log.written.is_some_and(is_fresh)).into_iter().chain(own);
        Self(words.flat_map(|words| final_message(&words.fact.lines)).collect::<Vec<_>>().join("\n").to_lowercase())
    }

    /// All that is kept of the log, for a worker, whose supervisor has the last word.
    pub(super) fn whole(run: &Run) -> Self {
        Self(run.last_words(WordsSource::Log).map(|log| log.lines.join("\n").to_lowercase()).unwrap_or_default())
    }

    pub(super) fn has_any(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.0.contains(phrase))
    }

    /// Whether it complains of this call's very target.
    pub(super) fn names(&self, call: &FailedCall) -> bool {
        let quotes_error = self.quotes_error(call);
        let is_named = match &call.target {
            Target::None => false,
            Target::Path(path) => {
                self.has_word(path) || self.has_tail_of(path, quotes_error || call.call == Call::Exec)
            }
            Target::Address(address) => self.has_port(address.port()),
            Target::Host(host) => self.has_word(host.trim_end_matches('.')),
        };
        let is_absent = call.errno == Errno::NOENT && call.call != Call::Resolve;
        let fits = if is_absent { self.has_any(&ABSENCE) } else { !self.contradicts(call) && self.is_on_topic(call) };
        is_named && (quotes_error || fits) && !self.is_warning()
    }

    /// Whether it has the words of this call's error, as C libraries, Go, Java or Node put them.
    pub(super) fn quotes_error(&self, call: &FailedCall) -> bool {
        let others: &[&str] = match (call.call, call.errno) {
            (Call::Resolve, _) => return self.blames_dns(),
            (Call::Fork, Errno::AGAIN) => {
                &["can't fork", "cannot fork", "start new thread", "native thread", "new os thread"]
            }
            (Call::Stat | Call::Exec, Errno::NOENT) => &[": not found", "command not found", "file not found"],
            (_, Errno::NOENT) => &["nosuchfile"],
            (_, Errno::ACCES) => &["accessdeniedexception"],
            (_, Errno::MFILE) => &["no file descriptors available"],
            (_, Errno::DQUOT) => &["quota exceeded"],
            (_, Errno::ADDRINUSE) => &["address in use", "already in use"],
            (_, Errno::ADDRNOTAVAIL) => &["address not available"],
            (_, Errno::NETUNREACH) => &["network unreachable"],
            (_, Errno::HOSTUNREACH) => &["host is unreachable"],
            (_, Errno::TIMEDOUT) => &["connect timed out", "operation timed out", "i/o timeout", "connecttimeout"],
            _ => &[],
        };
        let by_words = call.errno.words().is_some_and(|(name, text)| self.has_word(name) || self.0.contains(text));
        (by_words || self.has_any(others)) && !self.0.contains("permission denied for ")
    }

    /// Whether it has a resolver's words for a failed lookup.
    fn blames_dns(&self) -> bool {
        self.has_any(&[
            "name or service not known",
            "name does not resolve",
            "name resolution",
            "no address associated",
            "no such host",
            "server misbehaving",
            "enotfound",
            "eai_again",
            "gaierror",
            "unknownhost",
            "bad address",
            "host not found",
            "not resolve",
            "translate host name",
        ]) || self.has_any(&["lookup "]) && self.has_port(53)
    }

    /// Whether it gives another reason, or says that the program went on after this one.
    pub(super) fn contradicts(&self, call: &FailedCall) -> bool {
        if self.quotes_error(call) {
            return self.has_any(&NON_FATAL_PHRASES);
        }
        self.has_any(&OWN_ERRORS) || self.has_any(&ERRORS) && !self.is_on_topic(call)
    }

    pub(super) fn is_warning(&self) -> bool {
        self.has_any(&NON_FATAL_PHRASES)
            || (self.has_word("warn") || self.has_word("warning")) && !self.has_word("fatal")
    }

    /// Whether it could not parse a value such as `tcp://10.96.0.7:6379`, which is what kubelet gives `REDIS_PORT`.
    pub(super) fn rejects_service_address(&self) -> bool {
        let is_address = |rest: &str| {
            let address = rest.split(|letter: char| !letter.is_ascii_hexdigit() && !".:[]".contains(letter)).next();
            address.is_some_and(|address| address.trim_end_matches([':', '.']).parse::<SocketAddr>().is_ok())
        };
        let is_rejected = |line: &str| {
            line.split("tcp://").skip(1).any(is_address)
                && PARSING.iter().any(|word| line.contains(word))
                && !["refused", "dial ", "timeout", "timed out"].iter().any(|word| line.contains(word))
        };
        !self.is_warning() && self.0.lines().any(is_rejected)
    }

    fn is_on_topic(&self, call: &FailedCall) -> bool {
        self.has_any(match (call.call, call.errno) {
            (Call::Resolve, _) => &["resol", "lookup", "dns", "connect", "reach"],
            (Call::Connect, _) => &["connect", "refused", "reach", "dial", "timed out", "timeout", "unavailable"],
            (Call::Bind, _) => &["bind", "listen", "in use"],
            (Call::Fork, _) => &["fork", "new thread", "create thread", "pthread", "spawn"],
            (_, Errno::NOENT) => &["file", "not found"],
            (_, Errno::NOSPC | Errno::DQUOT) => &["no space", "disk", "is full", "write", "inotify", "watch"],
            (_, Errno::MFILE | Errno::NFILE) => &["open files", "descriptor", "inotify", "watch"],
            (_, Errno::NOEXEC) => &["format", "cannot execute"],
            _ => &["permi", "denied", "read-only", "readonly", "writ", "create", "to open", "not open", "privilege"],
        })
    }

    /// Whether it has the path's last components. A bare name such as `config` is also a word, so it counts only if asked.
    fn has_tail_of(&self, path: &str, even_bare: bool) -> bool {
        let path = path.to_lowercase();
        let words = self.0.split(|letter: char| letter.is_whitespace() || "'\"`:,()[]=\\".contains(letter));
        words.map(|word| word.trim_start_matches("./").trim_end_matches('.')).any(|word| {
            (even_bare || word.contains(['.', '/']))
                && word.len() > 1
                && path.strip_suffix(word).is_some_and(|rest| rest.ends_with('/'))
        })
    }

    fn has_port(&self, port: u16) -> bool {
        // A bare number may be a time or a line of source.
        [":", "port ", "port=", "port: ", "', "].iter().any(|before| {
            let port = format!("{before}{port}");
            self.0
                .match_indices(&port)
                .any(|(at, _)| !self.0[at + port.len()..].starts_with(|next: char| next.is_ascii_digit()))
        })
    }

    /// Whether it has this, and not as a part of a longer name.
    fn has_word(&self, word: &str) -> bool {
        let word = word.to_lowercase();
        let is_inner = |letter: char| letter.is_alphanumeric() || "_-".contains(letter);
        word.len() > 1
            && self.0.match_indices(&word).any(|(at, _)| {
                let after = &self.0[at + word.len()..];
                !self.0[..at].ends_with(is_inner)
                    && !after.strip_prefix(['.', '/']).unwrap_or(after).starts_with(is_inner)
            })
    }
}

/// The last entry that says something, with its indented lines but for the frames of a stack trace.
fn final_message(lines: &[String]) -> impl Iterator<Item = &str> {
    let is_entry = |line: &String| !line.is_empty() && !line.starts_with(char::is_whitespace);
    let last_before = |end: usize| lines[..end].iter().rposition(|line| is_entry(line) && !is_trailer(line));
    // Go's frames are not indented, and follow the panic.
    let range = match lines.iter().position(|line| line.starts_with("goroutine ")) {
        Some(frames) => {
            let is_panic = |line: &String| line.starts_with("panic: ") || line.starts_with("fatal error: ");
            lines[..frames].iter().rposition(is_panic).map(|panic| panic..frames)
        }
        None => last_before(lines.len()).map(|last| {
            // Java's chain of causes is one message.
            let earlier = |at: &usize| last_before(*at).filter(|_| lines[*at].starts_with("Caused by: "));
            std::iter::successors(Some(last), earlier).last().unwrap_or(last)..lines.len()
        }),
    };
    let is_frame = |line: &str| ["at ", "from ", "File \""].iter().any(|start| line.starts_with(start));
    lines[range.unwrap_or_default()]
        .iter()
        .map(|line| line.trim())
        .filter(move |line| !is_frame(line) && !is_trailer(line))
}

fn is_trailer(line: &str) -> bool {
    let line = line.to_lowercase();
    let is_in = |list: &str, word: &str| list.split(' ').any(|known| known == word);
    let words = line.split(|letter: char| !letter.is_alphabetic()).filter(|word| word.len() > 1);
    let only_ends = words.clone().any(|word| is_in(ENDINGS, word))
        && words.clone().all(|word| is_in(ENDINGS, word) || is_in(FILLERS, word));
    only_ends || words.count() == 0 || TRAILERS.iter().any(|start| line.starts_with(start))
}
