//! Which Services select a pod, found without asking each of them.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::Value;

/// A namespace, and a label's key and value.
type Label<'a> = (Option<&'a str>, &'a str, &'a str);

/// A Service's `targetPort`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Target<'a> {
    Number(u64),
    Name(&'a str),
}

/// All the Services that have one selector.
struct Selector<'a> {
    labels: Vec<Label<'a>>,
    targets: Vec<Target<'a>>,
}

/// Each selector is filed under its rarest label, since a whole chart may share the others.
pub(super) struct Services<'a>(HashMap<Label<'a>, Vec<Selector<'a>>>);

impl<'a> Services<'a> {
    pub(super) fn new(services: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut selectors = BTreeMap::<Vec<Label>, Vec<Target>>::new();
        for service in services {
            let ports = service["spec"]["ports"].as_array().into_iter().flatten();
            let targets = selectors.entry(labels(service, &service["spec"]["selector"])).or_default();
            targets.extend(ports.filter_map(target));
        }
        let mut uses = HashMap::<Label, usize>::new();
        selectors.keys().flatten().for_each(|label| *uses.entry(*label).or_default() += 1);
        let mut filed = HashMap::<Label, Vec<Selector>>::new();
        for (labels, mut targets) in selectors {
            let Some(&rarest) = labels.iter().min_by_key(|label| uses.get(*label)) else { continue };
            let mut seen = HashSet::new();
            targets.retain(|target| seen.insert(*target));
            filed.entry(rarest).or_default().push(Selector { labels, targets });
        }
        Self(filed)
    }

    /// What is targeted in the pods of `workload`, which have `pod_labels`. None if no Service selects them.
    pub(super) fn targets(&self, workload: &'a Value, pod_labels: &'a Value) -> Option<Vec<Target<'a>>> {
        let own = labels(workload, pod_labels);
        let candidates = own.iter().filter_map(|label| self.0.get(label)).flatten();
        let mut selecting = candidates
            .filter(|selector| selector.labels.iter().all(|label| own.binary_search(label).is_ok()))
            .peekable();
        selecting.peek()?;
        Some(selecting.flat_map(|selector| selector.targets.iter().copied()).collect())
    }
}

/// Sorted.
fn labels<'a>(object: &'a Value, labels: &'a Value) -> Vec<Label<'a>> {
    let namespace = object["metadata"]["namespace"].as_str();
    let pairs = labels.as_object().into_iter().flatten();
    let mut labels: Vec<_> =
        pairs.map(|(key, value)| (namespace, key.as_str(), value.as_str().unwrap_or_default())).collect();
    labels.sort_unstable();
    labels
}

fn target(port: &Value) -> Option<Target<'_>> {
    let number = || port["targetPort"].as_u64().or(port["port"].as_u64()).map(Target::Number);
    port["targetPort"].as_str().map(Target::Name).or_else(number)
}
