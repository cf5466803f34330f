//! Deaths that have one cause. Being close in time is not enough: on a busy node, programs fail together by chance.

use std::collections::BTreeSet;

use podvitals_model::incident::Incident;
use podvitals_model::{Category, CauseCode, Code, Death, Name, Span};

use super::found::{Found, group, names, shared};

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
    /// The probes of one workload's pods failed.
    ProbedDependency,
    /// A pod of higher priority.
    Preemptor,
    Workload,
}

pub(super) fn together<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Deaths> {
    let deaths = findings.into_iter().filter(|(_, finding)| finding.code.traits().death.is_some());
    let (mut found, mut rest) = (Vec::new(), Vec::new());
    for ((node, manner), on_node) in group(deaths, |death| (&death.0.node, DeathKind::of(death))) {
        let Some(least) = manner.least_workloads().filter(|_| node.is_some()) else {
            rest.extend(on_node);
            continue;
        };
        for moment in moments(on_node) {
            let workloads: BTreeSet<_> = moment.iter().map(|(pod, _)| (&pod.namespace, &pod.workload)).collect();
            if workloads.len() >= least { found.extend(Deaths::of(&moment)) } else { rest.extend(moment) }
        }
    }
    let replicas = group(rest, |(pod, finding)| {
        (&pod.namespace, &pod.workload, &finding.container, DeathKind::of((pod, finding)))
    });
    for mut moment in replicas.into_values().flat_map(moments) {
        // A pod that was made after the first death is its retry. A creation time is cut to the second.
        let (first_pod, first) = moment[0];
        let is_of_node = first.code.traits().death == Some(Death::OfNode);
        moment.retain(|(pod, _)| is_of_node || pod.uid == first_pod.uid || pod.created + Span::secs(1) <= first.time);
        found.extend(Deaths::of(&moment));
    }
    found
}

/// All that is known of how a death came about. Deaths that differ in any of it share no cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct DeathKind<'a> {
    code: Code,
    cause: Option<CauseCode>,
    exit_code: Option<i32>,
    peer: Option<&'a str>,
    /// The process of the node that killed it, or the reason of an eviction that was not for the pod's own limit.
    by: Option<&'a Name>,
}

impl<'a> DeathKind<'a> {
    fn of((pod, finding): Found<'a>) -> Self {
        // How a pod's own memory grew says nothing of why the node ran out.
        let cause = finding.cause_code().filter(|_| finding.code != Code::OomNode);
        let by = if finding.code == Code::Evicted { &pod.disruption } else { &finding.sender };
        Self { code: finding.code, cause, exit_code: finding.exit_code, peer: finding.peer.as_deref(), by: by.as_ref() }
    }

    /// How many workloads of a node must die so to show a cause outside them. None if nothing points outside.
    fn least_workloads(&self) -> Option<usize> {
        let traits = self.code.traits();
        match (self.code, self.cause) {
            (Code::Evicted, _) => self.by.map(|_| 2),
            (Code::KilledByProcess, _) => self.by.map(|_| 3),
            (_, Some(CauseCode::CpuStarved | CauseCode::WaitingOnDisk)) => Some(3),
            _ => (traits.death == Some(Death::OfNode) || traits.category == Category::Node).then_some(2),
        }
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

impl Deaths {
    fn of(deaths: &[Found]) -> Option<Self> {
        let pods = Some(names(deaths)).filter(|pods| pods.len() > 1)?;
        let (first, last) = (deaths.first()?.1, deaths.last()?.1);
        let node = shared(deaths, |pod| &pod.node).cloned().flatten();
        let workload = shared(deaths, |pod| (&pod.namespace, &pod.workload)).map(|(_, workload)| workload.clone());
        let (traits, points_outside) = (first.code.traits(), DeathKind::of(deaths[0]).least_workloads().is_some());
        let suspect = match (traits.category, &workload) {
            _ if node.is_some() && traits.death == Some(Death::OfNode) && points_outside => Suspect::Node,
            _ if first.code == Code::Preempted => Suspect::Preemptor,
            (Category::Probe, Some(_)) if first.cause.is_none() => Suspect::ProbedDependency,
            (_, None) => Suspect::Node,
            (_, Some(_)) => Suspect::Workload,
        };
        let (code, start, end, summary) = (first.code, first.time, last.time, String::new());
        Some(Self { incident: Incident { code, start, end, node, workload, origin: None, pods, summary }, suspect })
    }
}
