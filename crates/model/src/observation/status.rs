//! What kubelet and the control plane say of a pod. Times in here have a resolution of one second.

use crate::{ContainerId, Name, Span, Time};

facts! {
    /// How a fact from the API server arrived, which decides whether its observation's time means anything.
    #[derive(Copy, Default)]
    pub enum Delivery {
        /// By a watch, moments after it happened.
        #[default]
        Watched,
        /// By a list, at any time afterwards.
        Listed,
    }

    /// The pod's status without its containers', and what its metadata says of deletion.
    #[derive(Default)]
    #[serde(default)]
    pub struct PodStatus {
        /// How it arrived.
        pub delivery: Delivery,
        /// `phase`.
        pub phase: Phase,
        /// `reason`, such as `Evicted`.
        #[serde(skip_serializing_if = "Name::is_empty")]
        pub reason: Name,
        /// `message`, cut to a bound.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub message: String,
        /// `conditions`.
        pub conditions: Vec<Condition>,
        /// Set once the pod is being deleted.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub deletion: Option<Deletion>,
        /// `metadata.finalizers`.
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub finalizers: Vec<Name>,
    }

    /// One of a pod's conditions.
    #[derive(Default)]
    #[serde(default)]
    pub struct Condition {
        /// `type`.
        pub kind: Name,
        /// Whether `status` is `True`.
        pub holds: bool,
        /// `lastTransitionTime`.
        pub since: Option<Time>,
        /// `reason`.
        #[serde(skip_serializing_if = "Name::is_empty")]
        pub reason: Name,
        /// `message`, cut to a bound.
        #[serde(skip_serializing_if = "String::is_empty")]
        pub message: String,
    }

    /// A request to delete the pod.
    #[derive(Copy)]
    pub struct Deletion {
        /// `deletionTimestamp` less the grace period, on the API server's clock.
        pub requested: Time,
        /// `deletionGracePeriodSeconds`.
        pub grace: Span,
    }

    /// One container's status.
    pub struct ContainerStatus {
        /// How it arrived.
        pub delivery: Delivery,
        /// The container's name.
        pub name: Name,
        /// `containerID`.
        pub id: Option<ContainerId>,
        /// `restartCount`.
        pub restarts: u32,
        /// `ready`.
        pub ready: bool,
        /// `started`: postStart has returned and any startup probe has passed.
        pub started: bool,
        /// `state`.
        pub state: ContainerState,
        /// `lastState.terminated`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub last: Option<Terminated>,
        /// `imageID` from its `@` on, or all of it if no registry has the image.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub image_digest: Option<Name>,
    }

    /// A container's `state`.
    pub enum ContainerState {
        /// It is not running yet, or not again yet.
        Waiting(Waiting),
        /// It has been running since then.
        Running(Time),
        /// It has ended.
        Terminated(Terminated),
    }

    /// Why a container is not running.
    pub struct Waiting {
        /// Such as `ImagePullBackOff`.
        pub reason: Name,
        /// Cut to a bound, and without any command or hook output.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub message: String,
    }

    /// How Kubernetes says that a run ended.
    pub struct Terminated {
        /// `containerID`.
        pub id: Option<ContainerId>,
        /// `exitCode`.
        pub exit_code: i32,
        /// Such as `OOMKilled`.
        pub reason: Name,
        /// The runtime's error if it could not start the container, without arguments. Never the termination log.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        pub message: String,
        /// `startedAt`, unless it is unset or 1970.
        pub started: Option<Time>,
        /// `finishedAt`, likewise.
        pub finished: Option<Time>,
    }
}

/// A pod's phase.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
)]
#[expect(missing_docs, reason = "the names are Kubernetes' own")]
pub enum Phase {
    #[default]
    Pending,
    Running,
    Succeeded,
    Failed,
    Unknown,
}

impl Phase {
    /// Whether no container will run again.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed)
    }
}

impl PodStatus {
    /// Whether only finalizers keep the object. Kubelet's last act is to delete it again, with no grace period.
    pub fn awaits_finalizers(&self) -> bool {
        self.deletion.is_some_and(|deletion| deletion.grace == Span::ZERO) && !self.finalizers.is_empty()
    }

    /// Whether kubelet refused to admit the pod.
    pub fn is_rejection(&self) -> bool {
        self.phase.is_final() && (self.message.starts_with("Pod was rejected") || self.reason.starts_with("OutOf"))
    }

    /// The condition of that type.
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|condition| condition.kind == kind)
    }
}
