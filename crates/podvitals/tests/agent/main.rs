//! `podvitals agent` as a process: its watch through faults, its restarts and its errors.

#![cfg(test)]

mod api_server;
mod bench;
mod node;

use node::{Agent, Node, exited, running, until};
use serde_json::{Value, json};

fn gaps(timeline: &Value, reason: &str) -> Vec<Value> {
    timeline["gaps"].as_array().unwrap().iter().filter(|gap| gap["reason"] == reason).cloned().collect()
}

fn findings_logged(agent: &Agent) -> usize {
    agent.log().iter().filter(|line| line["target"] == "finding").count()
}

fn node_with_two_pods() -> (Node, Agent) {
    let node = Node::new();
    (1..=2).for_each(|n| node.api.state().apply(&running(n)));
    let agent = node.start_agent();
    until(|| agent.get("/readyz"));
    until(|| (node.api.state().requests.len() == 2).then_some(()));
    (node, agent)
}

#[test]
fn a_death_is_answered_counted_and_logged_with_one_list_and_one_watch() {
    let (node, mut agent) = node_with_two_pods();
    node.api.state().apply(&exited(running(3), 3));
    agent.timeline(3, |timeline| timeline["findings"][0]["code"] == "exited_with_error");
    let is_count = |line: &str| line.starts_with("podvitals_findings_total") && line.ends_with(" 1");
    until(|| agent.get("/metrics")?.lines().any(is_count).then_some(()));

    assert!(agent.terminate().success());
    assert_eq!(findings_logged(&agent), 1);
    let requests = &node.api.state().requests;
    assert_eq!(requests.len(), 2);
    assert!(requests.iter().all(|request| request.contains("fieldSelector=spec.nodeName%3Dnode1")), "{requests:?}");
}

#[test]
fn an_outage_is_a_gap_and_what_it_hid_is_delivered_even_if_the_watch_expired() {
    for expires in [false, true] {
        let (node, agent) = node_with_two_pods();
        node.api.state().failing = Some(500);
        agent.timeline(1, |timeline| gaps(timeline, "watch_down").last().is_some_and(|gap| gap["end"].is_null()));
        let mut state = node.api.state();
        state.delete("web-2");
        if expires {
            state.forget_events();
        }
        state.failing = None;
        drop(state);

        agent.timeline(2, |timeline| timeline["pod"]["removed"].is_string());
        let kept = agent.timeline(1, |timeline| gaps(timeline, "watch_down").iter().all(|gap| gap["end"].is_string()));
        assert!(kept["pod"]["removed"].is_null());
        let recording = agent.get(&format!("/api/v1/pods/{}/recording", node::uid(2))).unwrap();
        assert!(recording.contains(r#"{"removed":"listed"}"#), "a late removal must not pass for a fresh one");
        let lists = node.api.state().requests.iter().filter(|request| !request.contains("watch=true")).count();
        assert_eq!(lists, 1 + usize::from(expires));
    }
}

#[test]
fn after_a_kill_nothing_is_lost_or_logged_again() {
    let (node, agent) = node_with_two_pods();
    node.api.state().apply(&exited(running(3), 3));
    until(|| (findings_logged(&agent) == 1).then_some(()));
    // One more turn of the loop, so that the kill does not fall between the line and the heartbeat that covers it.
    agent.get("/healthz");
    drop(agent);
    node.api.state().delete("web-2");

    let mut agent = node.start_agent();
    agent.timeline(2, |timeline| timeline["pod"]["removed"].is_string());
    assert_eq!(gaps(&agent.timeline(1, |_| true), "agent_down").len(), 1);
    assert_eq!(agent.timeline(3, |_| true)["findings"][0]["code"], "exited_with_error");
    assert!(agent.terminate().success());
    assert_eq!(findings_logged(&agent), 0);
}

/// Waits until the agent is ready, for as long as it keeps taking in observations.
fn until_ready(agent: &Agent) {
    let taken = || agent.get("/metrics")?.lines().find(|line| line.contains(r#"source="api""#)).map(String::from);
    while agent.get("/readyz").is_none() {
        let before = taken();
        until(|| (taken() != before || agent.get("/readyz").is_some()).then_some(()));
    }
}

#[test]
fn it_starts_and_answers_within_its_memory_beside_as_many_finished_pods_as_kubernetes_keeps() {
    const FINISHED: usize = 12_500;
    const NUMBER: usize = 0xabc_def0;
    let mut completed = exited(running(NUMBER), 0);
    completed["metadata"]["annotations"] = json!({"padding": "x".repeat(4300)});
    let mut rejected = completed.clone();
    rejected["status"] = json!({"phase": "Failed", "reason": "OutOfcpu", "message": "x".repeat(900)});
    let templates = [completed.to_string(), rejected.to_string()];
    assert!(templates.iter().all(|pod| pod.len() >= 5500));
    let make = move |n: usize| {
        let pod = templates[n % 2].replace(&format!("{NUMBER:08x}"), &format!("{:08x}", n + 100));
        pod.replace(&NUMBER.to_string(), &(n + 100).to_string())
    };
    let node = Node::new();
    node.api.state().finished = Some((FINISHED, std::sync::Arc::new(make)));
    (1..=10).for_each(|n| node.api.state().apply(&running(n)));
    let mut agent = node.start_agent();
    until_ready(&agent);

    (1..=10).for_each(|n| drop(agent.timeline(n, |timeline| timeline["pod"]["stage"] == "ready")));
    agent.timeline(100 + FINISHED - 1, |timeline| timeline["findings"][0]["code"] == "admission_rejected");
    let metrics = agent.get("/metrics").unwrap();
    assert!(metrics.contains("{reason=\"too_many_pods\"} 0\n") && !metrics.contains("findings_total"), "{metrics}");
    let status = std::fs::read_to_string(format!("/proc/{}/status", agent.process.id())).unwrap();
    println!(
        "{:?}",
        Vec::from_iter(status.lines().filter(|line| line.starts_with("VmHWM") || line.starts_with("Rss")))
    );
    assert!(agent.terminate().success());
    assert_eq!(findings_logged(&agent), 0);

    // The next one finds them in its store.
    let mut agent = node.start_agent();
    until_ready(&agent);
    let metrics = agent.get("/metrics").unwrap();
    assert!(metrics.contains("{reason=\"too_many_pods\"} 0\n") && !metrics.contains("findings_total"), "{metrics}");
    assert!(agent.terminate().success());
}

#[test]
fn a_pod_that_came_past_the_cap_is_known_once_there_is_room() {
    const CAP: usize = 2048;
    let node = Node::new();
    // They are listed by name.
    (10_000..=10_000 + CAP).for_each(|n| node.api.state().apply(&running(n)));
    let agent = node.start_agent();
    until_ready(&agent);
    assert!(agent.get(&format!("/api/v1/pods/{}", node::uid(10_000 + CAP))).is_none());
    node.api.state().apply(&exited(running(10_000), 0));
    agent.timeline(10_000 + CAP, |timeline| timeline["pod"]["stage"] == "ready");
}

#[test]
fn without_permission_it_says_so_stays_unready_and_recovers() {
    let node = Node::new();
    node.api.state().failing = Some(403);
    let agent = node.start_agent();
    until(|| agent.log().iter().any(|line| line.to_string().contains("list and watch on pods")).then_some(()));
    assert!(agent.get("/readyz").is_none() && agent.get("/healthz").is_some());
    node.api.state().failing = None;
    until(|| agent.get("/readyz"));
}

#[test]
fn what_is_missing_at_the_start_is_named() {
    let node = Node::new();
    for (variable, value, named) in [
        ("KUBECONFIG", "absent", "no API server is configured"),
        ("NODE_NAME", "", "--node-name"),
        ("NODE_NAME", "a,metadata.name=b", "spec.nodeName"),
        ("OTEL_EXPORTER_OTLP_ENDPOINT", "collector", "should be a URL"),
    ] {
        let output = node.command().env(variable, value).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(named), "{variable}={value}: {said}");
    }
}
