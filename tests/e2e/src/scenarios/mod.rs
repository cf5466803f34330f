//! Playing the pods under tests/scenarios on the lab, and judging podvitals' answers.

mod play;

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::{Cgroups, Lab};
use podvitals_lab::{checkout, http, progress};
use podvitals_scenarios::Scenario;

pub use self::play::Outcome;
pub(crate) use self::play::play;

/// The most that are played at a time.
pub const JOBS: usize = 4;
/// A scenario joins others only when the node has this much to spare. On an overloaded node a pod does something else
/// than its scenario says, so a slow machine must play fewer at a time.
const SPARE_CPUS: f64 = 0.5;

/// The scenarios with these names, in this order.
pub fn named(names: &[impl AsRef<str>]) -> Result<Vec<Scenario>> {
    let mut all = podvitals_scenarios::all()?;
    let take = |name: &str| {
        let index = all.iter().position(|scenario| scenario.name == name);
        Ok(all.swap_remove(index.with_context(|| format!("no scenario is named {name}, or it is given twice"))?))
    };
    names.iter().map(AsRef::as_ref).map(take).collect()
}

/// Leaves out, and names, those that need another kind of lab.
pub fn playable(lab: &Lab, mut scenarios: Vec<Scenario>) -> Result<Vec<Scenario>> {
    let has_hub = lab.url()? != lab.agent_url();
    let cgroups = if lab.options.cgroups == Cgroups::V1 { 1 } else { 2 };
    scenarios.retain(|Scenario { name, needs, .. }| {
        let lacks = match needs.cgroups {
            Some(version) if version != cgroups => format!("cgroup v{version}"),
            _ if needs.kubernetes > lab.options.kubernetes_minor() => format!("Kubernetes 1.{}", needs.kubernetes),
            _ if needs.hub && !has_hub => "the hub".into(),
            _ => return true,
        };
        println!("skip  {name}: needs {lacks}");
        false
    });
    Ok(scenarios)
}

/// Plays each once: up to `jobs` at a time, then singly those that must be alone. Tells `report` of each as it ends.
pub fn play_all(
    lab: &Lab,
    scenarios: &[Scenario],
    jobs: usize,
    report: impl Fn(&Scenario, &Outcome) -> Result<()> + Sync,
) -> Result<Vec<Outcome>> {
    let images: BTreeSet<_> = scenarios.iter().filter_map(|scenario| scenario.needs.image.as_deref()).collect();
    images.into_iter().try_for_each(|image| lab.load(image))?;
    let url = lab.url()?;
    let play = |scenario| {
        let outcome = play::play(lab, &url, scenario);
        report(scenario, &outcome).map(|()| outcome)
    };

    let (queue, playing) = (Mutex::new(scenarios.iter().filter(|scenario| !scenario.alone)), AtomicUsize::new(0));
    let next = || {
        let mut queue = queue.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(scenario) = queue.next() else { return Ok(None) };
        while playing.load(Ordering::SeqCst) > 0 && lab.idle_cpus()? < SPARE_CPUS {}
        playing.fetch_add(1, Ordering::SeqCst);
        anyhow::Ok(Some(scenario))
    };
    let played = progress::in_parallel(0..jobs, |_| {
        let mut outcomes = Vec::new();
        while let Some(scenario) = next()? {
            let outcome = play(scenario);
            playing.fetch_sub(1, Ordering::SeqCst);
            outcomes.push(outcome?);
        }
        Ok(outcomes)
    });
    let mut outcomes = played.into_iter().collect::<Result<Vec<_>>>()?.concat();
    for scenario in scenarios.iter().filter(|scenario| scenario.alone) {
        wait_for_quiet(lab, &outcomes)?;
        outcomes.push(play(scenario)?);
        progress::wait_for("the node to recover", 300, || Ok(lab.node_takes_pods()?.then_some(())))?;
        lab.wait_for_podvitals()?;
    }
    Ok(outcomes)
}

/// Prints one line, and keeps what is needed to look into a wrong answer.
pub fn print(scenario: &Scenario, outcome: &Outcome) -> Result<()> {
    let (name, seconds) = (&scenario.name, outcome.time.as_secs());
    if outcome.faults.is_empty() {
        println!("ok    {name} ({seconds}s)");
        return Ok(());
    }
    println!("FAIL  {name} ({seconds}s): {}", outcome.faults.join("; "));
    let path = failures_dir().join(name);
    fs::create_dir_all(failures_dir())?;
    fs::write(path.with_extension("json"), format!("{:#}\n", outcome.timeline))?;
    Ok(fs::write(path.with_extension("jsonl"), outcome.recording.as_deref().unwrap_or_default())?)
}

/// Fails unless something was played, and every answer was right.
pub fn ensure_right(outcomes: &[Outcome]) -> Result<()> {
    ensure!(!outcomes.is_empty(), "this lab can play none of the scenarios");
    let wrong: Vec<_> = outcomes.iter().filter(|it| !it.faults.is_empty()).map(|it| it.name.as_str()).collect();
    ensure!(wrong.is_empty(), "wrong answers, kept in {}: {}", failures_dir().display(), wrong.join(", "));
    Ok(())
}

fn failures_dir() -> PathBuf {
    checkout::target_dir().join("failed-scenarios")
}

fn wait_for_quiet(lab: &Lab, played: &[Outcome]) -> Result<()> {
    progress::wait_for("the pods of earlier scenarios to go", 300, || {
        let pods = lab.api("GET", "/api/v1/pods", None)?.json()?;
        let mut namespaces = http::items(&pods["items"]).map(|pod| &pod["metadata"]["namespace"]);
        Ok(namespaces.all(|namespace| played.iter().all(|outcome| *namespace != outcome.namespace)).then_some(()))
    })
}
