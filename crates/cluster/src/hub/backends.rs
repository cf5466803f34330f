//! The pods and the controllers that may be behind a Service, as the API server has them.

use std::sync::Arc;

use k8s_openapi::api::core::v1 as api;
use podvitals_model::observation::Workload;
use podvitals_model::service::{Labels, ServiceSummary};
use podvitals_model::{Name, PodUid, Span, Time};
use serde::Deserialize;

use super::placed::NOT_ENDED;
use crate::objects::{Collection, Found, List, Objects};
use crate::{convert, scrub};

/// A pod that has not ended, as far as it can be a server.
#[derive(Deserialize)]
#[serde(from = "api::Pod")]
pub struct ServerPod {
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
}

impl From<api::Pod> for ServerPod {
    fn from(pod: api::Pod) -> Self {
        let (metadata, empty) = (&pod.metadata, api::PodSpec::default());
        let spec = pod.spec.as_ref().unwrap_or(&empty);
        let name = scrub::name(metadata.name.as_deref().unwrap_or_default());
        let created = metadata.creation_timestamp.as_ref().map(|time| Time::from(time.0)).unwrap_or_default();
        let grace = Span::from(metadata.deletion_grace_period_seconds.unwrap_or(0) as f64);
        let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let ready = conditions.find(|condition| condition.type_ == "Ready");
        let since = ready.and_then(|ready| ready.last_transition_time.as_ref()).map(|time| Time::from(time.0));
        let containers = spec.containers.iter().chain(spec.init_containers.iter().flatten());
        let named =
            |port: &api::ContainerPort| Some((scrub::name(port.name.as_ref()?), port.container_port.try_into().ok()?));
        Self {
            uid: convert::pod_uid(&pod),
            hostname: spec.hostname.as_deref().map_or_else(|| name.clone(), scrub::name),
            workload: convert::workload(&pod),
            labels: metadata.labels.iter().flatten().map(|(key, value)| (key.into(), value.into())).collect(),
            deleted: metadata.deletion_timestamp.as_ref().map(|time| Time::from(time.0) - grace),
            readiness: (since.unwrap_or(created), ready.is_some_and(|ready| ready.status == "True")),
            host_network: spec.host_network == Some(true),
            named_ports: containers.flat_map(|container| container.ports.iter().flatten()).filter_map(named).collect(),
            name,
            created,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Controller {
    metadata: Metadata,
    spec: ControllerSpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ControllerSpec {
    replicas: Option<u32>,
    template: Template,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Template {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Name,
    labels: Labels,
}

/// Reads them in one namespace.
pub struct Backends<'a> {
    /// What asks the API server.
    pub objects: &'a Objects,
    /// The namespace.
    pub namespace: &'a str,
    /// What was read before this time will not do.
    pub since: Time,
}

impl Backends<'_> {
    /// The pods that match a label selector, which may be empty.
    pub async fn pods(&self, labels: &str) -> Found<Arc<List<ServerPod>>> {
        self.objects.list(&self.collection("v1", "pods"), (labels, NOT_ENDED), self.since).await
    }

    /// The pods that have this address. One that has ended keeps its address while another takes it.
    pub async fn pods_at(&self, address: std::net::IpAddr) -> Found<Arc<List<ServerPod>>> {
        let fields = format!("status.podIP={address},{NOT_ENDED}");
        self.objects.list(&self.collection("v1", "pods"), ("", &fields), self.since).await
    }

    /// The Deployment or StatefulSet with the most replicas whose pods the Service would select, and their number.
    pub async fn controller(&self, service: &ServiceSummary) -> Found<Option<(u32, Workload)>> {
        let mut selected = Vec::new();
        for (kind, resource) in [("Deployment", "deployments"), ("StatefulSet", "statefulsets")] {
            let all =
                self.objects.list::<Controller>(&self.collection("apps/v1", resource), ("", ""), self.since).await?;
            for Controller { metadata, spec } in &all.items {
                if service.selects(&spec.template.metadata.labels) {
                    selected.push((
                        spec.replicas.unwrap_or(1),
                        Workload { kind: kind.into(), name: metadata.name.clone() },
                    ));
                }
            }
        }
        Ok(selected.into_iter().max())
    }

    fn collection(&self, version: &str, resource: &str) -> Collection {
        Collection::new(version, Some(self.namespace), resource)
    }
}
