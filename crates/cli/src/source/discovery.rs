//! Finds whom to ask.

use anyhow::{Context, Result, bail, ensure};
use k8s_openapi::api::core::v1::Pod;
use kube::client::UpgradeConnectionError;

use super::cluster::{Cluster, is_ready, is_serving, node_of};
use super::endpoint::Endpoint;
use super::proxy::Proxy;
use crate::options::Selection;
use crate::screen::words;
use crate::target::Target;

/// Each agent takes a port-forward of its own. Past this, a cluster needs the hub.
const MOST_AGENTS: usize = 50;
const HUB_AWAY: &str = "the hub is not ready, so this answer comes from the agents, and lacks Events, unscheduled pods \
     and history older than theirs";
const NO_ACCESS: &str = "podvitals is not installed, or your kubeconfig may not use it. Developer access needs \
     Kubernetes 1.30 and the chart's `access`; without them, use --server and --token";

pub(super) struct Found {
    pub(super) endpoints: Vec<Endpoint>,
    /// Who is missing among them, as a sentence.
    pub(super) absent: Option<String>,
}

impl From<Endpoint> for Found {
    fn from(endpoint: Endpoint) -> Self {
        Self { endpoints: vec![endpoint], absent: None }
    }
}

/// By a port-forward for those who may, and otherwise the hub through the service proxy.
pub(super) async fn discover(cluster: &Cluster, selection: &Selection) -> Result<Found> {
    match forwarded(cluster, selection).await {
        Err(error) if is_forbidden(&error) => match Proxy::find(cluster).await? {
            Some(proxy) => Ok(Endpoint::proxied(proxy).into()),
            None => Err(error.context(NO_ACCESS)),
        },
        found => found,
    }
}

fn is_forbidden(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(kube::Error::Api(status)) => status.code == 403,
        Some(kube::Error::UpgradeConnection(UpgradeConnectionError::ProtocolSwitch(status))) => status.as_u16() == 403,
        _ => false,
    }
}

/// The hub, or else the agents that can know the answer.
async fn forwarded(cluster: &Cluster, selection: &Selection) -> Result<Found> {
    let hubs = cluster.component("hub", None).await?;
    let found = if hubs.iter().any(is_ready) {
        Endpoint::forwarded_hub(cluster).into()
    } else {
        agents(cluster, selection, !hubs.is_empty()).await?
    };
    // Many may list podvitals' pods and not port-forward to them.
    if let Some(first) = found.endpoints.first() {
        first.status().await?;
    }
    Ok(found)
}

async fn agents(cluster: &Cluster, selection: &Selection, has_hub_pod: bool) -> Result<Found> {
    let node = node(cluster, selection).await?;
    let agents = cluster.component("agent", node.as_deref()).await?;
    let serving: Vec<_> = agents.iter().filter(|agent| is_serving(agent)).cloned().collect();
    let unready: Vec<_> = agents.into_iter().filter(|agent| !is_ready(agent)).collect();
    if serving.is_empty() {
        let on = node.map(|node| format!(" on node {node}")).unwrap_or_default();
        bail!("there is no ready hub, and no ready agent{on}: `doctor` says why");
    }
    ensure!(
        serving.len() <= MOST_AGENTS,
        "there is no ready hub, and without one at most {MOST_AGENTS} agents are asked: name a live pod or node/NAME"
    );
    let absent = [
        (has_hub_pod || serving.iter().any(ships_to_a_hub)).then(|| HUB_AWAY.to_owned()),
        (!unready.is_empty())
            .then(|| format!("the agent is not ready on {}", words::some(unready.iter().filter_map(node_of), 5))),
    ];
    Ok(Found {
        endpoints: serving.iter().map(|agent| Endpoint::forwarded_agent(cluster, agent)).collect(),
        absent: absent.into_iter().flatten().reduce(|first, second| format!("{first}; {second}")),
    })
}

/// The one node whose agent knows the answer, if there is one.
async fn node(cluster: &Cluster, selection: &Selection) -> Result<Option<String>> {
    Ok(match &selection.target {
        Some(Target::Node(node)) => Some(node.clone()),
        Some(Target::Pod(name)) if !selection.all_namespaces => {
            let pods = cluster.pods(selection.namespace().unwrap_or(cluster.namespace())).await?;
            let unplaced = "there is no ready hub, and only the hub sees a pod that has no node yet";
            match pods.get(name).await {
                Ok(pod) => Some(node_of(&pod).context(unplaced)?.into()),
                // It may have been deleted, and then any agent may remember it.
                Err(_) => None,
            }
        }
        _ => None,
    })
}

/// A hub that is being replaced, or was scaled to nothing, has no pod to show that there is one.
fn ships_to_a_hub(agent: &Pod) -> bool {
    let containers = agent.spec.iter().flat_map(|spec| &spec.containers);
    containers.flat_map(|container| container.args.iter().flatten()).any(|flag| flag.starts_with("--hub-url"))
}
