//! The kinds of fact. What each means for storage and export is in [`crate::policy`].

use super::cluster::{KubeEvent, NodeChange};
use super::controller::{ControllerEvent, Refusal};
use super::drain::DrainBlock;
use super::gap::Gap;
use super::kernel::{Exec, Exit, Listener, OomKill, SignalSent, Throttled, Totals};
use super::lookup::Lookup;
use super::recorder::{Activity, CaughtFault, FailedCalls, LastWords};
use super::spec::{PodSpec, Workload};
use super::status::{ContainerStatus, Delivery, PodStatus};
use super::summary::{Elided, PastFindings};
use crate::{ContainerId, Name, PodUid, Span, Time};

facts! {
    /// One fact about one pod.
    pub struct Observation {
        /// When the kernel saw it, or when a watch delivered it, on the observer's clock.
        pub time: Time,
        /// The pod that it is about.
        pub pod: PodUid,
        /// The container, for the facts that come from the node itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub container: Option<ContainerId>,
        /// What was seen.
        pub fact: Fact,
        /// For the hub's facts, once the node's clock has been stepped back: the [era](crate::Eras) of `time`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub era: Option<u8>,
    }

    /// What an observation says.
    pub enum Fact {
        /// The allow-listed part of the pod's spec and metadata, each time it changes.
        Spec(Box<PodSpec>),
        /// The pod's own status, each time it changes.
        Status(Box<PodStatus>),
        /// One container's status, each time it changes.
        Container(Box<ContainerStatus>),
        /// The pod's API object is gone.
        Removed(Delivery),
        /// The container's cgroup was made.
        Created,
        /// The container's cgroup was already there when the agent started.
        Adopted,
        /// The container's cgroup was removed.
        Released,
        /// The container's name, from its log link. The sandbox has none.
        Named(Name),
        /// A program started.
        Exec(Box<Exec>),
        /// A process ended.
        Exit(Box<Exit>),
        /// A signal was sent to a process of the container.
        Signal(Box<SignalSent>),
        /// The OOM killer took a process. A group kill gives one for each.
        Oom(Box<OomKill>),
        /// An episode of CPU throttling, which began at the observation's time.
        Throttled(Throttled),
        /// Sums over the container's life. A later one with the same `since` replaces it.
        Totals(Box<Totals>),
        /// A Kubernetes Event, at its latest occurrence (hub).
        Event(Box<KubeEvent>),
        /// The Services that select the pod (hub).
        Serves(Vec<Name>),
        /// Something happened to the pod's node (hub).
        Node(NodeChange),
        /// How far the node's clock is ahead of the hub's (hub).
        ClockOffset(Span),
        /// A controller could not create a pod. The observation's `pod` is that controller's UID (hub).
        Refused(Box<Refusal>),
        /// Something else happened to a controller, whose UID is again the observation's `pod` (hub).
        Controller(Box<ControllerEvent>),
        /// What keeps a drain from evicting the pod, each time that changes (hub).
        Drain(Option<Box<DrainBlock>>),
        /// How long earlier pods of the workload took from scheduling to ready.
        UsualStart(Span),
        /// A time when a source was blind. One with an end replaces an open one of the same start and reason.
        Gap(Gap),
        /// Counts for runs that were dropped to keep the history bounded. A later one for the container replaces it.
        Elided(Box<Elided>),
        /// The sums as they stood when the container's behaviour changed. With `Totals` these are its time series.
        Sample(Box<Totals>),
        /// Findings whose evidence was dropped to keep the history bounded. A later one replaces it.
        Past(Box<PastFindings>),
        /// The pod ended with no finding, and the hub has dropped what rollouts, advice and reports do not need.
        Reduced,
        /// The container began to listen on a TCP port.
        Listening(Listener),
        /// The container's last failed calls.
        FailedCalls(Box<FailedCalls>),
        /// A fault that a process caught, at the time of the fault.
        Fault(Box<CaughtFault>),
        /// What the container's threads and sockets were doing.
        Activity(Box<Activity>),
        /// The end of the container's log, or its termination message. A later one of the same source replaces it.
        LastWords(Box<LastWords>),
        /// What the hub found when it looked up an object behind the pod's trouble (hub).
        Lookup(Box<Lookup>),
    }
}

impl Observation {
    /// Reads its JSON form. None for a kind that this release does not know.
    ///
    /// Not generic, so that the parser is built once, and with this crate's optimizations.
    pub fn parse(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }

    /// A fact about the pod as a whole.
    pub fn of_pod(time: Time, pod: PodUid, fact: Fact) -> Self {
        Self { time, pod, container: None, fact, era: None }
    }

    /// A fact that the node saw of one container.
    pub fn of_container(time: Time, pod: PodUid, container: ContainerId, fact: Fact) -> Self {
        Self { time, pod, container: Some(container), fact, era: None }
    }
}

impl Fact {
    /// The namespace and the workload, if it is about a controller and not about a pod.
    pub fn of_controller(&self) -> Option<(&Name, &Workload)> {
        if let Self::Refused(refusal) = self {
            return Some((&refusal.namespace, &refusal.workload));
        }
        if let Self::Controller(event) = self { Some((&event.namespace, &event.workload)) } else { None }
    }

    /// The spec, if it is one.
    pub fn as_spec(&self) -> Option<&PodSpec> {
        if let Self::Spec(spec) = self { Some(spec) } else { None }
    }
}
