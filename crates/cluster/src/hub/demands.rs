//! What a pod that has no node asks of one.

use k8s_openapi::api::core::v1 as api;
use kube::core::{Selector, SelectorExt};
use podvitals_model::Name;
use podvitals_model::observation::{Holder, is_state_taint};

use super::node::{Node, Requirement};
use super::placed::Placed;

const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

pub(super) struct Demands {
    pub(super) pod: Placed,
    /// Unless it is the default one, or has looked at the pod.
    pub(super) scheduler: Option<Name>,
    /// A node must meet all of one of these. Each requirement has the name of its field.
    pub(super) alternatives: Vec<Vec<(&'static str, Requirement)>>,
    pub(super) affinity: Vec<PodTerm>,
    pub(super) anti_affinity: Vec<PodTerm>,
    tolerations: Vec<api::Toleration>,
}

/// A required term about other pods of the same namespace.
#[derive(Debug)]
pub(super) struct PodTerm {
    pub(super) selector: String,
    pub(super) topology: Name,
}

impl Demands {
    pub(super) fn of(pod: &api::Pod) -> Self {
        let empty = api::PodSpec::default();
        let spec = pod.spec.as_ref().unwrap_or(&empty);
        let affinity = spec.affinity.as_ref();
        let toward = affinity
            .and_then(|it| it.pod_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref());
        let away = affinity
            .and_then(|it| it.pod_anti_affinity.as_ref()?.required_during_scheduling_ignored_during_execution.as_ref());
        let terms = |terms: Option<&Vec<api::PodAffinityTerm>>, is_wanted: &dyn Fn(&Selector) -> bool| {
            let own = terms
                .into_iter()
                .flatten()
                .filter(|term| term.namespace_selector.is_none() && term.namespaces.as_ref().is_none_or(Vec::is_empty));
            let term = |term: &api::PodAffinityTerm| {
                let selector = Selector::try_from(term.label_selector.clone()?).ok().filter(is_wanted)?;
                Some(PodTerm { selector: selector.to_string(), topology: term.topology_key.as_str().into() })
            };
            own.filter_map(term).take(4).collect()
        };
        let labels = pod.metadata.labels.clone().unwrap_or_default();
        let is_seen =
            pod.status.iter().flat_map(|it| it.conditions.iter().flatten()).any(|it| it.type_ == "PodScheduled");
        Self {
            pod: Placed::of(pod),
            scheduler: spec
                .scheduler_name
                .as_deref()
                .filter(|name| *name != "default-scheduler" && !is_seen)
                .map(crate::scrub::name),
            alternatives: alternatives(spec),
            // The first pod of a group that wants to be together goes anywhere.
            affinity: terms(toward, &|selector| !selector.matches(&labels)),
            anti_affinity: terms(away, &|_| true),
            tolerations: spec.tolerations.clone().unwrap_or_default(),
        }
    }

    /// The same for replicas, which then share one pass over thousands of nodes.
    pub(super) fn fingerprint(&self) -> String {
        let Self { pod, scheduler, alternatives, affinity, anti_affinity, tolerations } = self;
        let Placed { namespace, identity: Holder { workload, revision, .. }, requests, host_ports, .. } = pod;
        let of_pod = (namespace, workload, revision, requests, host_ports);
        format!("{:?}", (of_pod, scheduler, alternatives, affinity, anti_affinity, tolerations))
    }

    pub(super) fn selects(&self, node: &Node) -> bool {
        self.alternatives.iter().any(|all| all.iter().all(|(_, requirement)| requirement.is_met_by(node)))
    }

    /// A taint that keeps it off the node, other than that of a cordon. One that is there to stay comes first.
    pub(super) fn untolerated<'n>(&self, node: &'n Node) -> Option<&'n api::Taint> {
        let all = node.taints.iter().filter(|taint| taint.key != CORDON_TAINT && !self.tolerates(taint));
        all.min_by_key(|taint| is_state_taint(&taint.key))
    }

    pub(super) fn is_cordoned_off(&self, node: &Node) -> bool {
        let taint = || api::Taint { key: CORDON_TAINT.into(), effect: "NoSchedule".into(), ..Default::default() };
        node.is_cordoned && !self.tolerates(&taint())
    }

    fn tolerates(&self, taint: &api::Taint) -> bool {
        let allows =
            |field: &Option<String>, value: &str| field.as_deref().is_none_or(|it| it.is_empty() || it == value);
        self.tolerations.iter().any(|toleration| {
            let is_equal =
                toleration.value.as_deref().unwrap_or_default() == taint.value.as_deref().unwrap_or_default();
            allows(&toleration.key, &taint.key)
                && allows(&toleration.effect, &taint.effect)
                && (is_equal || !allows(&toleration.operator, "Equal"))
        })
    }
}

fn alternatives(spec: &api::PodSpec) -> Vec<Vec<(&'static str, Requirement)>> {
    let selector = spec.node_selector.iter().flatten();
    let spread =
        spec.topology_spread_constraints.iter().flatten().filter(|it| it.when_unsatisfiable == "DoNotSchedule");
    let always: Vec<_> = selector
        .map(|(key, value)| ("nodeSelector", Requirement::new(key, "In", Some(value))))
        .chain(spread.map(|it| ("topologySpreadConstraints", Requirement::new(&it.topology_key, "Exists", None))))
        .collect();
    let affinity = spec.affinity.as_ref().and_then(|affinity| affinity.node_affinity.as_ref());
    let Some(required) = affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution.as_ref()) else {
        return vec![always];
    };
    // An empty term matches no node.
    let terms = required.node_selector_terms.iter().map(Requirement::all_of).filter(|term| !term.is_empty());
    terms.map(|term| always.iter().cloned().chain(term.into_iter().map(|it| ("nodeAffinity", it))).collect()).collect()
}
