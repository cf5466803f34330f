//! A workload's changes of revision. The JSON form of these types is the HTTP API, so fields are only ever added.

use crate::change::Change;
use crate::timeline::{Finding, Wait};
use crate::{Name, PodUid, Span, Stage, Time, answers, words};

answers! {
    /// One change of a workload's revision.
    pub struct Rollout {
        /// The hash of the new template.
        pub revision: Name,
        /// That of the one that was serving before; null for the first that was seen.
        pub previous: Option<Name>,
        /// The new one's number in `kubectl rollout history`, if the cluster told.
        #[serde(default)]
        pub number: Option<u64>,
        /// Its `kubernetes.io/change-cause`, likewise.
        #[serde(default)]
        pub change_cause: Option<String>,
        /// What differs from `previous`, the most telling first.
        #[serde(default)]
        pub changes: Vec<Change>,
        /// Whole templates were compared. Otherwise changes may be missing, above all of variables and arguments.
        #[serde(default)]
        pub changes_complete: bool,
        /// The usual pod of the new revision.
        #[serde(default)]
        pub per_pod: PodMeasures,
        /// Whether it is over.
        pub state: RolloutState,
        /// Its first creation or deletion of a pod.
        pub start: Time,
        /// When the new pods were ready and the old ones gone, or another rollout took over. Null while it lasts.
        pub end: Option<Time>,
        /// Its length, so far.
        pub seconds: Span,
        /// The fewest pods that were ready and not being deleted. Null in a `partial` report, which cannot tell, and
        /// if the workload had been scaled to 0.
        pub lowest_available: Option<u32>,
        /// When that was first so.
        pub lowest_at: Time,
        /// The most pods at once that were not being deleted, which is what `maxSurge` bounds.
        pub most_pods: u32,
        /// How many old pods were ended by SIGKILL, or lost a process to it that had not finished.
        #[serde(default)]
        pub killed_pods: u32,
        /// Why the first of those was.
        #[serde(default)]
        pub kill_finding: Option<Finding>,
        /// Its time by what it waited for, the longest first. The parts add up to `seconds`.
        pub waits: Vec<RolloutWait>,
        /// The old pods, then the new, each by creation.
        pub pods: Vec<RolloutPod>,
    }

    /// Medians over the pods of one revision. Each is null if no pod shows it.
    #[derive(Default)]
    pub struct PodMeasures {
        /// How many pods of it are on record.
        pub pods: u32,
        /// From creation to ready.
        pub start_seconds: Option<Span>,
        /// From deletion to gone.
        pub stop_seconds: Option<Span>,
        /// The sum of its containers' peaks, without init containers.
        pub memory_peak_bytes: Option<u64>,
        /// The share of its CPU periods in which it was throttled, from 0 to 1. Null without a CPU limit.
        pub throttled_share: Option<f64>,
        /// How long memory and throttling were watched for.
        pub watched_seconds: Option<Span>,
    }

    /// Time that a rollout spent on one thing: its oldest unready new pod, or else an old pod that was stopping.
    pub struct RolloutWait {
        /// That pod's stage. Null if there was no such pod, as during `minReadySeconds`.
        pub stage: Option<Stage>,
        /// For how long.
        pub seconds: Span,
    }

    /// A pod's part in a rollout.
    pub struct RolloutPod {
        /// Its name.
        pub name: Name,
        /// Its UID.
        pub uid: PodUid,
        /// Whether it came or went.
        pub side: Side,
        /// From creation to ready for a new pod, from deletion to gone for an old one. Null unless it got there.
        pub took_seconds: Option<Span>,
        /// Its stages during the rollout, one at a time: that of its least ready container.
        pub steps: Vec<Step>,
        /// While it holds up the rollout: what it waits for.
        pub waiting: Option<Wait>,
        /// While it holds up the rollout: its most telling finding about that.
        pub finding: Option<Finding>,
    }

    /// A stretch of a pod's life.
    #[derive(Copy)]
    pub struct Step {
        /// The stage.
        pub stage: Stage,
        /// When it began, or the rollout did.
        pub start: Time,
        /// When it ended, or the rollout did, or now.
        pub end: Time,
    }
}

words! {
    /// Whether a rollout is over.
    pub enum RolloutState {
        /// New pods are not ready yet, or old ones not gone.
        InProgress,
        /// Its new pods became ready, and the old ones went.
        Complete,
        /// It was rolled back, or another rollout took over.
        Abandoned,
    }

    /// A pod's side in a rollout.
    pub enum Side {
        /// It is being replaced.
        Old,
        /// It has the new revision.
        New,
    }
}
