//! What a pod takes of its node.

use k8s_openapi::api::core::v1 as api;
use podvitals_model::observation::Holder;
use podvitals_model::{Name, PodUid};
use serde::Deserialize;

use crate::amounts::{Amounts, lasting, requests};
use crate::{convert, scrub};

/// A pod, as far as it can be in another's way.
#[derive(Deserialize)]
#[serde(from = "api::Pod")]
pub(super) struct Placed {
    pub(super) uid: PodUid,
    pub(super) namespace: Name,
    /// Its node is empty while it has none.
    pub(super) identity: Holder,
    pub(super) requests: Amounts,
    pub(super) host_ports: Vec<HostPort>,
    pub(super) claims: Vec<Name>,
}

#[derive(Debug)]
pub(super) struct HostPort {
    pub(super) port: u16,
    protocol: Name,
    /// None for every address.
    address: Option<Name>,
}

impl HostPort {
    pub(super) fn conflicts_with(&self, other: &Self) -> bool {
        (self.port, &self.protocol) == (other.port, &other.protocol)
            && self.address.as_ref().zip(other.address.as_ref()).is_none_or(|(a, b)| a == b)
    }
}

impl From<api::Pod> for Placed {
    fn from(pod: api::Pod) -> Self {
        Self::of(&pod)
    }
}

impl Placed {
    pub(super) fn of(pod: &api::Pod) -> Self {
        let (metadata, empty) = (&pod.metadata, api::PodSpec::default());
        let spec = pod.spec.as_ref().unwrap_or(&empty);
        let text = |text: &Option<String>| scrub::name(text.as_deref().unwrap_or_default());
        let host_port = |port: &api::ContainerPort| {
            Some(HostPort {
                port: port.host_port?.try_into().ok().filter(|port| *port > 0)?,
                protocol: port.protocol.as_deref().unwrap_or("TCP").into(),
                address: port.host_ip.as_deref().filter(|address| !["", "0.0.0.0"].contains(address)).map(Name::from),
            })
        };
        let claims = spec.volumes.iter().flatten().filter_map(|volume| volume.persistent_volume_claim.as_ref());
        Self {
            uid: convert::pod_uid(pod),
            namespace: text(&metadata.namespace),
            identity: Holder {
                name: text(&metadata.name),
                workload: convert::workload(pod),
                revision: convert::revision(pod),
                node: text(&spec.node_name),
                is_terminating: metadata.deletion_timestamp.is_some(),
            },
            requests: requests(spec),
            host_ports: lasting(spec)
                .flat_map(|container| container.ports.iter().flatten())
                .filter_map(host_port)
                .collect(),
            claims: claims.map(|claim| scrub::name(&claim.claim_name)).collect(),
        }
    }
}
