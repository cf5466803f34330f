//! Where observations wait for their pod's spec: the kernel often knows of a pod before the watch does.

use std::collections::{HashMap, HashSet};

use podvitals_model::observation::Gap;
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time};

/// How long a pod's spec may take while the watch works. A pod that never gets one belongs to another kubelet.
const SPEC_TIMEOUT: Span = Span::secs(120);
const MAX_PODS: usize = 512;
const MAX_PER_POD: usize = 512;
const MAX_OBSERVATIONS: usize = 8192;

#[derive(Default)]
pub(super) struct PendingPods {
    pods: HashMap<PodUid, PendingPod>,
    observations: usize,
}

pub(super) struct PendingPod {
    pub(super) history: PodHistory,
    arrived: Time,
    /// The first and last time that one of its observations found no room.
    pub(super) lost: Option<(Time, Time)>,
}

impl PendingPods {
    pub(super) fn holds(&self, pod: &PodUid) -> bool {
        self.pods.contains_key(pod)
    }

    /// Says whether there was room.
    pub(super) fn add(&mut self, observation: Observation, now: Time) -> bool {
        let uid = &observation.pod;
        if self.pods.len() >= MAX_PODS && !self.holds(uid) {
            return false;
        }
        let pending = || PendingPod { history: PodHistory::new(uid.clone()), arrived: now, lost: None };
        let pending = self.pods.entry(uid.clone()).or_insert_with(pending);
        let before = pending.history.observations().len();
        if before >= MAX_PER_POD || self.observations >= MAX_OBSERVATIONS {
            pending.lost = Some((pending.lost.map_or(observation.time, |(first, _)| first), observation.time));
            return false;
        }
        pending.history.insert(observation);
        self.observations = self.observations - before + pending.history.observations().len();
        true
    }

    /// Gives each pod the gap.
    pub(super) fn add_to_all(&mut self, gap: Gap, now: Time) {
        for uid in self.pods.keys().cloned().collect::<Vec<_>>() {
            self.add(Observation::of_pod(gap.start, uid, Fact::Gap(gap)), now);
        }
    }

    pub(super) fn take(&mut self, pod: &PodUid) -> Option<PendingPod> {
        let pending = self.pods.remove(pod)?;
        self.observations -= pending.history.observations().len();
        Some(pending)
    }

    /// Drops the pods that have waited too long, and says how many observations they had.
    pub(super) fn expire(&mut self, now: Time) -> usize {
        let overdue = self.pods.iter().filter(|(_, pending)| (now - pending.arrived).abs() > SPEC_TIMEOUT);
        let overdue: HashSet<_> = overdue.map(|(uid, _)| uid.clone()).collect();
        overdue.iter().filter_map(|uid| self.take(uid)).map(|pending| pending.history.observations().len()).sum()
    }
}
