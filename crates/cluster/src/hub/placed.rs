//! What a pod takes of its node.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use podvitals_model::observation::Holder;
use podvitals_model::{Name, PodUid, parse_quantity};
use serde::Deserialize;

use crate::{convert, scrub};

/// The field selector for pods that still count against their node.
pub(super) const NOT_ENDED: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// Amounts by resource, in thousandths.
pub(super) type Amounts = BTreeMap<Name, u64>;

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
        let lasting = spec.containers.iter().chain(spec.init_containers.iter().flatten().filter(|it| is_sidecar(it)));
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
            host_ports: lasting.flat_map(|container| container.ports.iter().flatten()).filter_map(host_port).collect(),
            claims: claims.map(|claim| scrub::name(&claim.claim_name)).collect(),
        }
    }
}

pub(super) fn amounts<'a>(quantities: impl IntoIterator<Item = (&'a String, &'a Quantity)>) -> Amounts {
    let amount = |(name, quantity): (&String, &Quantity)| {
        Some((scrub::name(name), (parse_quantity(&quantity.0)? * 1000.0).round() as u64))
    };
    quantities.into_iter().filter_map(amount).collect()
}

fn is_sidecar(init: &api::Container) -> bool {
    init.restart_policy.as_deref() == Some("Always")
}

/// As the scheduler counts: an init container runs alone, but for the sidecars before it.
fn requests(spec: &api::PodSpec) -> Amounts {
    let of = |resources: &Option<api::ResourceRequirements>| {
        amounts(resources.iter().flat_map(|resources| resources.requests.iter().flatten()))
    };
    let (mut sum, mut peak) = (Amounts::new(), Amounts::new());
    for init in spec.init_containers.iter().flatten() {
        let with_it = merge(sum.clone(), of(&init.resources), u64::saturating_add);
        if is_sidecar(init) { sum = with_it } else { peak = merge(peak, with_it, u64::max) }
    }
    let sum = spec.containers.iter().fold(sum, |sum, app| merge(sum, of(&app.resources), u64::saturating_add));
    let mut all = merge(merge(sum, peak, u64::max), of(&spec.resources), |_, of_pod| of_pod);
    all.insert("pods".into(), 1000);
    merge(all, amounts(spec.overhead.iter().flatten()), u64::saturating_add)
}

fn merge(mut into: Amounts, other: Amounts, combine: fn(u64, u64) -> u64) -> Amounts {
    for (resource, amount) in other {
        into.entry(resource).and_modify(|known| *known = combine(*known, amount)).or_insert(amount);
    }
    into
}
