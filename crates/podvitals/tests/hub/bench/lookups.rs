//! What the hub asks of the API server when 5,000 pods fail at once.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use podvitals_hub::testing::ApiServer;
use serde_json::{Value, json};

use super::now;
use crate::process::{Hub, until};

const PODS: usize = 5000;
const NAMESPACES: usize = 250;
const NODES: usize = 5000;

#[tokio::test]
#[ignore = "a benchmark: cargo xtask bench lookups"]
async fn bench_lookups() {
    let api = ApiServer::start().await;
    for name in (0..NODES).map(|node| format!("node-{node}")) {
        let labels = json!({"kubernetes.io/hostname": name, "disk": "ssd"});
        let status = json!({"allocatable": {"memory": "16Gi", "pods": "110"}});
        api.set(
            "nodes",
            &name,
            Some(json!({"metadata": {"name": name, "labels": labels}, "spec": {}, "status": status})),
        );
    }
    let (hub, failed) = (Hub::start(&api, 1024).await, now());
    let began = Instant::now();
    for number in 0..PODS {
        let (name, namespace) = (format!("web-{number}"), format!("team-{}", number % NAMESPACES));
        let metadata = json!({"namespace": namespace, "name": name, "generateName": "web-", "uid": name, "creationTimestamp": failed});
        let claim = json!({"metadata": metadata, "spec": {"storageClassName": "fast-ssd"}});
        api.set("persistentvolumeclaims", &name, Some(claim));
        let (spec, message) = fault(number / NAMESPACES, &name);
        let refusal =
            json!({"type": "PodScheduled", "status": "False", "lastTransitionTime": failed, "message": message});
        api.set("pods", &name, Some(json!({"metadata": metadata, "spec": spec, "status": {"conditions": [refusal]}})));
    }
    let explained = || {
        let (_, metrics) = hub.get("/metrics");
        let causes = ["storage_class_missing", "no_room", "no_node_has_label"];
        let series = metrics.lines().filter(|line| line.starts_with("podvitals_findings_active"));
        let series = series.filter(|line| causes.iter().any(|cause| line.contains(cause)));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<usize>().unwrap()).sum::<usize>()
    };
    until("every pod has its cause", || (explained() == PODS).then_some(())).await;

    let (seconds, requests) = (began.elapsed().as_secs_f64(), api.lookups());
    let in_a_second = |(start, _): &(Instant, String)| {
        requests.iter().filter(|(time, _)| (*start..*start + Duration::from_secs(1)).contains(time)).count()
    };
    let (peak, distinct) = (requests.iter().map(in_a_second).max(), requests.iter().map(|(_, path)| path));
    println!("look-ups, {PODS} pods of {NAMESPACES} namespaces that fit none of {NODES} nodes:");
    println!(
        "  {} requests for {} distinct objects and lists, at most {} in any second",
        requests.len(),
        distinct.collect::<HashSet<_>>().len(),
        peak.unwrap()
    );
    let (cpu, memory) = (hub.metric(super::CPU), hub.peak_mebibytes());
    println!("  every pod had its cause after {seconds:.0} s and {cpu:.0} s of CPU time; peak RSS {memory:.0} MiB");
}

/// A spec, and what the scheduler says of it.
fn fault(kind: usize, claim: &str) -> (Value, &'static str) {
    let containers = |memory| json!([{"name": "app", "resources": {"requests": {"memory": memory}}}]);
    match kind % 4 {
        0 => (json!({"containers": containers("32Gi")}), "5000 Insufficient memory"),
        1 => (
            json!({"containers": containers("1Gi"), "nodeSelector": {"disk": "nvme"}}),
            "5000 node(s) didn't match Pod's node affinity/selector",
        ),
        _ => (
            json!({"containers": containers("1Gi"), "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]}),
            "pod has unbound immediate PersistentVolumeClaims",
        ),
    }
}
