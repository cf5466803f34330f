//! Every metric, once. The exposition and the reference page are both made from this.

/// The reason in `events_dropped_total` for a pod that was given up, or left out of an answer, after a panic.
pub const INTERNAL_ERROR: &str = "internal_error";

/// How a metric's value behaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// It only rises.
    Counter,
    /// It rises and falls.
    Gauge,
    /// With the upper bounds of its buckets.
    Histogram(&'static [f64]),
}

/// What a metric is.
pub struct Definition {
    /// Its name.
    pub name: &'static str,
    /// Its type.
    pub kind: Kind,
    /// Its own labels, besides those that name a workload.
    pub labels: &'static [&'static str],
    /// Its description.
    pub help: &'static str,
    /// Whether it is about pods, and not about podvitals itself.
    pub of_pods: bool,
}

macro_rules! catalog {
    ($(@of_pods = $of_pods:literal: $($id:ident = $name:literal [$($label:ident),*] $kind:expr, $help:literal;)*)*) => {
        /// A metric. [`Metric::definition`] says what it means.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Metric { $($(#[doc = $help] $id,)*)* }

        impl Metric {
            /// Every metric.
            pub const ALL: &[Self] = &[$($(Self::$id,)*)*];

            /// What it is.
            pub fn definition(self) -> Definition {
                use Kind::*;
                match self {$($(Self::$id => {
                    let labels = &[$(stringify!($label)),*];
                    Definition { name: $name, kind: $kind, labels, help: $help, of_pods: $of_pods }
                })*)*}
            }
        }
    };
}

const STAGE_BUCKETS: &[f64] = &[0.1, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0, 600.0, 1800.0, 3600.0];
const GRACE_BUCKETS: &[f64] = &[0.1, 0.25, 0.5, 0.75, 0.9, 1.0];
const PROBE_BUCKETS: &[f64] = podvitals_model::observation::CommandTotals::BUCKETS;

catalog! {
    @of_pods = true:
    Pods = "podvitals_pods" [stage] Gauge,
        "Pods that are now in a stage, each in that of its least ready container.";
    UnwatchedPods = "podvitals_unwatched_pods" [] Gauge,
        "Pods that may be ready, and whose node has a silent agent or none. The hub counts them.";
    Stages = "podvitals_stages_total" [stage] Counter,
        "Stages that ended.";
    StageSeconds = "podvitals_stage_seconds_total" [stage] Counter,
        "Time spent in stages, added when each ends.";
    StageDuration = "podvitals_stage_duration_seconds" [stage] Histogram(STAGE_BUCKETS),
        "How long stages took.";
    ContainerEnds = "podvitals_container_ends_total" [trigger, ending] Counter,
        "Runs that ended, by who asked and how they ended.";
    GraceUsed = "podvitals_grace_used_ratio" [] Histogram(GRACE_BUCKETS),
        "The share of the grace period that stops took, from the request to the exit.";
    Findings = "podvitals_findings_total" [code, severity, cause] Counter,
        "Findings that settled. One whose severity rises is counted again at the new severity.";
    FindingsActive = "podvitals_findings_active" [code, severity, cause] Gauge,
        "Findings that describe a pod as it is now.";
    Signals = "podvitals_signals_total" [signal, result, stage] Counter,
        "Signals other than routine ones, by what the kernel did with them.";
    OomKills = "podvitals_oom_kills_total" [scope, stage] Counter,
        "OOM kills, by whose limit was reached. A group kill is one.";
    Execs = "podvitals_execs_total" [kind, stage] Counter,
        "Programs started, by why they were.";
    ExecProbeDuration = "podvitals_exec_probe_duration_seconds" [probe] Histogram(PROBE_BUCKETS),
        "How long exec probes took.";
    CpuThrottled = "podvitals_cpu_throttled_seconds_total" [stage] Counter,
        "Time throttled by the CPU limit, summed over CPUs as in cpu.stat.";

    @of_pods = false:
    BuildInfo = "podvitals_build_info" [version, role] Gauge,
        "Always 1. The role is agent or hub.";
    HookAttached = "podvitals_hook_attached" [hook, method] Gauge,
        "Whether the agent sees a kind of kernel event, and by which method.";
    WatchUp = "podvitals_watch_up" [resource] Gauge,
        "Whether a watch on the API server delivers changes.";
    Observations = "podvitals_observations_total" [source] Counter,
        "Observations received.";
    EventsDropped = "podvitals_events_dropped_total" [reason] Counter,
        "Events that were given up to stay within a bound.";
    Series = "podvitals_series" [] Gauge,
        "Series about pods that count against --max-series.";
    SeriesOverflow = "podvitals_series_overflow_total" [] Counter,
        "Updates that were folded into an overflow series.";
    StoreBytes = "podvitals_store_bytes" [] Gauge,
        "The size of what the store holds.";
    StoreLimit = "podvitals_store_limit_bytes" [] Gauge,
        "The hub's --store-size.";
    StoreRetention = "podvitals_store_retention_seconds" [] Gauge,
        "The hub's --retention.";
    StoreHistory = "podvitals_store_history_seconds" [] Gauge,
        "The age of the oldest finished pod that the hub holds. Nothing expires until it reaches the retention.";
    StoreDurable = "podvitals_store_durable" [] Gauge,
        "1 while the store is on disk, 0 while it has fallen back to memory.";
    StoreFaults = "podvitals_store_faults_total" [] Counter,
        "Times that the store's file was found damaged or could not be written.";
    StoreEvictions = "podvitals_store_evicted_pods_total" [] Counter,
        "Pods dropped before their time to stay within --store-size.";
    HubConnected = "podvitals_hub_connected" [] Gauge,
        "Whether the agent's last call to the hub went through. An agent without --hub-url has no such series.";
    HubAgents = "podvitals_hub_agents" [] Gauge,
        "Agents that have called the hub in the last 90 s.";
    HubRefusals = "podvitals_hub_refused_batches_total" [reason] Counter,
        "Batches that the hub refused, in whole or in part: unauthorized, malformed, not_its_own or busy.";
    HubNotifications = "podvitals_hub_notifications_total" [to] Counter,
        "Kubernetes Events that the hub wrote or updated (events), and incidents that its webhook took (webhook).";
    HubNotificationsWaiting = "podvitals_hub_notifications_waiting" [to] Gauge,
        "Those that have yet to be sent.";
    HubLag = "podvitals_hub_lag_seconds" [] Gauge,
        "How far the hub's lists and metrics are behind what it has stored.";
    HubLookups = "podvitals_hub_lookups_total" [result] Counter,
        "Questions about the objects behind a pod's trouble: answered, failed, or dropped from a full queue.";
    HubLookupsWaiting = "podvitals_hub_lookups_waiting" [] Gauge,
        "Such questions that wait for their turn.";
    ProcessCpu = "process_cpu_seconds_total" [] Counter,
        "User and system CPU time of the process.";
    ProcessMemory = "process_resident_memory_bytes" [] Gauge,
        "Resident memory of the process.";
}
