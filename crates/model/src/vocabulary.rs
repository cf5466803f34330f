//! The words of the public contract: they appear in JSON, metric labels and the terminal.

/// Makes each enum a word in snake case, the same in every one of those places.
#[macro_export]
macro_rules! words {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[derive(strum::Display, strum::EnumIter, strum::EnumMessage, strum::EnumString, strum::IntoStaticStr)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        $item
    )*};
}

/// Gives each type its JSON form and schema.
#[macro_export]
macro_rules! answers {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

words! {
    /// A part of a pod's or a container's life.
    pub enum Stage {
        /// The pod waits for a node.
        Scheduling,
        /// Its volumes and network are being set up.
        Sandbox,
        /// It waits for an image, or for what else creating a container needs.
        ImagePull,
        /// Its init containers run.
        Init,
        /// It is being deleted or evicted.
        Terminating,
        /// The container's postStart hook runs.
        PostStart,
        /// From its first exec to the first time it is ready.
        Starting,
        /// It is ready.
        Ready,
        /// It was ready and is not now.
        NotReady,
        /// It has ended and waits to be restarted.
        BackOff,
        /// Its preStop hook runs.
        PreStop,
        /// From its stop signal to its exit.
        Stopping,
    }

    /// Who asked a run to stop.
    pub enum Trigger {
        /// Kubernetes did not.
        None,
        /// The pod was deleted.
        Deletion,
        /// Its liveness probe failed.
        Liveness,
        /// Its startup probe failed.
        Startup,
        /// Its postStart hook failed.
        PostStart,
        /// Kubelet, the Eviction API or a taint evicted the pod.
        Eviction,
        /// A pod of higher priority took its place.
        Preemption,
        /// `activeDeadlineSeconds` ran out.
        Deadline,
        /// Its image changed, or a resize needed a restart.
        SpecChange,
        /// It is a sidecar and the pod's work was done.
        PodFinished,
        /// The node shut down.
        NodeShutdown,
        /// Another container's restart rule restarted all of the pod's containers.
        PodRestart,
        /// The evidence does not say.
        Unknown,
    }

    /// How a run ended.
    pub enum Ending {
        /// Its first process exited.
        Exited,
        /// A signal ended its first process.
        Signaled,
        /// The runtime sent SIGKILL when the grace period ran out.
        GraceExpired,
        /// The OOM killer ended it.
        OomKilled,
        /// The runtime could not start it.
        StartFailed,
        /// It is gone and nobody saw how.
        Lost,
    }

    /// How much a finding matters.
    pub enum Severity {
        /// Worth knowing. A healthy pod may have these.
        Info,
        /// Something went wrong.
        Warning,
        /// The container died of it, or cannot run.
        Critical,
    }

    /// How a verdict was reached.
    pub enum Confidence {
        /// The kernel or Kubernetes showed it.
        Observed,
        /// It follows from what they showed.
        Inferred,
    }

    /// Kubelet's three probes.
    pub enum ProbeKind {
        /// `startupProbe`.
        Startup,
        /// `livenessProbe`.
        Liveness,
        /// `readinessProbe`.
        Readiness,
    }

    /// Why a program was started.
    pub enum ExecKind {
        /// It is the container's first process.
        Main,
        /// An exec probe.
        Probe,
        /// A postStart or preStop hook.
        Hook,
        /// Any other command that the runtime put in, such as `kubectl exec`.
        Exec,
        /// Another process of the container started it.
        Child,
    }
}
