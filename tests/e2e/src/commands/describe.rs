//! The verdict in plain `kubectl describe`, as a Kubernetes Event.

use anyhow::{Context, Result, ensure};
use podvitals_lab::http::{items, text};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;

use super::namespace::{Namespace, TIMEOUT_SECONDS};
use crate::fixture::Fixture;

const REASON: &str = "ExitedWithError";
/// The source, the cause, the fix, and kubectl's sign of a count above 1.
const PARTS: [&str; 4] = [" podvitals ", "/data/index", "Fix: Set readOnly to false", " (x"];

/// Each object has one such Event, however many runs and replicas have failed.
pub fn shows_the_cause_and_the_fix(fixture: &Fixture) -> Result<()> {
    let namespace = Namespace::create(fixture, "describe")?;
    let pod = wait_for("a pod", TIMEOUT_SECONDS, || Ok(namespace.pods("indexer")?.pop()))?;
    for object in [format!("pod/{}", text(&pod["metadata"]["name"])), "deployment/indexer".to_owned()] {
        let lines = wait_for(&format!("the Event on {object}"), TIMEOUT_SECONDS, || {
            let described = namespace.kubectl(&format!("describe {object}")).read()?;
            let lines: Vec<_> = described.lines().filter(|line| line.contains(REASON)).collect();
            let is_whole = |line: &&str| PARTS.iter().all(|part| line.contains(part));
            ensure!(lines.iter().any(is_whole), "no line has all of {PARTS:?}:\n{described}");
            Ok(Some(lines.len()))
        })?;
        ensure!(lines == 1, "{object} has {lines} Events of one kind");
    }

    let path = format!("/apis/events.k8s.io/v1/namespaces/{}/events", namespace.name);
    let events = fixture.lab.api("GET", &path, None)?.json()?;
    let event = items(&events["items"]).find(|event| event["reason"] == REASON).context("events.k8s.io has none")?;
    ensure!(event["reportingController"] == "podvitals", "it is not from podvitals: {event}");
    ensure!(!events.to_string().contains("only-for-log-readers"), "an Event quotes a log: {events}");
    Ok(())
}
