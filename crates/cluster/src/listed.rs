//! A pod of a list, as far as its Service, its controller and its disruption budget go by it.

use k8s_openapi::api::core::v1 as api;
use podvitals_model::observation::Workload;
use podvitals_model::service::Labels;
use podvitals_model::{Name, PodUid, Span, Time};
use serde::Deserialize;

use crate::amounts::{Amounts, lasting, quota_usage};
use crate::{convert, scrub};

/// Kubelet's reasons for a wait that does not pass by itself.
const STUCK: [&str; 6] = [
    "CrashLoopBackOff",
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
];

/// A pod that has not ended.
#[derive(Deserialize)]
#[serde(from = "api::Pod")]
pub struct ListedPod {
    /// The UID that its observations carry.
    pub uid: PodUid,
    /// Its name.
    pub name: Name,
    /// Its name within a headless Service.
    pub hostname: Name,
    /// What it is one of.
    pub workload: Workload,
    /// All its labels.
    pub labels: Labels,
    /// When it was created.
    pub created: Time,
    /// When its deletion was requested.
    pub deleted: Option<Time>,
    /// Since when it has been ready, or not.
    pub readiness: (Time, bool),
    /// Its address is its node's.
    pub host_network: bool,
    /// Its ports that have a name.
    pub named_ports: Vec<(Name, u16)>,
    pub(crate) namespace: Name,
    pub(crate) revision: Option<Name>,
    /// A drain would evict it, and the Eviction API would ask its budget.
    pub(crate) needs_budget: bool,
    /// It is unready and keeps failing to start.
    pub(crate) is_broken: bool,
    pub(crate) unschedulable_since: Option<Time>,
    pub(crate) quota_usage: Amounts,
}

impl ListedPod {
    pub(crate) fn is_ready(&self) -> bool {
        self.readiness.1
    }
}

impl From<api::Pod> for ListedPod {
    fn from(pod: api::Pod) -> Self {
        let (metadata, no_spec, no_status) = (&pod.metadata, api::PodSpec::default(), api::PodStatus::default());
        let (spec, status) = (pod.spec.as_ref().unwrap_or(&no_spec), pod.status.as_ref().unwrap_or(&no_status));
        let name = scrub::name(metadata.name.as_deref().unwrap_or_default());
        let created = metadata.creation_timestamp.as_ref().map(|time| Time::from(time.0)).unwrap_or_default();
        let grace = Span::from(metadata.deletion_grace_period_seconds.unwrap_or(0) as f64);
        let deleted = metadata.deletion_timestamp.as_ref().map(|time| Time::from(time.0) - grace);
        let condition = |kind: &str| status.conditions.iter().flatten().find(|condition| condition.type_ == kind);
        let since = |condition: &api::PodCondition| Some(Time::from(condition.last_transition_time.as_ref()?.0));
        let is_ready = condition("Ready").is_some_and(|ready| ready.status == "True");
        let unscheduled = condition("PodScheduled").filter(|it| it.reason.as_deref() == Some("Unschedulable"));
        let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
        let is_nodes_own =
            metadata.owner_references.iter().flatten().any(|owner| ["DaemonSet", "Node"].contains(&&*owner.kind));
        let named =
            |port: &api::ContainerPort| Some((scrub::name(port.name.as_ref()?), port.container_port.try_into().ok()?));
        Self {
            uid: convert::pod_uid(&pod),
            hostname: spec.hostname.as_deref().map_or_else(|| name.clone(), scrub::name),
            workload: convert::workload(&pod),
            labels: metadata.labels.iter().flatten().map(|(key, value)| (key.into(), value.into())).collect(),
            readiness: (condition("Ready").and_then(since).unwrap_or(created), is_ready),
            host_network: spec.host_network == Some(true),
            named_ports: lasting(spec).flat_map(|it| it.ports.iter().flatten()).filter_map(named).collect(),
            namespace: scrub::name(metadata.namespace.as_deref().unwrap_or_default()),
            revision: convert::revision(&pod),
            needs_budget: status.phase.as_deref() == Some("Running") && deleted.is_none() && !is_nodes_own,
            is_broken: !is_ready && statuses.any(is_failing),
            unschedulable_since: unscheduled.and_then(since),
            quota_usage: quota_usage(spec),
            name,
            created,
            deleted,
        }
    }
}

fn is_failing(container: &api::ContainerStatus) -> bool {
    let reason = container.state.as_ref().and_then(|state| state.waiting.as_ref()?.reason.as_deref());
    let has_just_died = container.state.as_ref().is_some_and(|state| state.terminated.is_some());
    !container.ready
        && (reason.is_some_and(|reason| STUCK.contains(&reason)) || (has_just_died && container.restart_count > 1))
}
