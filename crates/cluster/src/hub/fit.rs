//! Goes through a pod's demands as the scheduler does, to find the first that leaves it no node.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use podvitals_model::observation::{Holder, NodeFit, Shortage, is_state_taint};
use podvitals_model::{Name, Time};

use super::demands::{Demands, PodTerm};
use super::labels;
use super::node::Node;
use super::placed::Placed;
use crate::objects::{Found, List, Objects};
use crate::scrub;

/// Each node's pods are a request, so of more nodes than this only the largest are read.
const NODES_READ: usize = 64;

struct Candidate<'a> {
    node: &'a Node,
    pods: Arc<List<Placed>>,
}

pub(super) async fn explain(objects: &Objects, demands: &Demands, nodes: &[Arc<Node>], since: Time) -> Found<NodeFit> {
    if let Some(scheduler) = &demands.scheduler {
        return Ok(NodeFit::Scheduler(scheduler.clone()));
    }
    let nodes: Vec<&Node> = nodes.iter().map(Arc::as_ref).collect();
    let mut open = match open_nodes(demands, &nodes) {
        Ok(open) => open,
        Err(fit) => return Ok(*fit),
    };
    if let Some(fit) = other_pods(objects, demands, (&nodes, &mut open), since).await? {
        return Ok(fit);
    }
    // Nodes that could hold the pod come first. The rest of the order is the same for all pods, which share the reads.
    let is_too_small = |node: &Node| demands.pod.requests.iter().any(|(it, request)| allocatable(node, it) < *request);
    open.sort_by_cached_key(|node| (is_too_small(node), Reverse(allocatable(node, "memory"))));
    let mut candidates = Vec::new();
    for &node in open.iter().take(NODES_READ) {
        candidates.push(Candidate { node, pods: objects.pods_on(&node.name, since).await? });
    }
    let fit = match host_port(demands, &mut candidates) {
        // It may be free on one that was not read.
        Some(_) if open.len() > NODES_READ => None,
        taken => taken.or_else(|| room(demands, candidates, &open)),
    };
    Ok(fit.unwrap_or(NodeFit::Unexplained))
}

/// The nodes that it selects and may go to, or why there are none.
fn open_nodes<'n>(demands: &Demands, nodes: &[&'n Node]) -> Result<Vec<&'n Node>, Box<NodeFit>> {
    let selected: Vec<_> = nodes.iter().copied().filter(|node| demands.selects(node)).collect();
    if selected.is_empty() {
        let unmet = labels::unmet(demands, nodes).filter(|_| !nodes.is_empty());
        return Err(unmet.map_or(NodeFit::Unexplained, NodeFit::Label).into());
    }
    let tolerated = selected.iter().copied().filter(|node| demands.untolerated(node).is_none());
    let (cordoned, open): (Vec<_>, Vec<_>) = tolerated.partition(|node| demands.is_cordoned_off(node));
    if !open.is_empty() {
        return Ok(open);
    }
    if let Some(node) = cordoned.first() {
        return Err(NodeFit::Cordoned { node: node.name.clone(), nodes: cordoned.len() as u32 }.into());
    }
    let mut counts = BTreeMap::<_, u32>::new();
    for taint in selected.iter().filter_map(|node| demands.untolerated(node)) {
        let value = taint.value.iter().filter(|value| !value.is_empty()).map(|value| format!("={value}"));
        *counts.entry(format!("{}{}:{}", taint.key, value.collect::<String>(), taint.effect)).or_default() += 1;
    }
    // A node that only its state keeps the pod from is one that it was meant for, and the control plane is not.
    let rank = |(taint, count): &(String, u32)| (is_state_taint(taint), !taint.starts_with("node-role."), *count);
    let commonest = counts.into_iter().max_by_key(rank);
    Err(commonest.map_or(NodeFit::Unexplained, |(taint, nodes)| NodeFit::Taint { taint, nodes }).into())
}

/// Leaves in `open` the nodes that its required affinities allow, or says which allows none.
async fn other_pods(
    objects: &Objects,
    demands: &Demands,
    (nodes, open): (&[&Node], &mut Vec<&Node>),
    since: Time,
) -> Found<Option<NodeFit>> {
    let terms = demands.affinity.iter().map(|it| (it, true)).chain(demands.anti_affinity.iter().map(|it| (it, false)));
    for (PodTerm { selector, topology }, is_attracted) in terms {
        let matching = objects.pods_in::<Placed>(&demands.pod.namespace, selector, since).await?;
        let domain_of = |pod: &Placed| {
            let place = nodes.binary_search_by(|node| node.name.cmp(&pod.identity.node)).ok()?;
            nodes[place].label(topology)
        };
        let taken: HashSet<_> = matching.items.iter().filter_map(domain_of).collect();
        let selector = String::from(scrub::name(selector));
        if is_attracted && matching.is_whole() && matching.items.iter().all(|pod| pod.identity.node.is_empty()) {
            return Ok(Some(NodeFit::Affinity(selector)));
        }
        let domains: HashSet<_> = open.iter().filter_map(|node| node.label(topology)).collect();
        let in_the_way = matching.items.iter().filter(|pod| domain_of(pod).is_some_and(|it| domains.contains(it)));
        let (holder, domains) = (holder(demands, in_the_way), domains.len() as u32);
        open.retain(|node| node.label(topology).is_some_and(|domain| taken.contains(domain)) == is_attracted);
        if open.is_empty() {
            let fit = |holder| NodeFit::AntiAffinity { selector, topology: topology.clone(), domains, holder };
            return Ok(Some(holder.filter(|_| !is_attracted).map_or(NodeFit::Unexplained, fit)));
        }
    }
    Ok(None)
}

/// Leaves the candidates on which its ports are free, or says which port is free on none.
fn host_port(demands: &Demands, candidates: &mut Vec<Candidate>) -> Option<NodeFit> {
    demands.pod.host_ports.iter().find_map(|wanted| {
        let has_it = |pod: &&Placed| pod.host_ports.iter().any(|port| port.conflicts_with(wanted));
        let taken: Vec<_> = candidates.extract_if(.., |it| it.pods.items.iter().any(|pod| has_it(&pod))).collect();
        let holder = holder(demands, taken.iter().flat_map(|it| &it.pods.items).filter(has_it));
        let fit = NodeFit::HostPort { port: wanted.port, nodes: taken.len() as u32, holder };
        candidates.is_empty().then_some(fit)
    })
}

fn room(demands: &Demands, mut candidates: Vec<Candidate>, open: &[&Node]) -> Option<NodeFit> {
    let (nodes_read, unread) = (candidates.len(), open.len().saturating_sub(NODES_READ));
    let mut requests: Vec<_> = demands.pod.requests.iter().filter(|(_, request)| **request > 0).collect();
    // What no node has enough of goes first. Otherwise no node has enough of each at once.
    requests.sort_by_key(|(resource, request)| candidates.iter().any(|it| it.free(resource) >= **request));
    requests.into_iter().find_map(|(resource, &request)| {
        let full: Vec<_> = candidates.extract_if(.., |it| it.free(resource) < request).collect();
        let best = full.iter().max_by_key(|it| it.free(resource)).filter(|_| candidates.is_empty())?;
        let makes_room = full.iter().flat_map(|it| {
            let is_enough = move |pod: &&Placed| {
                demands
                    .pod
                    .requests
                    .iter()
                    .all(|(name, request)| it.free(name).saturating_add(requested(pod, name)) >= *request)
            };
            it.pods.items.iter().filter(|pod| pod.identity.workload == demands.pod.identity.workload).filter(is_enough)
        });
        Some(NodeFit::Room(Shortage {
            resource: resource.clone(),
            request,
            most_free: best.free(resource),
            node: best.node.name.clone(),
            most_allocatable: open.iter().map(|node| allocatable(node, resource)).max()?,
            nodes: (if unread > 0 { nodes_read + unread } else { full.len() }) as u32,
            nodes_read: full.len() as u32,
            holder: holder(demands, makes_room),
        }))
    })
}

/// One of the pods that the tenant may know of. One of an earlier revision of its own workload says most.
fn holder<'p>(demands: &Demands, pods: impl Iterator<Item = &'p Placed>) -> Option<Holder> {
    let own = &demands.pod.identity;
    let known = pods.filter(|pod| pod.namespace == demands.pod.namespace).map(|pod| &pod.identity);
    known.min_by_key(|it| (it.workload != own.workload, it.revision == own.revision, &it.name)).cloned()
}

fn allocatable(node: &Node, resource: &str) -> u64 {
    node.allocatable.get(resource).copied().unwrap_or(0)
}

fn requested(pod: &Placed, resource: &Name) -> u64 {
    pod.requests.get(resource).copied().unwrap_or(0)
}

impl Candidate<'_> {
    fn free(&self, resource: &Name) -> u64 {
        self.pods
            .items
            .iter()
            .fold(allocatable(self.node, resource), |free, pod| free.saturating_sub(requested(pod, resource)))
    }
}
