//! A workload over time. The JSON form of these types is what `timeline` prints, so fields are only ever added.

use crate::observation::Workload;
use crate::rollout::Rollout;
use crate::timeline::Finding;
use crate::{Name, PodUid, Time, answers, words};

answers! {
    /// A workload's pods, changes and ready count from `start` to `asOf`.
    pub struct WorkloadTimeline {
        /// Its namespace.
        pub namespace: Name,
        /// Which workload.
        pub workload: Workload,
        /// The window's start, or when its first pod was seen.
        pub start: Time,
        /// The time that this answer is for.
        pub as_of: Time,
        /// Its ready count at the start and after each change. Empty if it has more pods than one answer holds.
        pub ready: Vec<ReadyCount>,
        /// Its changes of revision, the latest first.
        pub rollouts: Vec<Rollout>,
        /// Its pods, by creation.
        pub pods: Vec<PodLane>,
        /// Findings above `info` that belong to no pod.
        pub findings: Vec<Finding>,
    }

    /// How many pods were ready from some time on.
    #[derive(Copy)]
    pub struct ReadyCount {
        /// From when.
        pub time: Time,
        /// Those that were ready and not being deleted.
        pub ready: u32,
    }

    /// One pod's part in it.
    pub struct PodLane {
        /// Its name.
        pub name: Name,
        /// Its UID.
        pub uid: PodUid,
        /// Its node.
        pub node: Option<Name>,
        /// The hash of its template.
        pub revision: Option<Name>,
        /// How it stood, in order.
        pub spans: Vec<LaneSpan>,
        /// When one of its containers died, or the pod did.
        pub deaths: Vec<Time>,
        /// Its findings above `info`, without their evidence.
        pub findings: Vec<Finding>,
    }

    /// A stretch of a pod's life.
    #[derive(Copy)]
    pub struct LaneSpan {
        /// How it stood.
        pub state: LaneState,
        /// When that began, or the window did.
        pub start: Time,
        /// When it ended, or the window did.
        pub end: Time,
    }
}

words! {
    /// How a pod stands.
    pub enum LaneState {
        /// It has not been ready yet.
        Starting,
        /// It is ready, or for a Job, running.
        Ready,
        /// It has been ready and is not.
        NotReady,
        /// It went back and forth, and only counts of that are kept.
        Flapping,
        /// It is being deleted or evicted.
        Stopping,
    }
}
