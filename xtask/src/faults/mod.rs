//! Faults that an agent must live through, on the lab. Each check undoes its fault, however it ends.

pub(crate) mod subject;

use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use self::subject::{Agent, Subject, gaps, metric};
use crate::http;
use crate::lab::Lab;
use crate::progress::wait_for;
use crate::shell::Run;
use crate::test::Session;

const STATE_DIR: &str = "/var/lib/podvitals";

pub(crate) fn kill(Session { lab, full, .. }: &Session) -> Result<()> {
    let (over, living) = (Subject::deaf(lab)?, Subject::deaf(lab)?);
    let before = over.expect_verdict()?;
    let kills = if *full { 4 } else { 1 };
    let mut agent = Agent::find(lab)?;
    for _ in 0..kills {
        // The kill falls somewhere in a pod's start or death.
        let passing = Subject::create(lab, json!({"command": ["sh", "-c", "sleep 1; exit 3"]}))?;
        sleep(Duration::from_micros(SystemTime::UNIX_EPOCH.elapsed()?.subsec_micros().into()) * 6);
        lab.node(&format!("kill -9 {}", agent.pid))?;
        agent = agent.successor(lab)?;
        passing.wait("the death that the kill overlapped", |it| it["findings"][0]["code"] == "exited_with_error")?;
    }
    let timeline = living.expect_verdict()?;
    ensure!(gaps(&timeline, "agent_down").len() == kills, "{kills} kills left the gaps {}", timeline["gaps"]);
    ensure!(over.timeline()?["findings"] == before["findings"], "an earlier answer changed");
    ensure!(over.findings_counted()? == 0.0, "an earlier finding was counted again");
    Ok(())
}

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
    let route = |verb| lab.inside("ip").args(["route", verb, "blackhole", &agent.address]).run();
    let (began, version) = (Instant::now(), lab.api("GET", "/api/v1/pods?limit=1", None)?.json()?);
    let version = version["metadata"]["resourceVersion"].as_str().context("the list has no version")?;
    route("add")?;
    let during = subject.delete().and_then(|()| {
        subject.wait("an open gap", |it| gaps(it, "watch_down").iter().any(|gap| gap["end"].is_null()))?;
        wait_for("the watch to expire", 600, || {
            for _ in 0..50 {
                let change = json!({"metadata": {"annotations": {"churn": format!("{:?}", began.elapsed())}}});
                lab.api("PATCH", &bystander.path, Some(&change))?.text()?;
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

/// The store gets a small file system of its own, so that kubelet's stays free.
pub(crate) fn full_disk(Session { lab, .. }: &Session) -> Result<()> {
    let agent = Agent::find(lab)?;
    lab.node(&format!("mount -t tmpfs -o size=8m tmpfs {STATE_DIR}"))?;
    let during = agent.replace(lab).and_then(|_| {
        let subject = Subject::deaf(lab)?;
        lab.node(&format!("! cat /dev/zero >{STATE_DIR}/filler"))?;
        wait_for("the store to fail", 120, || {
            Ok((metric(lab, &["podvitals_store_faults_total"])? > 0.0).then_some(()))
        })?;
        subject.expect_verdict()?;
        http::get(&format!("{}/readyz", lab.agent_url()))?.text().map(drop)
    });
    lab.node(&format!("umount --lazy {STATE_DIR}"))?;
    Agent::find(lab)?.replace(lab).and(during)
}

pub(crate) fn stepped_clock(Session { lab, .. }: &Session) -> Result<()> {
    let step = |lab: &Lab, by| lab.node(&format!("date --set='{by} minutes'")).map(drop);
    let verdict = || Subject::deaf(lab)?.expect_verdict().map(drop);
    let through_forward = Subject::deaf(lab)?;
    step(lab, "+10")?;
    let ahead = through_forward.expect_verdict().and_then(|_| verdict()).context("with the clock ahead");
    let through_back = Subject::deaf(lab);
    step(lab, "-10").and(ahead)?;
    through_back?.expect_verdict().context("of a pod that lived through a step back")?;
    verdict().context("after a step back")
}
