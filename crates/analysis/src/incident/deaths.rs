//! Deaths that have one cause. Being close in time is not enough: on a busy node, programs fail together by chance.

use std::collections::BTreeSet;

use podvitals_model::incident::Incident;
use podvitals_model::timeline::Pod;
use podvitals_model::{Category, Code, Death, Span};

use super::found::{Found, group, names};

/// Deaths this close share a moment. Probes of the usual period and threshold fail within it.
const MOMENT: Span = Span::secs(30);

/// Deaths of one code within one moment.
pub(crate) struct Deaths {
    /// Without its sentence.
    pub incident: Incident,
    pub suspect: Suspect,
}

/// What the deaths have in common.
#[derive(Clone, Copy)]
pub(crate) enum Suspect {
    Node,
    /// The probes of several workloads failed on one node.
    NodeOrDependency,
    /// The probes of one workload's pods failed.
    ProbedDependency,
    /// A pod of higher priority.
    Preemptor,
    Workload,
}

pub(super) fn together<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Deaths> {
    let deaths = findings.into_iter().filter(|(_, finding)| finding.code.traits().death.is_some());
    let (mut found, mut rest) = (Vec::new(), Vec::new());
    for ((node, code), on_node) in group(deaths, |(pod, finding)| (&pod.node, finding.code)) {
        let Some(least) = least_workloads(code).filter(|_| node.is_some()) else {
            rest.extend(on_node);
            continue;
        };
        for moment in moments(on_node) {
            let workloads: BTreeSet<_> = moment.iter().map(|(pod, _)| (&pod.namespace, &pod.workload)).collect();
            if workloads.len() >= least { found.extend(Deaths::of(&moment)) } else { rest.extend(moment) }
        }
    }
    let replicas = group(rest, |(pod, finding)| (&pod.namespace, &pod.workload, &finding.container, finding.code));
    for mut moment in replicas.into_values().flat_map(moments) {
        // A pod that was made after the first death is its retry. A creation time is cut to the second.
        let (first_pod, first) = moment[0];
        let is_of_node = first.code.traits().death == Some(Death::OfNode);
        moment.retain(|(pod, _)| is_of_node || pod.uid == first_pod.uid || pod.created + Span::secs(1) <= first.time);
        found.extend(Deaths::of(&moment));
    }
    found
}

/// How many workloads of a node must die of this to show a cause outside them. None if it is each program's own doing.
fn least_workloads(code: Code) -> Option<usize> {
    let traits = code.traits();
    if traits.death == Some(Death::OfNode) || traits.category == Category::Node {
        Some(2)
    } else {
        (traits.category == Category::Probe || code == Code::KilledByProcess).then_some(3)
    }
}

/// Cuts deaths into groups that each lie within [`MOMENT`] of their first.
fn moments(mut deaths: Vec<Found<'_>>) -> Vec<Vec<Found<'_>>> {
    deaths.sort_by_key(|(pod, finding)| (finding.time, &pod.uid));
    let mut moments: Vec<Vec<Found>> = Vec::new();
    for death in deaths {
        match moments.last_mut().filter(|moment| death.1.time - moment[0].1.time <= MOMENT) {
            Some(moment) => moment.push(death),
            None => moments.push(vec![death]),
        }
    }
    moments
}

fn shared<'a, T: PartialEq>(deaths: &[Found<'a>], of: impl Fn(&'a Pod) -> T) -> Option<T> {
    let first = of(deaths.first()?.0);
    deaths.iter().all(|(pod, _)| of(pod) == first).then_some(first)
}

impl Deaths {
    fn of(deaths: &[Found]) -> Option<Self> {
        let pods = Some(names(deaths)).filter(|pods| pods.len() > 1)?;
        let (first, last) = (deaths.first()?.1, deaths.last()?.1);
        let node = shared(deaths, |pod| &pod.node).cloned().flatten();
        let workload = shared(deaths, |pod| (&pod.namespace, &pod.workload)).map(|(_, workload)| workload.clone());
        let traits = first.code.traits();
        let suspect = match (traits.category, &workload) {
            _ if node.is_some() && traits.death == Some(Death::OfNode) => Suspect::Node,
            _ if first.code == Code::Preempted => Suspect::Preemptor,
            (Category::Probe, None) => Suspect::NodeOrDependency,
            (Category::Probe, Some(_)) => Suspect::ProbedDependency,
            (_, None) => Suspect::Node,
            (_, Some(_)) => Suspect::Workload,
        };
        let (code, start, end, summary) = (first.code, first.time, last.time, String::new());
        Some(Self { incident: Incident { code, start, end, node, workload, pods, summary }, suspect })
    }
}
