//! What the hub learns of a controller, such as a ReplicaSet or a Job.

use std::collections::BTreeMap;

use super::spec::Workload;
use crate::{CauseCode, Code, Name, Time};

facts! {
    /// An object of the API, by its real name.
    #[derive(Hash)]
    pub struct ObjectName {
        /// Such as `ReplicaSet`.
        pub kind: Name,
        /// Its name.
        pub name: Name,
    }

    /// A controller could not create a pod, or something that a pod needs.
    #[derive(Default)]
    pub struct Refusal {
        /// The controller's namespace.
        pub namespace: Name,
        /// The workload that the pod would have belonged to.
        pub workload: Workload,
        /// The API server's answer, masked and cut to a bound.
        pub message: String,
        /// How often it was refused.
        pub count: u32,
        /// When the first of those was.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub first: Option<Time>,
        /// The controller itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub controller: Option<ObjectName>,
        /// What it tried to create.
        #[serde(default)]
        pub attempted: Attempted,
    }

    /// What a controller tried to create.
    #[derive(Default)]
    pub enum Attempted {
        /// A pod.
        #[default]
        Pod,
        /// This claim of a StatefulSet's pod.
        Claim(Name),
        /// A CronJob's Job.
        Job,
    }

    /// Something else that happened to a controller.
    pub struct ControllerEvent {
        /// Its namespace.
        pub namespace: Name,
        /// The workload of its pods.
        pub workload: Workload,
        /// What happened.
        pub change: ControllerChange,
    }

    /// What happened to a controller.
    pub enum ControllerChange {
        /// Its workload got a new pod after a refusal.
        PodCreated,
        /// It is a Job, and has given up.
        JobFailed(JobFailure),
    }

    /// A Job's Event that says that it has given up.
    pub struct JobFailure {
        /// The Job's own name.
        pub job: Name,
        /// The limit that it reached.
        pub limit: JobLimit,
        /// The Event's message, cut to a bound.
        pub message: String,
    }

    /// The field of a Job's spec that made it give up.
    #[derive(Copy)]
    #[expect(missing_docs, reason = "the names are Kubernetes' own")]
    pub enum JobLimit {
        BackoffLimit,
        BackoffLimitPerIndex,
        MaxFailedIndexes,
        ActiveDeadlineSeconds,
        PodFailurePolicy,
    }

    /// Whether a controller still has something to create.
    #[derive(Copy)]
    pub enum ControllerState {
        /// No: it has all that it wants, or is finished, suspended, superseded or gone.
        Satisfied,
        /// It may have.
        Short,
        /// Its status says that its last try failed.
        Failing,
    }

    /// The objects that exist of the kind that a refusal names.
    pub struct Candidates {
        /// The one that was missing is there now.
        pub exists: bool,
        /// The one that was probably meant.
        pub nearest: Option<Name>,
        /// The first few, the most alike first.
        pub names: Vec<Name>,
    }

    /// How a workload replaces its pods.
    pub enum UpdateState {
        /// In no way that can make it wait on an old pod.
        Free,
        /// It starts a new pod before it stops an old one.
        Surge(Surge),
        /// One by one, and only while all are ready.
        Ordered {
            /// The revision that it is going to.
            revision: Name,
            /// Pods below this ordinal are left as they are.
            partition: u32,
        },
    }

    /// A rolling update that starts new pods first. None of its pods is being deleted.
    pub struct Surge {
        /// How many pods it wants in one place: `replicas`, or 1 for a DaemonSet.
        pub replicas: u32,
        /// `maxUnavailable`, as a number of pods.
        pub max_unavailable: u32,
        /// One pod of each of the first few revisions.
        pub pods: Vec<RevisionPod>,
    }

    /// A pod that stands for its revision.
    pub struct RevisionPod {
        /// Its name.
        pub name: Name,
        /// The hash of its template.
        pub revision: Name,
        /// What it takes of a quota, in thousandths, by such names as `requests.cpu` and `pods`.
        pub usage: BTreeMap<Name, u64>,
    }

    /// A Job that has given up.
    pub struct JobOutcome {
        /// The value of each limit that is a number. Empty if the Job is gone.
        pub limits: BTreeMap<JobLimit, u64>,
        /// What went wrong in its pods, the commonest first.
        pub troubles: Vec<PodTrouble>,
    }

    /// One kind of finding among a Job's pods.
    pub struct PodTrouble {
        /// Its code.
        pub code: Code,
        /// Its cause.
        pub cause: Option<CauseCode>,
        /// Its container.
        pub container: Option<Name>,
        /// The status that the run ended with.
        pub exit_code: Option<i32>,
        /// How many pods had it.
        pub pods: u32,
    }

    /// How a CronJob's runs have gone, up to one that failed.
    #[derive(Copy, Default)]
    pub struct FailedRuns {
        /// How many failed in a row. 0 if a later one has ended, or the CronJob is suspended or gone.
        pub in_a_row: u32,
        /// `status.lastSuccessfulTime`.
        pub last_success: Option<Time>,
    }
}

impl Refusal {
    /// The hash of the template, if the controller is a Deployment's ReplicaSet.
    pub fn revision(&self) -> Option<&str> {
        let set = self.controller.as_ref().filter(|_| self.workload.kind == "Deployment")?;
        set.name.strip_prefix(self.workload.name.as_str())?.strip_prefix('-')
    }
}
