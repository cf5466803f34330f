//! The closed loop: `advise -o patch` is applied until the finding is gone.

use anyhow::{Result, bail, ensure};
use podvitals_lab::http::{self, items};
use podvitals_lab::progress::{in_parallel, wait_for};
use serde_json::Value;

use super::namespace::{Namespace, TIMEOUT_SECONDS, required_text};
use crate::fixture::Fixture;

const MOST_PATCHES: usize = 3;

struct Case {
    /// Its Deployment in `tests/e2e/manifests/advice.yaml`.
    app: &'static str,
    finding: &'static str,
    /// Its trouble shows only when a pod is deleted.
    needs_a_stop: bool,
}

const CASES: [Case; 3] = [
    Case { app: "slow-starter", finding: "killed_while_starting", needs_a_stop: false },
    Case { app: "slow-drainer", finding: "stop_too_slow", needs_a_stop: true },
    Case { app: "oom-victim", finding: "oom_limit", needs_a_stop: false },
];

/// Each needs at most three patches.
pub fn cures_three_workloads(fixture: &Fixture) -> Result<()> {
    let namespace = &Namespace::create(fixture, "advice")?;
    in_parallel(&CASES, |case| cure(namespace, case)).into_iter().collect()
}

fn cure(namespace: &Namespace, case: &Case) -> Result<()> {
    let (Case { app, finding, .. }, mut tried) = (case, Vec::new());
    for patches in 0..=MOST_PATCHES {
        let timeline = try_next_revision(namespace, case, &mut tried)?;
        let alarms: Vec<_> = alarms(&timeline).collect();
        if alarms.is_empty() {
            ensure!(patches > 0, "{app} was never in trouble");
            println!("{app}: no finding, after patch {patches}");
            return Ok(());
        }
        ensure!(patches > 0 || alarms.contains(finding), "{app} should have {finding}, and has {alarms:?}");
        println!("{app}: {}, so {}", alarms.join(" and "), namespace.follow_advice(app)?);
    }
    bail!("{app} is still in trouble after {MOST_PATCHES} patches")
}

/// Waits for a pod of a revision that was not tried yet, and for its timeline to show how it fared.
fn try_next_revision(namespace: &Namespace, case: &Case, tried: &mut Vec<Value>) -> Result<Value> {
    let revision = |pod: &Value| pod["metadata"]["labels"]["pod-template-hash"].clone();
    let pod = wait_for(&format!("a new pod of {}", case.app), TIMEOUT_SECONDS, || {
        Ok(namespace.pods(case.app)?.into_iter().find(|pod| !tried.contains(&revision(pod))))
    })?;
    tried.push(revision(&pod));
    let (name, uid) = (required_text(&pod["metadata"]["name"])?, required_text(&pod["metadata"]["uid"])?);
    let url = format!("{}/api/v1/pods/{uid}", namespace.lab.url()?);
    let until = |what: &str, holds: fn(&Value) -> bool| {
        wait_for(&format!("{name} to {what}"), TIMEOUT_SECONDS, || Ok(Some(http::get(&url)?.json()?).filter(holds)))
    };
    let started = until("be ready or die", |timeline| {
        timeline["pod"]["ready"].is_string() || timeline["runs"][0]["settled"] == true
    })?;
    if !case.needs_a_stop {
        ensure!(started["pod"]["ready"].is_string() || alarms(&started).count() > 0, "{name} died with no finding");
        return Ok(started);
    }
    namespace.lab.api("DELETE", &format!("/api/v1/namespaces/{}/pods/{name}", namespace.name), None)?.text()?;
    until("stop", |timeline| timeline["runs"][0]["settled"] == true)
}

/// The codes of the findings above `info`.
fn alarms(timeline: &Value) -> impl Iterator<Item = &str> {
    let findings = items(&timeline["findings"]).filter(|finding| finding["severity"] != "info");
    findings.filter_map(|finding| finding["code"].as_str())
}
