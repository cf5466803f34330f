//! What only the hub sees.

use crate::{Name, ProbeKind, Span, Time, Trigger};

facts! {
    /// A Kubernetes Event about a pod.
    pub struct KubeEvent {
        /// What it reports.
        pub kind: KubeEventKind,
        /// The container, from `fieldPath`.
        pub container: Option<Name>,
        /// Its message, cut to a bound. For probes and hooks it is only one of a few fixed phrases, such as
        /// `connection refused` or `HTTP 503`, or empty: never their command or output.
        pub message: String,
        /// How often it has occurred.
        pub count: u32,
        /// Its first occurrence.
        pub first: Time,
    }

    /// The Events that matter here. Others are not kept.
    #[derive(Copy)]
    pub enum KubeEventKind {
        /// `FailedScheduling`.
        Unschedulable,
        /// `Preempted`.
        Preempted,
        /// `Pulling`.
        Pulling,
        /// `Pulled`, with the time that it took unless the image was already there.
        Pulled(Option<Span>),
        /// `Failed`, of an image pull.
        PullFailed,
        /// `FailedMount`, `FailedAttachVolume` or `FailedMapVolume`.
        MountFailed,
        /// `FailedCreatePodSandBox` or `NetworkNotReady`.
        SandboxFailed,
        /// `SandboxChanged`.
        SandboxChanged,
        /// `Unhealthy`, other than by a timeout.
        ProbeFailed(ProbeKind),
        /// `Unhealthy`, by a timeout.
        ProbeTimedOut(ProbeKind),
        /// `FailedPostStartHook`.
        PostStartFailed,
        /// `FailedPreStopHook`.
        PreStopFailed,
        /// `Killing`, with the cause that it names, or `Unknown`.
        Killing(Trigger),
        /// `Evicted`.
        Evicted,
        /// `FailedPrepareDynamicResources`: a driver could not prepare the devices that the pod claims.
        DevicesFailed,
        /// `FailedCreatePodContainer`: kubelet could not make the pod's cgroup.
        PodCgroupFailed,
        /// Cluster Autoscaler's `TriggeredScaleUp` or Karpenter's `Nominated`: a node is on its way for the pod.
        NodeRequested,
    }

    /// Something that happened to a node.
    #[derive(Copy)]
    pub enum NodeChange {
        /// Its Ready condition became Unknown.
        Lost,
        /// It reports again.
        Back,
        /// Its Node object was deleted.
        Removed,
        /// It is being taken away on purpose: it has a `deletionTimestamp`, or Cluster Autoscaler's taint. No `Lost`
        /// follows this, unless `Back` has called it off.
        Deleting,
    }
}

impl KubeEventKind {
    /// Whether it says why the pod has no sandbox yet.
    pub fn blocks_sandbox(self) -> bool {
        matches!(self, Self::MountFailed | Self::SandboxFailed | Self::DevicesFailed | Self::PodCgroupFailed)
    }
}
