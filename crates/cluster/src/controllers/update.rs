//! How a workload replaces its pods.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use podvitals_model::Time;
use podvitals_model::observation::{RevisionPod, Surge, UpdateState, Workload};

use super::object::Controller;
use crate::listed::ListedPod;
use crate::objects::{Found, Objects};
use crate::scrub;

const REVISIONS: usize = 4;

/// Whether the workload's update can wait on an old pod.
pub async fn update(objects: &Objects, namespace: &str, workload: &Workload, since: Time) -> Found<UpdateState> {
    let found = Controller::get(objects, namespace, (&workload.kind, &workload.name), since).await?;
    let Some(controller) = found.filter(|it| it.spec.strategy.kind == "RollingUpdate") else {
        return Ok(UpdateState::Free);
    };
    let Controller { spec, status, .. } = &*controller;
    let of = |field: &str, all: u32, round: fn(f64) -> f64| match spec.strategy.rolling_update.get(field) {
        Some(IntOrString::Int(number)) => number.unsigned_abs(),
        Some(IntOrString::String(share)) => {
            round(share.trim_end_matches('%').parse().unwrap_or(0.0) * f64::from(all) / 100.0) as u32
        }
        None => 0,
    };
    let (replicas, max_unavailable) = match workload.kind.as_str() {
        "StatefulSet" if spec.pod_management_policy != "Parallel" && !status.update_revision.is_empty() => {
            let (revision, partition) = (scrub::name(&status.update_revision), of("partition", 0, f64::floor));
            return Ok(UpdateState::Ordered { revision, partition });
        }
        "DaemonSet" if of("maxSurge", 1, f64::ceil) > 0 => (1, 0),
        "Deployment" if !spec.suspend => {
            let replicas = spec.replicas.unwrap_or(1);
            // If both come to 0, the controller takes 1.
            let least = u32::from(of("maxSurge", replicas, f64::ceil) == 0);
            (replicas, of("maxUnavailable", replicas, f64::floor).max(least))
        }
        _ => return Ok(UpdateState::Free),
    };
    let Some(selector) = controller.selector() else { return Ok(UpdateState::Free) };
    let members = objects.pods_in::<ListedPod>(namespace, &selector, since).await?;
    // A pod that is on its way out will make room.
    if members.items.iter().any(|pod| pod.deleted.is_some()) {
        return Ok(UpdateState::Free);
    }
    let by_revision: BTreeMap<_, _> =
        members.items.iter().filter_map(|pod| Some((pod.revision.clone()?, pod))).collect();
    let pods = by_revision.into_iter().take(REVISIONS).map(|(revision, pod)| RevisionPod {
        name: pod.name.clone(),
        revision,
        usage: pod.quota_usage.clone(),
    });
    Ok(UpdateState::Surge(Surge { replicas, max_unavailable, pods: pods.collect() }))
}
