//! Why no node fits, in words.

use podvitals_model::observation::{Holder, NodeFit, Shortage, UnmetLabel, is_state_taint};
use podvitals_model::timeline::Finding;

use crate::causes::placement::{NoNodeFits, is_node_coming};
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::{Bytes, count};

impl Evidence for NoNodeFits<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let explanation = self.mismatch();
        if !is_node_coming(pod, finding.end.unwrap_or(pod.now)) {
            return explanation;
        }
        explanation.fix(if finding.active {
            "Wait: an autoscaler has asked for a node for it. If none comes, see the autoscaler's Events and log."
        } else {
            "An autoscaler asked for a node for it. To start sooner, keep spare capacity on the matching nodes."
        })
    }
}

impl NoNodeFits<'_> {
    fn mismatch(&self) -> Explanation {
        match self.0 {
            NodeFit::Unexplained => Explanation::default(),
            NodeFit::Scheduler(name) => {
                Explanation::new(format!("its schedulerName is {name}, which has not looked at it"))
                    .fix(format!("Check that the scheduler {name} runs, or remove schedulerName."))
            }
            NodeFit::Label(label) => unmet_label(label),
            NodeFit::Taint { taint, nodes } => untolerated(taint, *nodes),
            NodeFit::Cordoned { node, nodes: 1 } => {
                Explanation::new(format!("the only matching node, {node}, is cordoned"))
                    .fix(format!("Run `kubectl uncordon {node}` if its maintenance is over, or add a node."))
            }
            NodeFit::Cordoned { node, nodes } => {
                Explanation::new(format!("the {nodes} matching nodes are cordoned, {node} among them"))
                    .fix("Run `kubectl uncordon` on those whose maintenance is over, or add a node.")
            }
            NodeFit::HostPort { port, nodes, holder } => {
                let by = holder.as_ref().map_or("a pod of another namespace".into(), held_by);
                Explanation::new(format!("its hostPort {port} is taken on {}, by {by}", suitable(*nodes)))
                    .fix("Drop the hostPort or choose another, or run no more such pods than there are nodes.")
            }
            NodeFit::Room(shortage) => no_room(shortage),
            NodeFit::AntiAffinity { selector, topology, domains, holder } => Explanation::new(format!(
                "its podAntiAffinity allows no pod with {selector} in the same {topology}, and {} has one, such as {}",
                if *domains == 1 {
                    "the only matching one".into()
                } else {
                    format!("each of the {domains} matching ones")
                },
                held_by(holder)
            ))
            .fix(format!("Run at most {}, or add nodes, or make the term preferred.", count(*domains, "such pod"))),
            NodeFit::Affinity(selector) => {
                Explanation::new(format!("its podAffinity requires a pod with {selector}, and none is scheduled"))
                    .fix("Start that pod first, or correct the term's labelSelector, or make the term preferred.")
            }
        }
    }
}

fn held_by(Holder { name, node, is_terminating, .. }: &Holder) -> String {
    format!("the pod {name} on {node}{}", if *is_terminating { ", which is terminating" } else { "" })
}

fn suitable(nodes: u32) -> String {
    if nodes == 1 { "the only matching node".into() } else { format!("all {nodes} matching nodes") }
}

fn unmet_label(UnmetLabel { field, key, requirement, is_met_alone, nearest }: &UnmetLabel) -> Explanation {
    if let Some(node) = requirement.strip_prefix("metadata.name=") {
        return Explanation::new(format!(
            "its {field} asks for the node {node}, which does not exist or does not match the pod"
        ))
        .fix(format!("Bring back {node}, or correct {field}."));
    }
    let (which, they) = if *is_met_alone { (" that meets its other requirements", "Those") } else { ("", "Nodes") };
    let labels: Vec<_> = nearest.iter().map(|(label, nodes)| format!("{label} ({})", count(*nodes, "node"))).collect();
    let (instead, change) = match &nearest[..] {
        [] if *is_met_alone => (format!("None of those has the label {key}"), format!("Loosen {field}")),
        [] => (format!("No node has the label {key} at all"), format!("Remove it from {field}")),
        [(only, _)] => {
            (format!("{they} have {}", labels[0]), format!("Change {field} to allow {only} if that will do"))
        }
        _ => (format!("{they} have {}", labels.join(", ")), format!("Change {field} to allow one of those")),
    };
    Explanation::new(format!("its {field} asks for {requirement}, which no node{which} meets. {instead}"))
        .fix(format!("{change}, or add or label a node to match."))
}

fn untolerated(taint: &str, nodes: u32) -> Explanation {
    let fix = if taint.starts_with("node-role.kubernetes.io/") {
        "Add a worker node: only control plane nodes match the pod.".into()
    } else if is_state_taint(taint) {
        "Wait for those nodes, or repair or replace them: that taint marks a node that is starting, unhealthy or being \
         removed."
            .into()
    } else {
        format!("If the pod is meant for those nodes, add {taint} to its `tolerations`. If not, add a node without it.")
    };
    Explanation::new(format!("it does not tolerate the taint {taint}, on {} that it selects", count(nodes, "node")))
        .fix(fix)
}

fn no_room(shortage: &Shortage) -> Explanation {
    let Shortage { resource, request, most_free, node, most_allocatable, nodes, nodes_read, holder } = shortage;
    let amount = |thousandths: &u64| match resource.as_str() {
        "cpu" if !thousandths.is_multiple_of(1000) => format!("{thousandths}m"),
        "memory" | "ephemeral-storage" if *thousandths > 0 => Bytes(thousandths / 1000).to_string(),
        _ => (thousandths / 1000).to_string(),
    };
    let (wanted, free, largest) = (amount(request), amount(most_free), amount(most_allocatable));
    if resource == "pods" {
        return Explanation::new(format!(
            "there is no room for another pod on {}: maxPods is {largest}",
            suitable(*nodes)
        ))
        .fix("Add nodes, or raise their maxPods.");
    }
    let requests = format!("it requests {wanted} of {resource}");
    if *most_allocatable == 0 {
        return Explanation::new(format!("{requests}, and no matching node has any"))
            .fix(format!("Add a node that has {resource}, or check its device plugin and the resource's name."));
    }
    let among = if nodes_read < nodes {
        format!("any of the {nodes_read} largest of the {nodes} matching nodes")
    } else {
        "any matching node".into()
    };
    let summary = format!("{requests}, and the most that {among} has free is {free}, on {node}");
    let fix = match (most_free, request > most_allocatable) {
        (0, false) => format!("Add a node, or free {wanted} of {resource} on one."),
        (_, true) => {
            format!("Lower resources.requests.{resource} to fit, or add a node with more than {largest} allocatable.")
        }
        _ => format!("Lower resources.requests.{resource} to fit, or add a node, or free {wanted} on one."),
    };
    Explanation::new(summary)
        .note(format!("the largest such node has {largest} of {resource} allocatable"))
        .notes(holder.iter().map(|holder| format!("it would fit without {}", held_by(holder))))
        .fix(fix)
}
