//! The agent's process ends, and another takes over its store.

use std::thread::sleep;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::progress::wait_for;

use crate::agent::Agent;
use crate::fixture::Fixture;
use crate::pod::{TestPod, gaps};

/// One `kill -9`.
pub fn kill(Fixture { lab, .. }: &Fixture) -> Result<()> {
    across_restarts(lab, 1, || kill_while_a_pod_runs(lab))
}

/// Three in a row, so that kubelet backs off.
pub fn kills_at_random(Fixture { lab, .. }: &Fixture) -> Result<()> {
    across_restarts(lab, 3, || kill_while_a_pod_runs(lab))
}

/// Calls `restart` so many times. An earlier death must be remembered by agent and hub and not counted again, and a pod
/// that lives through it all must show each gap and still get its verdict.
pub(crate) fn across_restarts(lab: &Lab, times: usize, restart: impl Fn() -> Result<()>) -> Result<()> {
    let (dead, living) = (TestPod::failing(lab)?, TestPod::ignoring_sigterm(lab)?);
    dead.expect_counted_once()?;
    let before = dead.wait("its finding", |timeline| timeline["findings"][0]["code"] == "exited_with_error")?;
    dead.delete()?;
    dead.wait("its removal", |timeline| timeline["pod"]["removed"].is_string())?;

    (0..times).try_for_each(|_| restart())?;

    let timeline = living.expect_verdict()?;
    ensure!(gaps(&timeline, "agent_down").len() == times, "{times} restarts left the gaps {}", timeline["gaps"]);
    // The living pod's finding is counted by now, so a second count of the dead pod's would show too.
    ensure!(dead.findings_counted()? == 0.0, "an earlier finding was counted again");
    for server in [lab.agent_url(), lab.url()?] {
        let evidence = &before["findings"][0]["evidence"];
        dead.wait_at(&server, "the earlier answer", |timeline| timeline["findings"][0]["evidence"] == *evidence)?;
    }
    Ok(())
}

/// The kill falls somewhere in a pod's start or death.
fn kill_while_a_pod_runs(lab: &Lab) -> Result<()> {
    let (agent, passing) = (Agent::find(lab)?, TestPod::failing(lab)?);
    sleep(Duration::from_micros(SystemTime::UNIX_EPOCH.elapsed()?.subsec_micros().into()) * 6);
    lab.node(&format!("kill -9 {}", agent.pid))?;
    agent.successor(lab)?;
    let is_explained = |timeline: &serde_json::Value| timeline["findings"][0]["code"] == "exited_with_error";
    passing.wait("the death that the kill overlapped", is_explained).map(drop)
}

/// A reset, with no shutdown. Nobody sees the end of what ran, so nobody may be blamed for it.
pub fn reboot(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let (dead, living, agent) = (TestPod::failing(lab)?, TestPod::ignoring_sigterm(lab)?, Agent::find(lab)?);
    dead.expect_counted_once()?;
    let boot = || lab.node("cat /proc/sys/kernel/random/boot_id");
    let before = boot()?;
    lab.node("sync; systemd-run --on-active=2 --timer-property=AccuracySec=1ms sh -c 'echo b >/proc/sysrq-trigger'")?;
    // A connection that the reset cuts would hang, so Kubernetes is asked instead of the node.
    wait_for("the node to boot again", 600, || {
        let node = lab.api("GET", "/api/v1/nodes/node1", None)?.json()?;
        Ok((node["status"]["nodeInfo"]["bootID"] != before.trim()).then_some(()))
    })?;
    agent.successor(lab)?;
    lab.wait_for_podvitals()?;

    dead.wait("the earlier death", |timeline| timeline["findings"][0]["code"] == "exited_with_error")?;
    let timeline = living.wait("the end of the run", |timeline| timeline["runs"][0]["settled"] == true)?;
    ensure!(timeline["runs"][0]["ending"] == "lost", "the run is {}", timeline["runs"][0]);
    ensure!(!gaps(&timeline, "agent_down").is_empty(), "the reboot left no gap");
    ensure!(timeline["findings"][0].is_null(), "the reboot was taken for {}", timeline["findings"]);
    TestPod::ignoring_sigterm(lab)?.expect_verdict().map(drop)
}
