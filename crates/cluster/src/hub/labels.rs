//! The requirement on labels that leaves a pod no node, and the nearest labels that nodes have.

use std::collections::BTreeMap;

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
    let mut counts = BTreeMap::<_, u32>::new();
    for (key, value) in nodes.iter().flat_map(|node| &node.labels) {
        *counts.entry((key.as_str(), value.as_str())).or_default() += 1;
    }
    let mut keys: Vec<_> = counts.keys().map(|(key, _)| *key).collect();
    keys.dedup();
    // Keys with one long prefix are all alike, so only what follows it is compared.
    let ending = |key| str::rsplit(key, '/').next().unwrap_or(key);
    let by_ending = || {
        let near = nearest(ending(key), keys.iter().map(|key| ending(key)));
        let with = |wanted| keys.iter().copied().find(|key| ending(key) == wanted);
        with(ending(key)).or_else(|| with(near?))
    };
    let meant = keys.iter().copied().find(|known| *known == key).or_else(by_ending).filter(|_| key != NAME_FIELD);
    let closeness = |value: &str| wanted.iter().map(|wanted| likeness(wanted, value)).fold(0.0, f64::max);
    let mut near: Vec<_> = counts.iter().filter(|((key, _), _)| Some(*key) == meant).collect();
    near.sort_by(|a, b| closeness(b.0.1).total_cmp(&closeness(a.0.1)).then(b.1.cmp(a.1)));
    UnmetLabel {
        field: field.into(),
        key: scrub::name(key),
        requirement: scrub::name(&requirement.to_string()).into(),
        is_met_alone,
        nearest: near.into_iter().take(SHOWN).map(|((key, value), count)| (format!("{key}={value}"), *count)).collect(),
    }
}
