//! The node around the agent is in trouble.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http;
use podvitals_lab::progress::wait_for;
use serde_json::{Value, json};

use crate::agent::{Agent, metric};
use crate::fixture::Fixture;
use crate::pod::{TestPod, disable_oom_group_kill, gaps, pod_cgroup};
use crate::scenarios;

const STATE_DIR: &str = "/var/lib/podvitals";
/// Forks, signals and runs out of memory as fast as it can, once group kills are off.
const NOISE: &str = "until grep -q 0 /sys/fs/cgroup/memory.oom.group; do sleep 1; done
    while :; do /bin/true; done &
    while :; do sleep 9 & kill -9 $!; wait $!; done 2>/dev/null &
    while :; do sh -c 'echo 1000 >/proc/self/oom_score_adj; exec dd if=/dev/zero of=/dev/null bs=200M'; done 2>/dev/null";
const BESIDE_NOISE: [&str; 4] = ["pid1-no-handler", "oom-at-limit", "killed-from-the-node", "tini-stops-cleanly"];

/// One pod's flood of events spoils no other's answer.
pub fn noisy_neighbour(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let dropped = |reason| metric(lab, &["podvitals_events_dropped_total", reason]);
    let (over_budget, ring_full) = (dropped("over_budget")?, dropped("ring_full")?);
    let container = json!({"command": ["sh", "-c", NOISE], "resources": {"limits": {"memory": "32Mi"}}});
    let neighbour = TestPod::create(lab, container)?;
    neighbour.wait_until_ready()?;
    // While one victim's memory is being freed, the kernel would take the loops as the next.
    let processes = format!("$(cat {}/*/cgroup.procs)", pod_cgroup(&neighbour.uid));
    lab.node(&format!("for pid in {processes}; do echo -1000 >/proc/$pid/oom_score_adj || :; done"))?;
    disable_oom_group_kill(lab, &neighbour.uid)?;
    neighbour.wait("its OOM kills", |timeline| timeline["findings"].to_string().contains("\"oom_child\""))?;

    let outcomes = scenarios::play_all(lab, &scenarios::named(&BESIDE_NOISE)?, 2, scenarios::print)?;
    scenarios::ensure_right(&outcomes).context("beside the noise")?;
    neighbour.wait_until_ready().context("the noise ended early")?;
    ensure!(dropped("over_budget")? > over_budget, "the neighbour never ran out of its budget");
    ensure!(dropped("ring_full")? == ring_full, "the neighbour filled the ring");
    neighbour.delete()
}

/// The store gets a small file system of its own, so that kubelet's stays free.
pub fn full_disk(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let agent = Agent::find(lab)?;
    lab.node(&format!("mount -t tmpfs -o size=1m tmpfs {STATE_DIR}"))?;
    let during = agent.replace(lab).and_then(|_| {
        let pod = TestPod::ignoring_sigterm(lab)?;
        lab.node(&format!("! cat /dev/zero >{STATE_DIR}/filler"))?;
        wait_for("the store to fail", 120, || {
            Ok((metric(lab, &["podvitals_store_faults_total"])? > 0.0).then_some(()))
        })?;
        pod.expect_verdict()?;
        http::get(&format!("{}/readyz", lab.agent_url()))?.text().map(drop)
    });
    lab.node(&format!("umount --lazy {STATE_DIR}"))?;
    Agent::find(lab)?.replace(lab).and(during)
}

/// The node's clock jumps forward, and later back.
pub fn stepped_clock(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let step = |lab: &Lab, by| lab.node(&format!("date --set='{by} seconds'")).map(drop);
    let verdict = || TestPod::ignoring_sigterm(lab)?.expect_verdict().map(drop);
    let start_pod = || anyhow::Ok((Instant::now(), TestPod::ignoring_sigterm(lab)?));
    let through_forward = start_pod()?;
    step(lab, "+90")?;
    let ahead = verdict_across(through_forward, "forward").and_then(|()| verdict()).context("with the clock ahead");
    let through_back = start_pod();
    step(lab, "-90").and(ahead)?;
    verdict_across(through_back?, "back").context("of a pod that lived through a step back")?;
    verdict().context("after a step back")
}

/// Expects the right verdict and the true age of a pod that has lived through one step, and no doubt about either.
fn verdict_across((created, pod): (Instant, TestPod), direction: &str) -> Result<()> {
    pod.expect_verdict()?;
    let timeline = pod.wait("its timeline", |_| true)?;
    let steps: Vec<_> = gaps(&timeline, "clock_stepped").iter().map(|gap| gap[direction] == true).collect();
    ensure!(steps == [true], "a step left the gaps {}", timeline["gaps"]);
    ensure!(gaps(&timeline["assessment"], "clock_stepped").is_empty(), "a step left {}", timeline["assessment"]);

    let time = |time: &Value| anyhow::Ok(time.as_str().context("a time is missing")?.parse::<jiff::Timestamp>()?);
    let (run, now) = (&timeline["runs"][0], time(&timeline["asOf"])?);
    let moments = [&timeline["pod"]["created"], &run["start"], &run["end"], &timeline["pod"]["removed"]];
    let moments = moments.into_iter().map(time).collect::<Result<Vec<_>>>()?;
    ensure!(moments.is_sorted(), "its creation, start, end and removal are at {moments:?}");
    let (age, true_age) = (now.duration_since(moments[0]).as_secs_f64(), created.elapsed().as_secs_f64());
    ensure!((age - true_age).abs() < 20.0, "it is {true_age:.0} s old, and its timeline says {age:.0} s");
    Ok(())
}
