//! What may have been meant by a target of which nothing is known.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use podvitals_model::service::ServiceSummary;
use podvitals_model::timeline::PodSummary;
use podvitals_model::{likeness, nearest};

use super::screen::words;
use super::target::Target;

/// In percent: one slip in three letters, and what a name counts for that only adds to the other.
const LEAST_LIKENESS: u8 = 66;
const EXTENDED: u8 = 90;

/// Targets whose names are like one that was typed.
pub(super) struct Suggestions<'a> {
    name: &'a str,
    /// Where it was looked for.
    namespace: Option<&'a str>,
    /// How alike each is, whether it is elsewhere, whether it is of another kind, and how it is typed.
    near: BTreeSet<(Reverse<u8>, bool, bool, String)>,
}

impl<'a> Suggestions<'a> {
    pub(super) fn new(name: &'a str, namespace: Option<&'a str>) -> Self {
        Self { name, namespace, near: BTreeSet::new() }
    }

    /// Adds the pods and their workloads, or for a node their nodes.
    pub(super) fn pods(mut self, target: &Target, pods: &[PodSummary]) -> Self {
        for PodSummary { pod, .. } in pods {
            if let (Target::Node(_), Some(node)) = (target, &pod.node) {
                self.consider(node, format!("node/{node}"), None, true);
                continue;
            }
            let namespace = Some(pod.namespace.as_str());
            self.consider(&pod.name, pod.name.to_string(), namespace, matches!(target, Target::Pod(_)));
            if pod.workload.kind != "Pod" {
                let typed = words::workload(&pod.workload);
                self.consider(&pod.workload.name, typed, namespace, matches!(target, Target::Workload(_)));
            }
        }
        self
    }

    pub(super) fn services(mut self, services: impl Iterator<Item = ServiceSummary>) -> Self {
        for ServiceSummary { namespace, name, .. } in services {
            self.consider(&name, format!("svc/{name}"), Some(namespace.as_str()), true);
        }
        self
    }

    /// The lines that follow an error, the likeliest first.
    pub(super) fn text(self) -> String {
        let lines: String = self.near.into_iter().take(5).map(|(.., typed)| format!("\n  {typed}")).collect();
        if lines.is_empty() { lines } else { format!("\nDid you mean:{lines}") }
    }

    fn consider(&mut self, other: &str, typed: String, namespace: Option<&str>, is_same_kind: bool) {
        // A pod that was replaced leaves its workload's name at the start of its own.
        let is_extended = other.starts_with(self.name) || self.name.starts_with(&format!("{other}-"));
        let percent = ((likeness(self.name, other) * 100.0) as u8).max(if is_extended { EXTENDED } else { 0 });
        if percent >= LEAST_LIKENESS || nearest(self.name, [other]).is_some() {
            let elsewhere = namespace.filter(|its| self.namespace.is_some_and(|asked| asked != *its));
            let flag = elsewhere.map(|namespace| format!(" -n {namespace}")).unwrap_or_default();
            self.near.insert((Reverse(percent), elsewhere.is_some(), !is_same_kind, typed + &flag));
        }
    }
}
