//! Advice on a workload's template. The JSON form of these types is the HTTP API, so fields are only ever added.

use serde_json::Value;

use crate::{Name, ProbeKind, Severity, answers, words};

answers! {
    /// What to do about one setting.
    pub struct Advice {
        /// Which setting.
        pub topic: Topic,
        /// Null if it is the pod's.
        pub container: Option<Name>,
        /// Whether to act.
        pub verdict: Verdict,
        /// How much it matters; null unless the verdict is `change` or `review`.
        #[serde(default)]
        pub severity: Option<Severity>,
        /// What it rests on.
        pub basis: Basis,
        /// How many runs, stops or probes were measured.
        pub samples: u32,
        /// One sentence.
        pub summary: String,
        /// The numbers behind it.
        pub evidence: Vec<String>,
        /// The values to set, if the verdict is `change`.
        pub changes: Vec<Change>,
    }

    /// One value to set.
    pub struct Change {
        /// Its path below the container, or else below the pod's spec, such as `resources.limits.memory`.
        pub field: String,
        /// The value, as a manifest has it.
        pub value: Value,
        /// The container is one of `initContainers`.
        pub in_init_containers: bool,
        /// The value is a probe without its handler, which is to be copied from this one.
        pub handler_from: Option<ProbeKind>,
    }
}

words! {
    /// Whether to act on a piece of advice.
    pub enum Verdict {
        /// The measurements call for the values in `changes`.
        Change,
        /// Something is likely wrong, and the fix needs the owner's judgement.
        Review,
        /// Too little was seen to say.
        NotEnoughData,
        /// The setting fits what was measured.
        Keep,
    }

    /// What a piece of advice rests on.
    pub enum Basis {
        /// Runs that were watched.
        Measured,
        /// Runs that were killed, which show only the least that they needed.
        LowerBound,
        /// The spec alone.
        Spec,
    }

    /// What a piece of advice is about.
    pub enum Topic {
        /// The grace period against preStop and the slowest shutdown.
        GracePeriod,
        /// A preStop delay that is missing or needlessly long.
        PrestopDelay,
        /// A startup probe and its budget against the slowest start.
        StartupProbe,
        /// A probe's timeout against its slowest run.
        ProbeTimeout,
        /// The memory request and limit against the peak.
        Memory,
        /// The CPU request and limit against use and throttling.
        Cpu,
        /// A regular container that should be a native sidecar.
        NativeSidecar,
        /// Liveness and readiness ask the same endpoint.
        SharedEndpoint,
        /// A served port has no readiness probe.
        NoReadinessProbe,
        /// Liveness kills after one failure, or after less than 10 s of them.
        HairTrigger,
        /// A long `initialDelaySeconds` stands in for a startup probe.
        InitialDelay,
        /// The preStop sleep is as long as the grace period, or longer.
        PrestopOverGrace,
        /// The postStart hook calls the app, which may not be listening yet.
        PoststartCallsApp,
        /// A shell stays PID 1 and forwards no signal.
        ShellAsInit,
        /// A container requests no CPU or no memory.
        NoRequests,
        /// A memory-backed `emptyDir` has no `sizeLimit`.
        UnboundedTmpfs,
        /// A quantity is in another unit than was meant, such as `memory: 128m`.
        WrongUnit,
        /// A JVM's largest heap leaves no room under the memory limit.
        HeapOverLimit,
        /// A rollout may leave no pod serving, or half of three or more.
        MaxUnavailable,
    }
}
