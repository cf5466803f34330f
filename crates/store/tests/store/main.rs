//! The store on real files.

#![cfg(test)]

mod faults;
mod format;
mod packing;
mod queue;
mod retention;
mod search;

use std::fs;
use std::path::{Path, PathBuf};

use podvitals_analysis::Analyze;
use podvitals_model::observation::{Delivery, NodeChange, PodSpec};
use podvitals_model::recording::{self, Recording};
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time};
use podvitals_store::{Limits, Position, Query, Store};

const START: Time = Time::from_nanos(1_767_225_600_000_000_000);
/// Long after every recording.
const LATER: Time = Time::from_nanos(2_000_000_000_000_000_000);

#[derive(Clone, Copy, PartialEq)]
enum State {
    Healthy,
    Troubled,
    Running,
}

/// Stores a pod of about 2 kB whose last change came that long after [`START`]. Its UID is its name.
fn add(store: &Store, name: &str, state: State, seconds: i64) {
    let (uid, time) = (PodUid::new(name), START + Span::secs(seconds));
    let spec = PodSpec {
        namespace: "shop".into(),
        name: name.into(),
        node: Some("node1".into()),
        created: time,
        settings: [("padding".into(), "x".repeat(1500).into())].into(),
        ..PodSpec::default()
    };
    let end = match state {
        State::Healthy => Some(Fact::Removed(Delivery::Watched)),
        State::Troubled => Some(Fact::Node(NodeChange::Removed)),
        State::Running => None,
    };
    let mut history = PodHistory::new(uid.clone());
    let facts = [Fact::Spec(spec.into())].into_iter().chain(end);
    history.extend(facts.map(|fact| Observation::of_pod(time, uid.clone(), fact)));
    let timeline = history.timeline(time + Span::secs(60));
    assert_eq!(
        (timeline.is_final(), timeline.findings.len()),
        (state != State::Running, (state == State::Troubled).into())
    );
    store.save(&history, &timeline).unwrap();
}

/// The pods of a scenario's recording, and its time.
fn recorded(scenario: &str) -> Recording {
    recording::read(&recording_text(scenario)).unwrap()
}

fn recording_text(scenario: &str) -> String {
    fs::read_to_string(format!("{}/../../tests/recordings/{scenario}.jsonl", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// Every pod's history.
fn histories(store: &Store) -> Vec<PodHistory> {
    let pods = store.find(&Query { controllers: true, ..Query::default() }, 5000).unwrap();
    pods.iter().map(|(uid, _)| store.load(uid).unwrap().unwrap()).collect()
}

/// How many observations are not in a pack.
fn rows(store: &Store) -> usize {
    store.read_after(Position::default(), usize::MAX).unwrap().1.lines().count()
}

fn has(store: &Store, name: &str) -> bool {
    store.load(&PodUid::new(name)).unwrap().is_some()
}

fn open(directory: impl AsRef<Path>) -> Store {
    Store::open(directory.as_ref(), Limits::AGENT).unwrap()
}

fn file(directory: impl AsRef<Path>) -> PathBuf {
    directory.as_ref().join("podvitals.db")
}

fn bytes_on_disk(directory: impl AsRef<Path>) -> u64 {
    fs::read_dir(directory).unwrap().map(|file| file.unwrap().metadata().unwrap().len()).sum()
}
