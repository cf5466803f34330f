//! A recording of each released format, with every kind of fact. The files never change.

use podvitals_model::recording::{self, Error, FORMAT};
use serde_json::Value;

const RECORDINGS: [&str; FORMAT as usize] = [include_str!("../formats/recording-1.jsonl")];

/// Whether `new` has all that `old` has. Later releases may add fields.
fn keeps(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| keeps(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| keeps(new, old))
        }
        _ => new == old,
    }
}

fn observations(text: &str) -> Vec<Value> {
    let lines = text.lines().map(|line| serde_json::from_str::<Value>(line).expect("a line of JSON"));
    lines.filter(|line| line.get("fact").is_some()).collect()
}

#[test]
fn every_format_opens_whole() {
    for text in RECORDINGS {
        let read = recording::read(text).unwrap();
        assert_eq!((read.missing, read.unknown), (0, 0));
        let written = observations(&recording::write(read.as_of, &read.pods).unwrap());
        for old in observations(text) {
            assert!(written.iter().any(|new| keeps(new, &old)), "lost: {old}");
        }
    }
}

#[test]
fn a_newer_format_is_refused_by_its_number() {
    let newer = format!("{{\"podvitalsRecording\":{}}}\n", FORMAT + 1);
    assert!(matches!(recording::read(&newer), Err(Error::Newer(format)) if format == FORMAT + 1));
}
