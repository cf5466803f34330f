//! Findings beside their pods.

use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::incident::PodName;
use podvitals_model::timeline::{Finding, Pod};

pub(super) type Found<'a> = (&'a Pod, &'a Finding);

pub(super) fn group<'a, K: Ord>(
    findings: impl IntoIterator<Item = Found<'a>>,
    key: impl Fn(Found<'a>) -> K,
) -> BTreeMap<K, Vec<Found<'a>>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for found in findings {
        groups.entry(key(found)).or_default().push(found);
    }
    groups
}

/// Each pod once, in order.
pub(super) fn names(findings: &[Found]) -> Vec<PodName> {
    let mut seen = BTreeSet::new();
    let pods = findings.iter().map(|(pod, _)| pod).filter(|pod| seen.insert(&pod.uid));
    pods.map(|pod| PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() }).collect()
}

/// What all the pods have in common, if they do.
pub(super) fn shared<'a, T: PartialEq>(findings: &[Found<'a>], of: impl Fn(&'a Pod) -> T) -> Option<T> {
    let first = of(findings.first()?.0);
    findings.iter().all(|(pod, _)| of(pod) == first).then_some(first)
}
