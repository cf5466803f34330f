//! Tells a controller that was refused when its workload gets a pod, so that its finding ends at once.

use std::collections::HashMap;

use k8s_openapi::api::core::v1::Pod;
use podvitals_model::observation::{ControllerChange, ControllerEvent, Workload};
use podvitals_model::{Fact, Name, Observation, PodUid, Span, Time};

use super::update::ClusterUpdate;
use crate::{convert, scrub};

/// A workload that finds no room here loses nothing: its controller is also looked up every few minutes.
const WORKLOADS: usize = 10_000;
const CONTROLLERS_OF_ONE: usize = 4;
/// A controller that is still refused says so more often than this.
const KEPT: Span = Span::secs(3600);

/// By namespace and workload, the controllers and the time of the last refusal.
#[derive(Default)]
pub(super) struct Refused {
    workloads: HashMap<(Name, Workload), (Vec<PodUid>, Time)>,
    swept: Time,
}

impl Refused {
    pub(super) fn note(&mut self, update: &ClusterUpdate, now: Time) {
        let ClusterUpdate::Observed(namespace, Observation { time, pod: uid, fact: Fact::Refused(refusal), .. }) =
            update
        else {
            return;
        };
        if now - self.swept > KEPT {
            self.workloads.retain(|_, (_, last)| now - *last < KEPT);
            self.swept = now;
        }
        let key = (namespace.clone(), refusal.workload.clone());
        if self.workloads.len() < WORKLOADS || self.workloads.contains_key(&key) {
            let (controllers, last) = self.workloads.entry(key).or_default();
            if !controllers.contains(uid) {
                controllers.insert(0, uid.clone());
                controllers.truncate(CONTROLLERS_OF_ONE);
            }
            *last = (*last).max(*time);
        }
    }

    /// What follows from a pod that the watch on unscheduled pods has delivered.
    pub(super) fn see(&mut self, pod: &Pod, now: Time) -> Vec<ClusterUpdate> {
        let Some(created) = pod.metadata.creation_timestamp.as_ref().filter(|_| !self.workloads.is_empty()) else {
            return Vec::new();
        };
        let key = (scrub::name(pod.metadata.namespace.as_deref().unwrap_or_default()), convert::workload(pod));
        // The pod's time is rounded down to the second.
        let is_new = self.workloads.get(&key).is_some_and(|(_, last)| Time::from(created.0) + Span::secs(1) > *last);
        let Some((controllers, _)) = is_new.then(|| self.workloads.remove(&key)).flatten() else { return Vec::new() };
        let (namespace, workload) = key;
        let event = ControllerEvent { namespace: namespace.clone(), workload, change: ControllerChange::PodCreated };
        let told =
            controllers.into_iter().map(|uid| Observation::of_pod(now, uid, Fact::Controller(event.clone().into())));
        told.map(|observation| ClusterUpdate::Observed(namespace.clone(), observation)).collect()
    }
}
