//! The agent loses the API server, and a pod is deleted meanwhile.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::agent::metric;
use super::subject::gaps;
use super::{Agent, Subject};
use crate::progress::wait_for;
use crate::shell::Run;
use crate::test::Session;

/// The connection is reset, and no new one can be made for a while.
pub(crate) fn api_server_away(Session { lab, .. }: &Session) -> Result<()> {
    let (subject, agent) = (Subject::deaf(lab)?, Agent::find(lab)?);
    let service = lab.api("GET", "/api/v1/namespaces/default/services/kubernetes", None)?.json()?;
    let address = service["spec"]["clusterIP"].as_str().context("the kubernetes Service has no address")?;
    let in_agent = |command: String| lab.node(&format!("nsenter --target {} --net {command}", agent.pid)).map(drop);
    in_agent(format!("ip route add unreachable {address}"))?;
    let during = in_agent(format!("ss --kill dst {address}")).and_then(|()| {
        subject.wait("an open gap", |it| gaps(it, "watch_down").iter().any(|gap| gap["end"].is_null()))?;
        ensure!(metric(lab, &["podvitals_watch_up"])? == 0.0, "the metrics show no outage");
        subject.delete()
    });
    in_agent(format!("ip route del unreachable {address}")).and(during)?;
    expect_late_removal(&subject)
}

/// Packets vanish for five minutes, and meanwhile the API server forgets the events that the agent has missed.
pub(crate) fn silent_outage(Session { lab, .. }: &Session) -> Result<()> {
    let (subject, bystander, agent) = (Subject::deaf(lab)?, Subject::deaf(lab)?, Agent::find(lab)?);
    // It fits no node, so its changes fill the API server's cache and cost kubelet nothing.
    let churned = Subject::unschedulable(lab)?;
    let route = |verb| lab.inside("ip").args(["route", verb, "blackhole", &agent.address]).run();
    let (began, version) = (Instant::now(), lab.api("GET", "/api/v1/pods?limit=1", None)?.json()?);
    let version = version["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
    route("add")?;
    let during = subject.delete().and_then(|()| {
        subject.wait("an open gap", |it| gaps(it, "watch_down").iter().any(|gap| gap["end"].is_null()))?;
        wait_for("the watch to expire", 600, || {
            for _ in 0..50 {
                let change = json!({"metadata": {"annotations": {"churn": format!("{:?}", began.elapsed())}}});
                lab.api("PATCH", &churned.path, Some(&change))?.text()?;
            }
            let watch =
                lab.api("GET", &format!("/api/v1/pods?watch=1&timeoutSeconds=1&resourceVersion={version}"), None)?;
            Ok(watch.body.contains("\"reason\":\"Expired\"").then_some(()))
        })?;
        sleep(Duration::from_secs(300).saturating_sub(began.elapsed()));
        Ok(())
    });
    route("del").and(during)?;
    expect_late_removal(&subject)?;
    bystander.expect_verdict().map(drop)
}

/// The kernel saw the stop, and the watch tells of the removal afterwards.
fn expect_late_removal(subject: &Subject) -> Result<()> {
    let timeline = subject.wait("the removal and the gap's end", |it| {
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
