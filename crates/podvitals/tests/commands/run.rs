//! Running the binary, with nothing of the developer's own environment.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

pub(crate) const PROGRAM: &str = env!("CARGO_BIN_EXE_podvitals");

#[derive(Debug, PartialEq)]
pub(crate) struct Outcome {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// A file of the checkout.
pub(crate) fn file(path: &str) -> String {
    fs::read_to_string(format!("{}/../../{path}", env!("CARGO_MANIFEST_DIR"))).expect(path).replace("\r\n", "\n")
}

/// Recordings of scenarios, joined end to end.
pub(crate) fn recordings(names: &[&str]) -> String {
    names.iter().map(|name| file(&format!("tests/recordings/{name}.jsonl"))).collect()
}

pub(crate) fn rollout() -> String {
    file("tests/browser/rollout.jsonl")
}

pub(crate) fn podvitals(words: &str) -> Command {
    let mut command = Command::new(PROGRAM);
    command.env_clear().env("HOME", env!("CARGO_TARGET_TMPDIR")).args(words.split_whitespace());
    command
}

pub(crate) fn feed(command: &mut Command, input: impl AsRef<[u8]>) -> Outcome {
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = child.expect("the binary starts");
    // It reads all of its input before it writes, or else none.
    _ = child.stdin.take().expect("piped").write_all(input.as_ref());
    let output = child.wait_with_output().expect("the binary ends");
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).expect("UTF-8"));
    Outcome { status: output.status.code().expect("no signal ended it"), stdout, stderr }
}

pub(crate) fn replay(recording: impl AsRef<[u8]>, question: &str) -> Outcome {
    feed(&mut podvitals(&format!("replay - {question}")), recording)
}

impl Outcome {
    /// Its standard output, given that it succeeded.
    #[track_caller]
    pub(crate) fn answer(self) -> String {
        assert_eq!(self.status, 0, "{self:#?}");
        self.stdout
    }

    #[track_caller]
    pub(crate) fn json(self) -> Value {
        serde_json::from_str(&self.answer()).expect("JSON")
    }

    /// It ended with `status`, and said this on standard error.
    #[track_caller]
    pub(crate) fn says(&self, status: i32, text: &str) {
        assert!(self.status == status && self.stderr.contains(text), "expected {status} and {text:?}: {self:#?}");
    }
}

/// A recording's lines, the header first.
pub(crate) fn lines(recording: &str) -> Vec<Value> {
    recording.lines().map(|line| serde_json::from_str(line).expect("JSON")).collect()
}

/// The recording of these lines, with the header's count put right.
pub(crate) fn joined(mut lines: Vec<Value>) -> String {
    lines[0]["observations"] = (lines.len() - 1).into();
    lines.iter().map(|line| format!("{line}\n")).collect()
}

/// The text has each part, in this order.
#[track_caller]
pub(crate) fn in_order(text: &str, parts: &[&str]) {
    let rest = parts.iter().try_fold(text, |rest, part| Some(rest.split_once(part)?.1));
    assert!(rest.is_some(), "expected {parts:?} in:\n{text}");
}
