//! The answers outlive the hub's process, the agent's, and the node.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http::{self, items, text};
use podvitals_lab::progress::wait_for;
use podvitals_scenarios::Scenario;
use serde_json::Value;

use crate::fixture::Fixture;
use crate::pod::own_pod;
use crate::scenarios::{self, Outcome};

const SCENARIOS: [&str; 3] = ["pid1-no-handler", "segfault", "tini-stops-cleanly"];
const OUTAGE: Duration = Duration::from_secs(60);
const TIMEOUT_SECONDS: u64 = 180;

/// Scenarios are played while the hub is away. Its answers must then be the agent's, and stay so.
pub fn answers_are_unchanged(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let scenarios = scenarios::named(&SCENARIOS)?;
    let outcomes = play_without_hub(lab, &scenarios)?;
    let uids: Vec<_> = outcomes.iter().map(|outcome| text(&outcome.pod["metadata"]["uid"])).collect();
    let url = lab.url()?;
    let mut before = Vec::new();
    for (scenario, uid) in scenarios.iter().zip(&uids) {
        before.push(wait_for(&format!("the hub to have all of {}", scenario.name), TIMEOUT_SECONDS, || {
            let (from_hub, from_agent) = (timeline(&url, uid)?, timeline(&lab.agent_url(), uid)?);
            let faults = scenario.faults(&from_hub);
            ensure!(faults.is_empty(), "{}", faults.join("; "));
            ensure!(
                from_hub["runs"] == from_agent["runs"],
                "it has {}, and the agent {}",
                from_hub["runs"],
                from_agent["runs"]
            );
            Ok(from_hub["pod"]["removed"].is_string().then_some(from_hub))
        })?);
    }
    let compare = |fault: &str| {
        for (uid, before) in uids.iter().zip(&before) {
            let after = timeline(&url, uid)?;
            for part in ["pod", "stages", "runs", "findings"] {
                ensure!(after[part] == before[part], "{fault} changed\n{}\nto\n{}", before[part], after[part]);
            }
        }
        Ok(())
    };

    // The hub's own pod lives through what follows, and so shows when the hub has learnt of it.
    let hub_pod_uid = own_pod(lab, "hub")?["metadata"]["uid"].take();
    let wait_for_hub_pod = |what: &str, holds: &dyn Fn(&Value) -> bool| {
        wait_for(what, TIMEOUT_SECONDS, || Ok(holds(&timeline(&url, text(&hub_pod_uid))?).then_some(())))
    };
    let closed_gaps = |timeline: &Value| items(&timeline["gaps"]).filter(|gap| gap["end"].is_string()).count();
    let gaps_before = closed_gaps(&timeline(&url, text(&hub_pod_uid))?);
    signal(lab, "KILL", "agent")?;
    wait_for_hub_pod("the agent's gap", &|timeline| closed_gaps(timeline) > gaps_before)?;
    compare("the agent's death")?;

    lab.api("DELETE", "/api/v1/nodes/node1", None)?.text()?;
    let is_lost = |timeline: &Value| items(&timeline["findings"]).any(|finding| finding["code"] == "node_lost");
    let without_node = wait_for_hub_pod("the node's loss", &is_lost).and_then(|()| compare("the node's deletion"));
    // Kubelet registers only as it starts.
    lab.node("systemctl restart kubelet")?;
    wait_for("the node to be back", 300, || Ok(lab.node_takes_pods()?.then_some(())))?;
    lab.wait_for_podvitals().and(without_node)
}

/// Kubelet restarts a killed hub at once, so it is stopped first. What is then in its sockets dies with it.
fn play_without_hub(lab: &Lab, scenarios: &[Scenario]) -> Result<Vec<Outcome>> {
    signal(lab, "STOP", "hub")?;
    let url = &lab.agent_url();
    let outcomes: Vec<_> = thread::scope(|scope| {
        let players = scenarios.iter().map(|scenario| scope.spawn(move || scenarios::play(lab, url, scenario)));
        let players: Vec<_> = players.collect();
        thread::sleep(OUTAGE);
        let killed = signal(lab, "KILL", "hub");
        killed.map(|()| players.into_iter().map(|player| player.join().expect("a player panicked")).collect())
    })?;
    for Outcome { name, faults, .. } in &outcomes {
        ensure!(faults.is_empty(), "without the hub, {name}: {}", faults.join("; "));
    }
    Ok(outcomes)
}

fn signal(lab: &Lab, signal: &str, component: &str) -> Result<()> {
    let id =
        text(&own_pod(lab, component)?["status"]["containerStatuses"][0]["containerID"]).replace("containerd://", "");
    lab.node(&format!("ctr -n k8s.io tasks kill --signal SIG{signal} {id}")).map(drop)
}

fn timeline(url: &str, uid: &str) -> Result<Value> {
    http::get(&format!("{url}/api/v1/pods/{uid}"))?.json()
}
