//! Breaks a few pods on the lab, and shows what Kubernetes and podvitals each say of them.

use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http::text;
use podvitals_lab::progress;
use podvitals_lab::shell::{Run, command};
use podvitals_scenarios::Scenario;
use serde_json::Value;

use crate::scenarios::{self, Outcome};

/// The first four all exit with 137. The fifth logs nothing.
const SCENARIOS: [&str; 8] = [
    "shell-swallows-term",
    "drain-too-slow",
    "killed-from-the-node",
    "oom-from-tmpfs",
    "r-store-will-not-open",
    "r-chart-value-changed",
    "volume-missing",
    "tini-stops-cleanly",
];

/// Plays the pods on a lab that runs `binary`.
pub fn run(lab: &Lab, binary: &Path) -> Result<()> {
    let mut scenarios = scenarios::playable(lab, scenarios::named(&SCENARIOS)?)?;
    // The demo shows verdicts, and would only wait for a cure.
    scenarios.iter_mut().for_each(|scenario| scenario.cured.clear());
    let outcomes = progress::step(&format!("Playing {} pods", scenarios.len()), || {
        scenarios::play_all(lab, &scenarios, scenarios::JOBS, |scenario, outcome| {
            let story = story(binary, scenario, outcome)?;
            progress::suspended(|| println!("{story}"));
            Ok(())
        })
    })?;
    ensure!(outcomes.iter().all(|outcome| outcome.faults.is_empty()), "some answers were wrong");
    Ok(())
}

fn story(binary: &Path, scenario: &Scenario, outcome: &Outcome) -> Result<String> {
    let mut story = format!("\n━━ {}: {}\n", scenario.name, scenario.about);
    if !outcome.faults.is_empty() {
        return Ok(story + &format!("WRONG: {}", outcome.faults.join("; ")));
    }
    writeln!(story, "Kubernetes: {}\npodvitals:", kubernetes_view(&outcome.pod, outcome.pod_exists))?;
    // The recording is of the moment that Kubernetes' view is from. The pod has been cleared away since.
    let recording = outcome.recording.as_deref().context("no recording")?;
    for line in command(binary).args(["replay", "-"]).feed(recording.as_bytes())?.lines() {
        writeln!(story, "  {line}")?;
    }
    Ok(story.trim_end().to_owned())
}

/// All that the pod's status tells.
fn kubernetes_view(pod: &Value, exists: bool) -> String {
    let container = &pod["status"]["containerStatuses"][0];
    let ended = [&container["state"], &container["lastState"]].map(|state| &state["terminated"]);
    let state = match ended.into_iter().find(|ended| ended.is_object()) {
        Some(ended) => format!("{}, exit {}", text(&ended["reason"]), ended["exitCode"]),
        None if container["state"]["waiting"].is_object() => text(&container["state"]["waiting"]["reason"]).to_owned(),
        None => text(&pod["status"]["phase"]).to_owned(),
    };
    if exists {
        format!("{state}, restarts {}", container["restartCount"])
    } else {
        format!("NotFound (last seen: {state})")
    }
}
