//! What the agent and the core cost. Speed and memory are measured natively; on the lab, only what needs a node.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::build;
use crate::faults::subject::{Agent, Subject};
use crate::lab::Lab;
use crate::progress::wait_for;
use crate::shell::Run;

const PROBED_PODS: usize = 20;
const DEATHS: usize = 10;

/// Each in a process of its own, built as the released binary is.
pub(crate) fn native() -> Result<()> {
    for name in ["bench_replay", "bench_soak", "bench_full_node"] {
        let output = build::as_released("test", build::TARGET)
            .args(["--quiet", name, "--", "--ignored", "--nocapture"])
            .read()?;
        let is_chatter =
            |line: &&str| ["", "."].contains(line) || line.starts_with("running") || line.starts_with("test");
        output.lines().filter(|line| !is_chatter(line)).for_each(|line| println!("{line}"));
    }
    Ok(())
}

pub(crate) fn on_lab(lab: &Lab) -> Result<()> {
    exit_to_verdict(lab)?;
    idle_beside_kubelet(lab)
}

/// From the kernel's time of the exit to the time of the first answer with its finding, both on the node's clock.
fn exit_to_verdict(lab: &Lab) -> Result<()> {
    let mut delays = Vec::new();
    for _ in 0..DEATHS {
        let subject = Subject::create(lab, json!({"command": ["sh", "-c", "sleep 3; exit 3"]}))?;
        subject.wait("the pod to run", |timeline| timeline["runs"][0].is_object())?;
        let answer = wait_for("a verdict", 60, || {
            let mut answers = std::iter::repeat_with(|| subject.timeline()).take(1000);
            answers.find(|answer| !answer.as_ref().is_ok_and(|it| it["findings"][0].is_null())).transpose()
        })?;
        let time = |value: &serde_json::Value| serde_json::from_value::<jiff::Timestamp>(value.clone());
        delays.push(time(&answer["asOf"])?.duration_since(time(&answer["runs"][0]["end"])?).as_secs_f64());
    }
    delays.sort_by(f64::total_cmp);
    println!(
        "exit to verdict, {DEATHS} deaths: median {:.2} s, slowest {:.2} s",
        delays[DEATHS / 2],
        delays[DEATHS - 1]
    );
    Ok(())
}

fn idle_beside_kubelet(lab: &Lab) -> Result<()> {
    let container = json!({
        "command": ["httpd", "-f"],
        "livenessProbe": {"tcpSocket": {"port": 80}, "timeoutSeconds": 10, "initialDelaySeconds": 30},
        "readinessProbe": {"exec": {"command": ["true"]}, "periodSeconds": 30, "timeoutSeconds": 20},
    });
    let pods = (0..PROBED_PODS).map(|_| Subject::create(lab, container.clone())).collect::<Result<Vec<_>>>()?;
    for pod in &pods {
        pod.wait("the pods to be ready", |timeline| timeline["pod"]["stage"] == "ready")?;
    }
    sleep(Duration::from_secs(15));
    let agent = Agent::find(lab)?.pid;
    let seconds = |pid: &str| -> Result<f64> {
        Ok(lab
            .node(&format!("awk '{{ sum += $1 }} END {{ print sum / 1e9 }}' /proc/{pid}/task/*/schedstat"))?
            .trim()
            .parse()?)
    };
    let both = || Ok::<_, anyhow::Error>([seconds(&agent)?, seconds("$(pidof kubelet)")?]);
    let before = both()?;
    sleep(Duration::from_secs(60));
    let after = both()?;
    let memory = lab.node(&format!("awk '/RssAnon/ {{ print $2 / 1024 }}' /proc/{agent}/status"))?;
    let memory: f64 = memory.trim().parse().context("the agent has no RssAnon")?;
    let share = 100.0 * (after[0] - before[0]) / (after[1] - before[1]);
    println!("{PROBED_PODS} probed pods, with the probe: idle CPU {share:.1}% of kubelet's, RssAnon {memory:.1} MiB");
    Ok(())
}
