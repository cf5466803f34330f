//! Workloads, ranked by harm. The JSON form of these types is the HTTP API, so fields are only ever added.

use std::ops::Add;

use crate::incident::PodName;
use crate::observation::Workload;
use crate::timeline::Finding;
use crate::{Name, Span, Time, answers};

answers! {
    /// The harm that workloads came to within a window.
    #[derive(Default)]
    pub struct FleetReport {
        /// The window's start; null for all that is stored.
        pub since: Option<Time>,
        /// Its end.
        pub as_of: Time,
        /// The label that workloads are grouped by; null for their namespace.
        pub group_by: Option<Name>,
        /// How many workloads had a pod in the window.
        pub workloads: u32,
        /// How many of them came to harm.
        pub harmed_workloads: u32,
        /// The sums over all of those.
        pub total: Harm,
        /// The same for each group, the most harmed first.
        pub groups: Vec<GroupHarm>,
        /// The most harmed workloads, the worst first.
        pub items: Vec<WorkloadHarm>,
        /// Pods that an earlier release stored and that are not counted yet. Each request counts more of them.
        pub uncounted_pods: u32,
    }

    /// The harm to the workloads of one namespace, or with one value of a label.
    pub struct GroupHarm {
        /// The namespace or the value; null for workloads without the label.
        pub name: Option<Name>,
        /// How many of its workloads came to harm.
        pub harmed_workloads: u32,
        /// The sums over those.
        pub harm: Harm,
    }

    /// The harm to one workload.
    pub struct WorkloadHarm {
        /// Its namespace.
        pub namespace: Name,
        /// Which workload.
        pub workload: Workload,
        /// The `name` of its group.
        pub group: Option<Name>,
        /// How many pods it had in the window.
        pub pods: u32,
        /// What happened to them.
        pub harm: Harm,
        /// Its main cause, with the fix: the latest finding of the kind that did most harm, with the `count` of that
        /// kind in the window. Null if it has no finding.
        pub finding: Option<Finding>,
        /// The pod of that finding.
        pub pod: Option<PodName>,
    }

    /// What went wrong within a window.
    #[derive(Copy, Default)]
    pub struct Harm {
        /// All of the rest as one time, which is what workloads are ranked by.
        pub score_seconds: Span,
        /// Time with too few ready pods.
        pub too_few_ready_seconds: Span,
        /// The part of that with none.
        pub none_ready_seconds: Span,
        /// Containers and pods that died with nobody asking.
        pub deaths: u32,
        /// Stops in which SIGKILL ended the container, or a process that had not finished.
        pub forced_stops: u32,
        /// Time that pods lost to starting: all of a start with a finding, and of any other what exceeds 30 s.
        pub lost_start_seconds: Span,
        /// The same for stopping.
        pub lost_stop_seconds: Span,
        /// Some of this is estimated, as from runs that are kept only as counts.
        pub estimated: bool,
    }
}

impl Add for Harm {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            score_seconds: self.score_seconds + other.score_seconds,
            too_few_ready_seconds: self.too_few_ready_seconds + other.too_few_ready_seconds,
            none_ready_seconds: self.none_ready_seconds + other.none_ready_seconds,
            deaths: self.deaths.saturating_add(other.deaths),
            forced_stops: self.forced_stops.saturating_add(other.forced_stops),
            lost_start_seconds: self.lost_start_seconds + other.lost_start_seconds,
            lost_stop_seconds: self.lost_stop_seconds + other.lost_stop_seconds,
            estimated: self.estimated || other.estimated,
        }
    }
}
