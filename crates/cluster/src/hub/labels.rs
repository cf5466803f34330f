//! The requirement on labels that leaves a pod no node, and the nearest labels that nodes have.

use std::collections::{BTreeMap, HashSet};

use podvitals_model::observation::UnmetLabel;
use podvitals_model::{likeness, nearest};

use super::demands::Demands;
use super::node::{NAME_FIELD, Node, Requirement};
use crate::scrub;

const SHOWN: usize = 3;

/// Of several alternatives, it is that of the one which comes closest.
pub(super) fn unmet(demands: &Demands, nodes: &[&Node]) -> Option<UnmetLabel> {
    let unmet = demands.alternatives.iter().filter_map(|all| {
        let is_met_alone = |requirement: &Requirement| nodes.iter().any(|node| requirement.is_met_by(node));
        let never_met: Vec<_> = all.iter().filter(|(_, requirement)| !is_met_alone(requirement)).collect();
        if let Some((field, requirement)) = never_met.first() {
            return Some((never_met.len(), describe(field, requirement, nodes, false)));
        }
        let mut left = nodes.to_vec();
        all.iter().find_map(|(field, requirement)| {
            let before = left.clone();
            left.retain(|node| requirement.is_met_by(node));
            left.is_empty().then(|| (1, describe(field, requirement, &before, true)))
        })
    });
    unmet.min_by_key(|(count, _)| *count).map(|(_, label)| label)
}

fn describe(field: &str, requirement: &Requirement, nodes: &[&Node], is_met_alone: bool) -> UnmetLabel {
    let (key, wanted) = (requirement.0.key.as_str(), requirement.values());
    let meant = if nodes.iter().any(|node| node.label(key).is_some()) { Some(key) } else { nearest_key(key, nodes) };
    let mut counts = BTreeMap::<_, u32>::new();
    for value in
        meant.filter(|key| *key != NAME_FIELD).iter().flat_map(|key| nodes.iter().filter_map(|node| node.label(key)))
    {
        *counts.entry(value).or_default() += 1;
    }
    let closeness = |value: &str| wanted.iter().map(|wanted| likeness(wanted, value)).fold(0.0, f64::max);
    let mut near: Vec<_> = counts.into_iter().map(|(value, count)| (closeness(value), count, value)).collect();
    near.sort_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
    let labels = near.into_iter().filter_map(|(_, count, value)| Some((format!("{}={value}", meant?), count)));
    UnmetLabel {
        field: field.into(),
        key: scrub::name(key),
        requirement: scrub::name(&requirement.to_string()).into(),
        is_met_alone,
        nearest: labels.take(SHOWN).collect(),
    }
}

/// Keys with one long prefix are all alike, so only what follows it is compared.
fn nearest_key<'n>(wanted: &str, nodes: &[&'n Node]) -> Option<&'n str> {
    let keys: HashSet<_> = nodes.iter().flat_map(|node| &node.labels).map(|(key, _)| key.as_str()).collect();
    let ending = |key| str::rsplit(key, '/').next().unwrap_or(key);
    let with = |end| keys.iter().copied().filter(|key| ending(key) == end).max();
    with(ending(wanted)).or_else(|| with(nearest(ending(wanted), keys.iter().map(|key| ending(key)))?))
}
