//! The answer about all the pods of one workload. Its JSON form is the HTTP API, so fields are only ever added.

use crate::advice::Advice;
use crate::change::Regression;
use crate::incident::{Cause, Incident};
use crate::observation::Workload;
use crate::rollout::Rollout;
use crate::timeline::{Finding, PodSummary};
use crate::workload_timeline::ReadyCount;
use crate::{Name, PodUid, Time, answers, words};

answers! {
    /// Everything known of one workload.
    pub struct WorkloadReport {
        /// Its namespace.
        pub namespace: Name,
        /// Which workload.
        pub workload: Workload,
        /// The time that this answer is for.
        pub as_of: Time,
        /// The hash of the template that its pods are now made from.
        pub revision: Option<Name>,
        /// Its pods, past and present, the most recently updated first.
        pub pods: Vec<PodSummary>,
        /// It has more pods than fit in one report, so this is about the most recently updated.
        #[serde(default)]
        pub partial: bool,
        /// How many pods were ready: the first count that is known, then one after each change. It begins where all pods
        /// are on record and in this answer, and is empty if that is never so. Past 600 changes the older are thinned,
        /// keeping the lowest and the highest.
        #[serde(default)]
        pub ready: Vec<ReadyCount>,
        /// Findings that belong to no pod, such as a quota that keeps one from being created.
        pub findings: Vec<Finding>,
        /// Its pods' findings by cause, the most telling first.
        pub causes: Vec<Cause>,
        /// Deaths that came together, the latest first.
        pub incidents: Vec<Incident>,
        /// What lay behind its pods' deletions, where that can be told.
        pub deletions: Vec<Deletion>,
        /// Its changes of revision, the latest first.
        pub rollouts: Vec<Rollout>,
        /// If it fails now: what changed since it last worked, and whether a rollback will help.
        #[serde(default)]
        pub regression: Option<Regression>,
        /// Settings for its template.
        pub advice: Vec<Advice>,
    }

    /// Why one pod was deleted.
    pub struct Deletion {
        /// The pod.
        pub pod: PodUid,
        /// What lay behind it.
        pub cause: DeletionCause,
        /// The same, as the words that follow "deleted".
        pub summary: String,
    }
}

words! {
    /// What lay behind a deletion.
    pub enum DeletionCause {
        /// Another revision took its place.
        Rollout,
        /// Nothing took its place and its siblings ran on.
        ScaleDown,
        /// The Eviction API, which `kubectl drain`, autoscalers and deschedulers use.
        Drain,
        /// A taint of its node that it did not tolerate.
        Taint,
        /// A pod of higher priority needed the room.
        Preemption,
        /// Its node was gone.
        NodeGone,
        /// It alone was deleted, and its controller made another like it.
        Replaced,
    }
}

impl WorkloadReport {
    /// Says whether some pods were left unread. If so, it takes back what rests on no other pod having been there.
    pub fn with_partial(mut self, partial: bool) -> Self {
        self.partial = partial;
        if partial {
            self.deletions.retain(|deletion| deletion.cause != DeletionCause::ScaleDown);
            for rollout in &mut self.rollouts {
                (rollout.lowest_available, rollout.lowest_at) = (None, rollout.start);
            }
        }
        self
    }

    /// Takes back the ready counts before `time`, since pods may be missing from them.
    pub fn with_ready_since(mut self, time: Time) -> Self {
        let begun = self.ready.partition_point(|count| count.time <= time);
        self.ready.drain(..if time > self.as_of { begun } else { begun.saturating_sub(1) });
        if let Some(first) = self.ready.first_mut() {
            first.time = first.time.max(time);
        }
        self
    }
}
