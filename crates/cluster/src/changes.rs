//! Turns whole pods into the observations that are new.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};

use k8s_openapi::api::core::v1::Pod;
use podvitals_model::observation::Delivery;
use podvitals_model::{CommandKey, Fact, Observation, PodUid, Time};

use crate::convert;

/// Remembers a hash of each part of each pod, never the pod.
pub struct PodChanges {
    key: CommandKey,
    has_last_words: bool,
    pods: HashMap<PodUid, Vec<u64>>,
}

impl PodChanges {
    /// Knows no pod yet.
    pub fn new(key: CommandKey) -> Self {
        Self { key, has_last_words: false, pods: HashMap::new() }
    }

    /// Also gives termination messages, after the statuses. Only an agent knows whether they may be kept.
    pub fn with_last_words(self) -> Self {
        Self { has_last_words: true, ..self }
    }

    /// The parts of the pod that differ from last time: first its spec, then its status, then its containers'.
    pub fn apply(&mut self, pod: &Pod, delivery: Delivery, time: Time) -> Vec<Observation> {
        let uid = convert::pod_uid(pod);
        let spec = Fact::Spec(convert::pod_spec(pod, &self.key).into());
        let status = Fact::Status(convert::pod_status(pod, Delivery::default()).into());
        let containers = convert::container_statuses(pod, Delivery::default());
        let containers = containers.into_iter().map(|status| Fact::Container(status.into()));

        let hashes = self.pods.entry(uid.clone()).or_default();
        let before = std::mem::take(hashes);
        let mut changed = Vec::new();
        for mut fact in [spec, status].into_iter().chain(containers) {
            let hash = hash(&fact);
            hashes.push(hash);
            if before.contains(&hash) {
                continue;
            }
            // Set after hashing: hearing the same thing again by another way is no change.
            if let Fact::Status(status) = &mut fact {
                status.delivery = delivery;
            } else if let Fact::Container(status) = &mut fact {
                status.delivery = delivery;
            }
            changed.push(Observation::of_pod(time, uid.clone(), fact));
        }
        for (container, words) in self.has_last_words.then(|| convert::termination_messages(pod)).into_iter().flatten()
        {
            let observation = Observation::of_pod(time, uid.clone(), Fact::LastWords(words.into()));
            let hash = hash(&observation.fact) ^ BuildHasherDefault::<DefaultHasher>::new().hash_one(container);
            if !before.contains(&hash) && !hashes.contains(&hash) {
                changed.push(Observation { container: Some(container), ..observation });
            }
            hashes.push(hash);
        }
        changed
    }

    /// Forgets a pod, and gives the observation that it is gone.
    pub fn remove(&mut self, uid: PodUid, delivery: Delivery, time: Time) -> Observation {
        self.pods.remove(&uid);
        Observation::of_pod(time, uid, Fact::Removed(delivery))
    }

    /// The pods that have been applied and not removed.
    pub fn pods(&self) -> impl Iterator<Item = &PodUid> {
        self.pods.keys()
    }
}

fn hash(fact: &Fact) -> u64 {
    let mut hasher = DefaultHasher::new();
    serde_json::to_vec(fact).unwrap_or_default().hash(&mut hasher);
    hasher.finish()
}
