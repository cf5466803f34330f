use podvitals_model::observation::{Condition, KubeEventKind};
use podvitals_model::{Code, Name, Severity, Time};

use crate::draft::Draft;
use crate::lifecycle::Pod;

/// What a clause of the scheduler's message may hold. The first that matches counts.
const OBSTACLES: [(&str, Obstacle); 15] = [
    ("Too many pods", Obstacle::PodCount),
    ("Insufficient", Obstacle::Resources),
    ("max volume count", Obstacle::VolumeCount),
    ("volume node affinity", Obstacle::VolumeZone),
    ("PersistentVolume's node affinity", Obstacle::VolumeZone),
    ("no available volume zone", Obstacle::VolumeZone),
    ("ersistent", Obstacle::Claim),
    ("free ports", Obstacle::HostPort),
    ("topology spread", Obstacle::Spread),
    ("node affinity", Obstacle::Selector),
    ("affinity", Obstacle::PodAffinity),
    ("were unschedulable", Obstacle::UnfitNodes),
    ("node.kubernetes.io/", Obstacle::UnfitNodes),
    ("node-role.kubernetes.io/", Obstacle::ControlPlane),
    ("taint", Obstacle::Taint),
];

pub(crate) struct SchedulingGated<'a>(pub &'a [Name]);

pub(crate) struct Unschedulable<'a> {
    pub message: &'a str,
    /// The part of it before that about preemption.
    pub reasons: &'a str,
    /// What turned away the nodes that the pod was most likely meant for.
    pub obstacles: Vec<Obstacle>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    Resources,
    PodCount,
    VolumeCount,
    VolumeZone,
    Claim,
    HostPort,
    Spread,
    PodAffinity,
    Selector,
    /// They are cordoned, not ready or under pressure.
    UnfitNodes,
    Taint,
    ControlPlane,
}

/// A scheduling gate held the pod.
pub(in crate::rules) fn check_gates<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let gated = pod.facts.specs.iter().rfind(|spec| !spec.scheduling_gates.is_empty())?;
    let evidence = SchedulingGated(&gated.fact.scheduling_gates);
    let draft = Draft::of_obstacle(Code::SchedulingGated, pod, (pod.created(), ungated(pod)), evidence)?;
    Some(draft.at_most(Severity::Warning).needs_hub(true))
}

/// The scheduler found no node for the pod.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let is_refusal = |condition: &&Condition| {
        !condition.holds && !condition.message.is_empty() && condition.reason != "SchedulingGated"
    };
    let condition =
        pod.facts.statuses.iter().rev().find_map(|status| status.fact.condition("PodScheduled").filter(is_refusal));
    let (since, message) = match (condition, pod.events(|kind| kind == KubeEventKind::Unschedulable).next_back()) {
        (Some(condition), _) => (condition.since.unwrap_or(pod.created()), &condition.message),
        (None, event) => (event?.first, &event?.fact.message),
    };
    // The condition does not change its time when a gate is lifted.
    let was_gated = pod.facts.specs.iter().any(|spec| !spec.scheduling_gates.is_empty());
    let since = if was_gated { since.max(ungated(pod)?) } else { since };
    let reasons = message.split(" preemption: ").next().unwrap_or(message).trim_end_matches([' ', '.', ',']);
    let evidence = Unschedulable { message, reasons, obstacles: obstacles(reasons) };
    Some(Draft::of_obstacle(Code::Unschedulable, pod, (since, pod.scheduled()), evidence)?.needs_hub(true))
}

fn ungated(pod: &Pod) -> Option<Time> {
    pod.facts.specs.iter().find(|spec| spec.scheduling_gates.is_empty()).map(|spec| spec.time)
}

/// The scheduler gives each node's first failed check, and taints and selectors come first. So the nodes that failed a
/// later one suit the pod otherwise, and the rest were never meant for it.
fn obstacles(reasons: &str) -> Vec<Obstacle> {
    let known = |clause: &str| OBSTACLES.iter().find(|(sign, _)| clause.contains(sign)).map(|(_, obstacle)| *obstacle);
    let mut found: Vec<_> = reasons.split(", ").filter_map(known).collect();
    found.sort();
    found.dedup();
    // Newer schedulers do not name taints, and an unnamed one is most often the control plane's.
    let names_taints = reasons.contains('{');
    match found.first().copied() {
        Some(first) if first < Obstacle::Selector => found.retain(|obstacle| *obstacle < Obstacle::Selector),
        Some(first) => found.retain(|&obstacle| {
            obstacle == first || obstacle < Obstacle::Taint || (obstacle == Obstacle::Taint && names_taints)
        }),
        None => {}
    }
    found
}
