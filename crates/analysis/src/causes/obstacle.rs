//! Reads the scheduler's message.

/// What a clause of the scheduler's message may hold. The first that matches counts.
const OBSTACLES: [(&str, Obstacle); 17] = [
    ("Too many pods", Obstacle::PodCount),
    ("Insufficient", Obstacle::Resources),
    ("max volume count", Obstacle::VolumeCount),
    ("volume node affinity", Obstacle::VolumeZone),
    ("PersistentVolume's node affinity", Obstacle::VolumeZone),
    ("no available volume zone", Obstacle::VolumeZone),
    ("ersistent", Obstacle::Claim),
    ("pvc(s)", Obstacle::Claim),
    ("VolumeBinding", Obstacle::Claim),
    ("free ports", Obstacle::HostPort),
    ("topology spread", Obstacle::Spread),
    ("node affinity", Obstacle::Selector),
    ("affinity", Obstacle::PodAffinity),
    ("were unschedulable", Obstacle::UnfitNodes),
    ("node.kubernetes.io/", Obstacle::UnfitNodes),
    ("node-role.kubernetes.io/", Obstacle::ControlPlane),
    ("taint", Obstacle::Taint),
];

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

pub(super) fn all(reasons: &str) -> Vec<Obstacle> {
    let known = |clause: &str| OBSTACLES.iter().find(|(sign, _)| clause.contains(sign)).map(|(_, obstacle)| *obstacle);
    let mut found: Vec<_> = reasons.split(", ").filter_map(known).collect();
    found.sort();
    found.dedup();
    found
}

/// The scheduler gives each node's first failed check, and taints and selectors come first. So the nodes that failed a
/// later one suit the pod otherwise, and the rest were never meant for it.
pub(crate) fn telling(reasons: &str) -> Vec<Obstacle> {
    let mut found = all(reasons);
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
