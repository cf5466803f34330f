//! Colour, width, pipes, and text that would drive a terminal.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::run::*;

const NAME: &str = "\u{1b}[2J\u{9b}1m";
const MESSAGE: &str = "\u{1b}]0;title\u{7}\rall is well \u{202e}gnp.exe";

/// A real OOM kill, with escapes in the victim's name and in an Event.
fn hostile() -> String {
    let mut lines: Vec<Value> =
        recordings(&["oom-at-limit"]).lines().map(|line| serde_json::from_str(line).expect("JSON")).collect();
    let victims = lines.iter_mut().filter_map(|line| line.pointer_mut("/fact/oom/victim/name"));
    assert!(victims.map(|name| *name = NAME.into()).count() > 0);
    let last = lines[lines.len() - 1].clone();
    let event =
        json!({"kind": "mountFailed", "container": null, "message": MESSAGE, "count": 1, "first": last["time"]});
    lines.push(json!({"time": last["time"], "pod": last["pod"], "fact": {"event": event}}));
    lines.iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn escapes_from_a_pod_stay_text() {
    let pod = hostile();
    let formats =
        ["why", "timeline", "list"].map(|command| ["wide", "json", "yaml"].map(|o| format!("{command} -o {o}")));
    for question in formats.concat().iter().map(String::as_str).chain(["export"]) {
        let answer = replay(&pod, question).answer();
        assert!(!answer.contains(['\u{1b}', '\u{9b}', '\u{7}', '\r', '\u{202e}']), "{question}: {answer:?}");
    }
    let timeline = replay(&pod, "timeline -o wide").answer();
    assert!(timeline.contains(r"\u{1b}[2J\u{9b}1m") && timeline.contains(r"\u{7}\rall is well \u{202e}"), "{timeline}");
    let events = replay(&pod, "timeline -o json").json()["events"].take();
    assert!(events.as_array().unwrap().iter().any(|event| event["message"] == MESSAGE), "JSON keeps the value");
}

#[test]
fn colour_is_for_those_who_ask() {
    let has_colour = |variables: &[&str]| {
        let mut command = podvitals("replay -");
        command.envs(variables.iter().map(|name| (name, "1")));
        feed(&mut command, recordings(&["oom-at-limit"])).answer().contains('\u{1b}')
    };
    assert_eq!([&[][..], &["CLICOLOR_FORCE"], &["CLICOLOR_FORCE", "NO_COLOR"]].map(has_colour), [false, true, false]);
}

#[test]
fn answers_fit_the_terminal() {
    let (crashing, rollout) = (recordings(&["crash-loop"]), rollout());
    let cases = [(&crashing, "why"), (&crashing, "timeline"), (&rollout, "why"), (&rollout, "rollout")];
    for ((recording, question), columns) in cases.into_iter().flat_map(|case| [(case, 60), (case, 80)]) {
        let answer = feed(podvitals(&format!("replay - {question}")).env("COLUMNS", columns.to_string()), recording);
        let answer = answer.answer();
        assert!(answer.lines().all(|line| line.width() <= columns), "{question} in {columns} columns:\n{answer}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_opens_no_gate() {
    for (question, status) in [("timeline", 0), ("list --fail-on warning", 3)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = podvitals(&format!("replay - {question}"));
        let mut child = command.stdin(Stdio::piped()).stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(recordings(&["oom-at-limit"]).as_bytes()).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(status), Vec::new()), "{question}");
    }
}
