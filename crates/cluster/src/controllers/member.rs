//! A pod, as far as its controller and its disruption budget go by it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as api;
use podvitals_model::{Name, PodUid, Time, parse_quantity};
use serde::Deserialize;

use crate::{convert, scrub};

/// The field selector for pods that have not ended.
pub(super) const LIVE: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// Kubelet's reasons for a wait that does not pass by itself.
const STUCK: [&str; 5] =
    ["CrashLoopBackOff", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "CreateContainerConfigError"];

#[derive(Deserialize)]
#[serde(from = "api::Pod")]
pub(super) struct Member {
    pub(super) uid: PodUid,
    pub(super) namespace: Name,
    pub(super) name: Name,
    pub(super) labels: BTreeMap<String, String>,
    pub(super) revision: Option<Name>,
    pub(super) is_terminating: bool,
    pub(super) is_ready: bool,
    /// A drain would evict it, and the Eviction API would ask its budget.
    pub(super) needs_budget: bool,
    /// It is unready and keeps failing to start.
    pub(super) is_broken: bool,
    pub(super) unschedulable_since: Option<Time>,
    /// What it takes of a quota, in thousandths. An init container may add to that.
    pub(super) usage: BTreeMap<Name, u64>,
}

impl From<api::Pod> for Member {
    fn from(pod: api::Pod) -> Self {
        let (metadata, no_status) = (&pod.metadata, api::PodStatus::default());
        let status = pod.status.as_ref().unwrap_or(&no_status);
        let condition = |kind: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == kind);
        let is_ready = condition("Ready").is_some_and(|ready| ready.status == "True");
        let is_failing = |container: &api::ContainerStatus| {
            let reason = container.state.as_ref().and_then(|state| state.waiting.as_ref()?.reason.as_deref());
            let has_just_died = container.state.as_ref().is_some_and(|state| state.terminated.is_some());
            !container.ready
                && (reason.is_some_and(|reason| STUCK.contains(&reason) || reason == "ErrImagePull")
                    || (has_just_died && container.restart_count > 1))
        };
        let mut containers = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
        let is_nodes_own =
            metadata.owner_references.iter().flatten().any(|owner| ["DaemonSet", "Node"].contains(&&*owner.kind));
        let is_terminating = metadata.deletion_timestamp.is_some();
        let unscheduled = condition("PodScheduled").filter(|it| it.reason.as_deref() == Some("Unschedulable"));
        Self {
            uid: convert::pod_uid(&pod),
            namespace: scrub::name(metadata.namespace.as_deref().unwrap_or_default()),
            name: scrub::name(metadata.name.as_deref().unwrap_or_default()),
            labels: metadata.labels.clone().unwrap_or_default(),
            revision: convert::revision(&pod),
            is_terminating,
            is_ready,
            needs_budget: status.phase.as_deref() == Some("Running") && !is_terminating && !is_nodes_own,
            is_broken: !is_ready && containers.any(is_failing),
            unschedulable_since: unscheduled.and_then(|it| it.last_transition_time.as_ref()).map(|time| time.0.into()),
            usage: pod.spec.as_ref().map(usage).unwrap_or_default(),
        }
    }
}

fn usage(spec: &api::PodSpec) -> BTreeMap<Name, u64> {
    let sidecars = spec.init_containers.iter().flatten().filter(|it| it.restart_policy.as_deref() == Some("Always"));
    let mut usage = BTreeMap::from([(Name::from("pods"), 1000_u64)]);
    for resources in spec.containers.iter().chain(sidecars).filter_map(|container| container.resources.as_ref()) {
        for (side, amounts) in [("requests", &resources.requests), ("limits", &resources.limits)] {
            for (resource, amount) in amounts.iter().flatten().take(16) {
                let sum = usage.entry(scrub::name(&format!("{side}.{resource}"))).or_default();
                *sum = sum.saturating_add((parse_quantity(&amount.0).unwrap_or(0.0) * 1000.0).round() as u64);
            }
        }
    }
    usage
}
