//! The agent loses the API server, and a pod is deleted meanwhile.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use serde_json::{Value, json};

use crate::agent::{Agent, metric};
use crate::fixture::Fixture;
use crate::pod::{TestPod, gaps};

/// The connection is reset, and no new one can be made for a while.
pub fn api_server_away(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let (pod, agent) = (TestPod::ignoring_sigterm(lab)?, Agent::find(lab)?);
    let service = lab.api("GET", "/api/v1/namespaces/default/services/kubernetes", None)?.json()?;
    let address = service["spec"]["clusterIP"].as_str().context("the kubernetes Service has no address")?;
    let in_agent = |command: String| lab.node(&format!("nsenter --target {} --net {command}", agent.pid)).map(drop);
    in_agent(format!("ip route add unreachable {address}"))?;
    let during = in_agent(format!("ss --kill dst {address}")).and_then(|()| {
        pod.wait("an open gap", |it| gaps(it, "watch_down").iter().any(|gap| gap["end"].is_null()))?;
        ensure!(metric(lab, &["podvitals_watch_up"])? == 0.0, "the metrics show no outage");
        pod.delete()
    });
    in_agent(format!("ip route del unreachable {address}")).and(during)?;
    expect_late_removal(&pod)
}

/// Packets vanish for five minutes, and meanwhile the API server forgets the events that the agent has missed.
pub fn silent_outage(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let (pod, bystander, agent) = (TestPod::ignoring_sigterm(lab)?, TestPod::ignoring_sigterm(lab)?, Agent::find(lab)?);
    // It fits no node, so its changes fill the API server's cache and cost kubelet nothing.
    let churned = TestPod::unschedulable(lab)?;
    let route = |verb| lab.inside("ip").args(["route", verb, "blackhole", &agent.address]).run();
    let (began, version) = (Instant::now(), lab.api("GET", "/api/v1/pods?limit=1", None)?.json()?);
    let version = version["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
    route("add")?;
    let during = pod.delete().and_then(|()| {
        pod.wait("an open gap", |it| gaps(it, "watch_down").iter().any(|gap| gap["end"].is_null()))?;
        wait_for("the watch to expire", 600, || {
            for _ in 0..50 {
                let change = json!({"metadata": {"annotations": {"churn": format!("{:?}", began.elapsed())}}});
                lab.api("PATCH", &churned.path, Some(&change))?.text()?;
            }
            let watch =
                lab.api("GET", &format!("/api/v1/pods?watch=1&timeoutSeconds=1&resourceVersion={version}"), None)?;
            let mut events = watch.body.lines().flat_map(serde_json::from_str::<Value>);
            Ok(events.any(|event| event["type"] == "ERROR" && event["object"]["code"] == 410).then_some(()))
        })?;
        sleep(Duration::from_secs(300).saturating_sub(began.elapsed()));
        Ok(())
    });
    route("del").and(during)?;
    expect_late_removal(&pod)?;
    bystander.expect_verdict().map(drop)
}

/// The kernel saw the stop, and the watch tells of the removal afterwards.
fn expect_late_removal(pod: &TestPod) -> Result<()> {
    let timeline = pod.wait("the removal and the gap's end", |it| {
        it["pod"]["removed"].is_string() && gaps(it, "watch_down").iter().all(|gap| gap["end"].is_string())
    })?;
    let run = &timeline["runs"][0];
    ensure!(!gaps(&timeline, "watch_down").is_empty(), "the outage left no gap");
    ensure!(
        run["exitCode"] == 137 && ["deletion", "unknown"].iter().any(|it| run["trigger"] == *it),
        "the run is {run}"
    );
    Ok(())
}
