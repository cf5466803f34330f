//! Coverage: which source of facts was blind, and when.

use crate::{Time, words};

facts! {
    /// A time when a source was blind.
    #[derive(Copy, schemars::JsonSchema)]
    pub struct Gap {
        /// When it began.
        pub start: Time,
        /// When it ended; null while it lasts.
        pub end: Option<Time>,
        /// What was missing.
        pub reason: GapReason,
        /// Set if only this collector was blind, and not all that the reason stands for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub collector: Option<Collector>,
        /// Set if the clock is known to have jumped from `start` to `end`. If all of a timeline's steps are such, its
        /// other times are on the clock as it stands after the last.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub forward: bool,
        /// Set if the clock is known to have jumped back from `end` to `start`, both as it would have read without
        /// earlier steps back. The timeline's other times are on the clock as it stands after the last.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub back: bool,
    }

    /// What a [`Gap`] hides.
    #[derive(Copy, Hash, schemars::JsonSchema, strum::Display)]
    pub enum GapReason {
        /// Everything.
        #[serde(rename = "agent_down")]
        #[strum(to_string = "the agent was down")]
        AgentDown,
        /// Changes to the pod's API object.
        #[serde(rename = "watch_down")]
        #[strum(to_string = "the API server was unreachable")]
        WatchDown,
        /// Some kernel events.
        #[serde(rename = "records_lost")]
        #[strum(to_string = "kernel records were lost")]
        RecordsLost,
        /// All kernel events.
        #[serde(rename = "no_probe")]
        #[strum(to_string = "the eBPF probe is not loaded")]
        NoProbe,
        /// How long anything took across it: the node's clock skipped this time, or goes through it twice.
        #[serde(rename = "clock_stepped")]
        #[strum(to_string = "the node's clock was stepped")]
        ClockStepped,
        /// Repeats of things that happened very often, such as a readiness probe that flaps all day.
        #[serde(rename = "trimmed")]
        #[strum(to_string = "frequent repeats were dropped to keep the history small")]
        Trimmed,
        /// Events, which expire, and what happened to the pod's node.
        #[serde(rename = "hub_down")]
        #[strum(to_string = "the hub was down")]
        HubDown,
    }
}

words! {
    /// A source of facts that can be blind on its own.
    pub enum Collector {
        /// The watch of the pod's API object.
        PodWatch,
        /// The hub's watches of Events and Nodes.
        Cluster,
        /// Programs that start.
        Exec,
        /// Processes that end.
        Exit,
        /// Signals.
        Signal,
        /// OOM kills.
        Oom,
        /// Episodes of CPU throttling.
        Throttle,
        /// Samples of the cgroup's files.
        Usage,
        /// Sockets that begin to listen.
        Listen,
        /// System calls that fail.
        Calls,
        /// TCP connections that fail.
        Connect,
        /// DNS names that get no answer.
        Dns,
        /// Capabilities that a process lacks.
        Capability,
        /// What threads and sockets are doing.
        Activity,
    }
}

impl Collector {
    /// Whether it only says why. Every finding is reached without it.
    pub fn is_for_causes(self) -> bool {
        matches!(self, Self::Listen | Self::Calls | Self::Connect | Self::Dns | Self::Capability | Self::Activity)
    }
}

impl Gap {
    /// A gap in all that its reason stands for.
    pub fn new(start: Time, end: Option<Time>, reason: GapReason) -> Self {
        Self { start, end, reason, collector: None, forward: false, back: false }
    }

    /// Whether any of it lies between the two times.
    pub fn overlaps(&self, from: Time, to: Time) -> bool {
        self.start <= to && self.end.is_none_or(|end| end >= from)
    }

    /// Whether facts of that collector may be missing from it.
    pub fn hides(&self, collector: Collector) -> bool {
        let reasons: &[GapReason] = match collector {
            Collector::PodWatch => &[GapReason::AgentDown, GapReason::WatchDown],
            Collector::Cluster => &[GapReason::HubDown],
            Collector::Exec
            | Collector::Exit
            | Collector::Signal
            | Collector::Oom
            | Collector::Throttle
            | Collector::Listen => &[GapReason::AgentDown, GapReason::RecordsLost, GapReason::NoProbe],
            // These stay in the kernel until they are asked for, so a full ring loses none.
            Collector::Calls | Collector::Connect | Collector::Dns | Collector::Capability | Collector::Activity => {
                &[GapReason::AgentDown, GapReason::NoProbe]
            }
            Collector::Usage => &[GapReason::AgentDown],
        };
        self.collector.map_or(reasons.contains(&self.reason), |only| only == collector)
    }
}
