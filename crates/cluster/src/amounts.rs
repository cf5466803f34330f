//! Requests, limits and what a node has, as numbers.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1 as api;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use podvitals_model::{Name, parse_quantity};

use crate::scrub;

/// Amounts by resource, in thousandths.
pub(crate) type Amounts = BTreeMap<Name, u64>;

pub(crate) fn amounts<'a>(quantities: impl IntoIterator<Item = (&'a String, &'a Quantity)>) -> Amounts {
    let amount = |(name, quantity): (&String, &Quantity)| {
        Some((scrub::name(name), (parse_quantity(&quantity.0)? * 1000.0).round() as u64))
    };
    quantities.into_iter().filter_map(amount).collect()
}

/// The containers that run side by side.
pub(crate) fn lasting(spec: &api::PodSpec) -> impl Iterator<Item = &api::Container> {
    spec.containers.iter().chain(spec.init_containers.iter().flatten().filter(|init| is_sidecar(init)))
}

/// What a pod takes of a quota, by such names as `requests.cpu` and `pods`. An init container may add to that.
pub(crate) fn quota_usage(spec: &api::PodSpec) -> Amounts {
    let mut usage = Amounts::from([("pods".into(), 1000)]);
    for resources in lasting(spec).filter_map(|container| container.resources.as_ref()) {
        for (side, quantities) in [("requests", &resources.requests), ("limits", &resources.limits)] {
            for (resource, amount) in amounts(quantities.iter().flatten().take(16)) {
                let sum = usage.entry(scrub::name(&format!("{side}.{resource}"))).or_default();
                *sum = sum.saturating_add(amount);
            }
        }
    }
    usage
}

fn is_sidecar(init: &api::Container) -> bool {
    init.restart_policy.as_deref() == Some("Always")
}

/// As the scheduler counts: an init container runs alone, but for the sidecars before it.
pub(crate) fn requests(spec: &api::PodSpec) -> Amounts {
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
