//! The checks of a cluster: the installation, the hub, and an agent on every node.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};

use super::check::Check;
use super::check::Outcome::{Fail, Pass, Warn};
use super::{agent, delivery, rbac, storage};
use crate::exit::{Exit, ExitError, describe};
use crate::options::{Connection, Selection};
use crate::screen::words;
use crate::source::cluster::{Cluster, is_ready, is_serving, node_of};
use crate::source::{Endpoint, Filter, Source};

/// Nodes with one kernel load the probe alike, so one agent is asked for each of this many kernels.
const MOST_KERNELS: usize = 10;
/// As the chart's DaemonSet chooses them.
const NODES_WITH_AN_AGENT: &str =
    "kubernetes.io/os=linux,eks.amazonaws.com/compute-type!=fargate,type!=virtual-kubelet";

pub(super) async fn check(connection: &Connection, only: Option<&str>) -> Result<Vec<Check>> {
    let mut checks = Vec::new();
    if connection.server.is_some() {
        checks.push(answers(connection).await);
    }
    let cluster = match Cluster::configure(connection).await {
        Ok(cluster) => cluster,
        Err(error) if checks.is_empty() => return Err(error),
        Err(error) => return Ok(checks.into_iter().chain([Warn.of("cluster", describe(&error))]).collect()),
    };
    let home = match cluster.home().await {
        Ok(home) => home,
        Err(error) => {
            // A developer can get answers without the right to list podvitals' pods.
            if connection.server.is_none() {
                checks.extend(Some(answers(connection).await).filter(|check| check.outcome != Fail));
            }
            let outcome = if checks.is_empty() { Fail } else { Warn };
            return Ok(checks.into_iter().chain([outcome.of("install", describe(&error))]).collect());
        }
    };
    let version = cluster.get("/version").await?;
    let (hubs, agents) = (cluster.component("hub", None).await?, cluster.component("agent", only).await?);
    let place = format!("in namespace {home}, on Kubernetes {}", version["gitVersion"].as_str().unwrap_or("?"));
    let is_absent = hubs.is_empty() && agents.is_empty() && only.is_none();
    checks.push(if is_absent {
        Fail.of("install", format!("there is no podvitals pod {place}"))
    } else {
        Pass.of("install", place)
    });
    checks.push(rbac::of_caller(&cluster, &home).await);
    if let Some(agent) = agents.first() {
        checks.extend(rbac::of_agent(&cluster, agent).await);
    }
    if let Some(hub) = hubs.first() {
        checks.extend(rbac::of_hub(&cluster, hub).await);
    }
    checks.push(match hubs.first() {
        None => Warn.of("hub", "there is no hub, so unscheduled pods, Events and lost nodes are not recorded"),
        Some(hub) if !hubs.iter().any(is_ready) => Fail.of("hub", why_not_ready(hub)),
        Some(_) => Pass.of("hub", "ready"),
    });
    if let Some(hub) = hubs.first() {
        checks.push(storage::check(&cluster, hub).await);
    }
    if connection.server.is_none() && hubs.iter().any(is_ready) {
        checks.push(answers(connection).await);
    }
    checks.extend(nodes(&cluster, &agents, only).await?);
    Ok(checks)
}

async fn answers(connection: &Connection) -> Check {
    let ask = async { Source::connect(connection, &Selection::default()).await?.list(&Filter::default(), 1).await };
    match ask.await {
        Ok(pods) if pods.is_empty() => Warn.of("answers", "the API answers, but knows of no pod that you may see"),
        Ok(_) => Pass.of("answers", "the API answers, and knows of pods"),
        Err(error) => Fail.of("answers", describe(&error)),
    }
}

fn why_not_ready(pod: &Pod) -> String {
    let statuses = pod.status.iter().flat_map(|status| &status.container_statuses).flatten();
    let reason = statuses.filter_map(|status| status.state.as_ref()?.waiting.as_ref()?.reason.as_deref()).next();
    let (name, namespace) = (pod.name_any(), pod.namespace().unwrap_or_default());
    format!("{name} is {}: see `kubectl -n {namespace} describe pod {name}` and its log", reason.unwrap_or("not ready"))
}

async fn nodes(cluster: &Cluster, agents: &[Pod], only: Option<&str>) -> Result<Vec<Check>> {
    let named = only.map(|node| format!("metadata.name={node}")).unwrap_or_default();
    let query = ListParams::default().labels(NODES_WITH_AN_AGENT).fields(&named);
    let nodes = match Api::<Node>::all(cluster.client().await?).list(&query).await.context("cannot list nodes") {
        Ok(nodes) => nodes.items,
        Err(error) => return Ok(vec![Warn.of("agents", describe(&error))]),
    };
    if let Some(node) = only.filter(|_| nodes.is_empty()) {
        return Err(ExitError(Exit::NotFound, format!("there is no Linux node {node}")).into());
    }
    let by_node: BTreeMap<_, _> = agents.iter().filter_map(|agent| Some((node_of(agent)?.to_owned(), agent))).collect();
    let mut checks = vec![coverage(&nodes, &by_node)];

    let mut kernels = BTreeMap::<&str, (usize, &Pod)>::new();
    for node in &nodes {
        let kernel =
            node.status.as_ref().and_then(|status| status.node_info.as_ref()).map_or("?", |info| &info.kernel_version);
        if let Some(agent) = by_node.get(&node.name_any()).filter(|agent| is_serving(agent)) {
            kernels.entry(kernel).or_insert((0, agent)).0 += 1;
        }
    }
    for (kernel, (count, pod)) in kernels.iter().take(MOST_KERNELS) {
        let mut check = agent::hooks("hooks".to_owned(), &Endpoint::forwarded(cluster.client().await?, pod)).await;
        check.detail = format!("Linux {kernel}, on {}: {}", words::count(*count, "node"), check.detail);
        checks.push(check);
    }
    // Unless a node was named, one agent is checked as a sample.
    if let Some((_, pod)) = kernels.values().next() {
        checks.extend(delivery::check(&Endpoint::forwarded(cluster.client().await?, pod), pod).await);
        let node = node_of(pod).unwrap_or_default();
        let inside = agent::inside(cluster, pod).await.unwrap_or_else(|error| vec![Warn.of("node", describe(&error))]);
        checks.extend(inside.into_iter().map(|check| Check { detail: format!("{node}: {}", check.detail), ..check }));
    }
    Ok(checks)
}

fn coverage(nodes: &[Node], agents: &BTreeMap<String, &Pod>) -> Check {
    let bare: Vec<_> = nodes.iter().map(ResourceExt::name_any).filter(|node| !agents.contains_key(node)).collect();
    let unready: Vec<_> = agents.iter().filter(|(_, agent)| !is_ready(agent)).collect();
    let mut faults = Vec::new();
    if !bare.is_empty() {
        faults.push(format!("none on {}: see the DaemonSet's nodeSelector and Events", words::some(&bare, 5)));
    }
    if let Some((_, first)) = unready.first() {
        faults.push(format!(
            "not ready on {}; {}",
            words::some(unready.iter().map(|(node, _)| node), 5),
            why_not_ready(first)
        ));
    }
    if faults.is_empty() {
        return Pass.of("agents", format!("ready on {0} of {0} Linux nodes", nodes.len()));
    }
    Fail.of("agents", faults.join("; "))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn nodes_without_a_ready_agent_are_named() {
        let nodes = ["a", "b", "c"].map(|name| serde_json::from_value(json!({"metadata": {"name": name}})).unwrap());
        let pod = |status: Value| {
            serde_json::from_value(json!({"metadata": {"name": "p", "namespace": "n"}, "status": status})).unwrap()
        };
        let ready = pod(json!({"conditions": [{"type": "Ready", "status": "True"}]}));
        let failing = pod(json!({"containerStatuses": [{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]}));
        let agents = BTreeMap::from([("a".to_owned(), &ready), ("b".to_owned(), &failing)]);
        let check = coverage(&nodes, &agents);
        assert_eq!(check.outcome, Fail);
        assert!(
            check.detail.starts_with("none on c:") && check.detail.contains("not ready on b; p is CrashLoopBackOff")
        );
        assert_eq!(coverage(&nodes[..1], &BTreeMap::from([("a".to_owned(), &ready)])).outcome, Pass);
    }
}
