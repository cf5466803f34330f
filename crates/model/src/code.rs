//! Every finding's code, declared once with all that the rest of podvitals needs to know of it.

use Alert::{CrashLoop, ForcedStop, OomKill, ProbeKill, StuckStarting, StuckStopping, ThrottlingHurts};
use Category::{Cpu, Crash, Memory, Node, Probe, Stop, Wait};
use Death::{OfNode, OfPod};

use crate::words;

macro_rules! codes {
    ($($(#[$description:meta])* $code:ident = $traits:expr,)*) => {
        words! {
            /// What a finding is about. Each description is also its row in the reference page.
            pub enum Code { $($(#[$description])* $code,)* }
        }

        impl Code {
            /// What follows from the code alone.
            pub const fn traits(self) -> CodeTraits {
                match self { $(Self::$code => $traits,)* }
            }
        }
    };
}

codes! {
    /// The stop signal was dropped or set to be ignored, so only SIGKILL could end the run.
    StopSignalIgnored = Stop.alert(ForcedStop).timeless(),
    /// The container received its stop signal, and had not exited when the grace period ran out.
    StopTooSlow = Stop.alert(ForcedStop).wants_recorder(),
    /// During a stop, a process that was still shutting down was killed by its supervisor or went down with PID 1.
    ChildrenKilled = Stop.plain(),
    /// The preStop hook failed or could not start.
    PrestopFailed = Stop.plain(),
    /// The preStop hook used up the grace period.
    PrestopOverran = Stop.plain(),
    /// A regular container with a port exited while another was still shutting down.
    SidecarStoppedFirst = Stop.plain(),
    /// A ready endpoint of a Service had no preStop delay and exited within 1 s of its stop signal. Needs the hub.
    ExitBeforeDrain = Stop.plain(),
    /// Processes outlived the pod's API object.
    ForceDeleted = Stop.alert(StuckStopping),
    /// Every container is gone and a finalizer keeps the pod Terminating.
    FinalizerBlocking = Stop.alert(StuckStopping),
    /// SIGKILL was sent and the container did not end.
    KillStuck = Stop.alert(StuckStopping).wants_recorder(),
    /// The pod's node is cordoned, and a PodDisruptionBudget allows no eviction of it. Needs the hub.
    DrainBlocked = Stop.alert(Alert::DrainBlocked),
    /// A Job's work has ended, and a regular container that only acts as its sidecar keeps the pod running.
    SidecarHoldsJob = Stop.alert(Alert::JobHeldOpen),
    /// The container's or the pod's memory limit was reached, and the run ended.
    OomLimit = Memory.alert(OomKill).ends_run().death(OfPod).timeless().wants_recorder(),
    /// The same, with most of the limit taken by a memory-backed volume.
    OomTmpfs = Memory.alert(OomKill).ends_run().death(OfPod).timeless().wants_recorder(),
    /// The node, or all its pods together, ran out of memory, and the run ended.
    OomNode = Memory.alert(OomKill).ends_run().death(OfNode).timeless().wants_recorder(),
    /// The OOM killer took a process and the container kept running.
    OomChild = Memory.alert(OomKill).wants_recorder(),
    /// The memory limit leaves so little for files that they are read from disk again and again, with no OOM kill.
    MemoryThrashing = Memory.plain(),
    /// Kubelet, the Eviction API or a taint evicted the pod.
    Evicted = Node.plain().death(OfNode).timeless(),
    /// A pod of higher priority took this one's place.
    Preempted = Node.plain().death(OfPod).timeless(),
    /// `activeDeadlineSeconds` ran out.
    DeadlineExceeded = Node.plain().timeless(),
    /// Kubelet refused to run the pod.
    AdmissionRejected = Node.plain().timeless(),
    /// The pod's node stopped reporting or went away. Needs the hub.
    NodeLost = Node.plain().death(OfNode),
    /// A fault or an abort ended the main program.
    Crashed = Crash.plain().ends_run().death(OfPod).wants_logs().timeless().wants_recorder(),
    /// A process other than kubelet's runtime sent the signal that ended the main program.
    KilledByProcess = Crash.plain().ends_run().death(OfPod).wants_recorder(),
    /// The main program exited with a status other than 0, without being asked to stop.
    ExitedWithError = Crash.plain().ends_run().death(OfPod).wants_logs().wants_recorder(),
    /// The container ended with exit 137, and nothing recorded who sent the signal or why.
    UnexplainedExit = Crash.plain().wants_recorder(),
    /// The runtime could not start the container: its command, a mount, its memory limit or the node is at fault.
    StartFailed = Crash.plain().ends_run().timeless().wants_recorder(),
    /// The container keeps ending soon after it starts, with any exit code (CrashLoopBackOff).
    CrashLoop = Crash.alert(CrashLoop).wants_logs(),
    /// Child processes keep dying while the container lives.
    WorkerCrashing = Crash.plain().wants_recorder(),
    /// Zombie processes pile up.
    Zombies = Crash.plain(),
    /// A Job gave up at its `backoffLimit`, its `activeDeadlineSeconds` or its `podFailurePolicy`. Needs the hub.
    JobFailed = Crash.alert(Alert::JobFailed).timeless(),
    /// A CronJob's last two runs or more have failed. Needs the hub.
    CronjobFailing = Crash.alert(Alert::CronJobFailing),
    /// Kubelet stopped the container because its liveness probe failed.
    LivenessFailed = Probe.alert(ProbeKill).ends_run().death(OfPod).wants_recorder(),
    /// Kubelet stopped the container because its startup probe never passed.
    StartupFailed = Probe.alert(ProbeKill).ends_run().wants_recorder(),
    /// With no startup probe, liveness killed a run that had not finished starting.
    KilledWhileStarting = Probe.alert(ProbeKill).ends_run().wants_recorder(),
    /// The liveness probe has failed for 30 s, and a high `failureThreshold` delays the restart.
    ProbeFailing = Probe.plain().wants_recorder(),
    /// A probe timed out. Other than for exec probes, this needs the hub.
    ProbeTimeout = Probe.plain().wants_recorder(),
    /// A probe timed out, and the container was throttled for much of that time.
    ProbeThrottled = Probe.alert(ThrottlingHurts),
    /// A running container was not ready for 30 s, at a stretch or by flapping.
    NotReady = Probe.alert(StuckStarting).wants_recorder(),
    /// The containers have been ready for 30 s and a readiness gate is not.
    ReadinessGate = Probe.alert(StuckStarting),
    /// The container was throttled for 40% of a minute, or in over 5% of its CPU periods for a while.
    CpuThrottled = Cpu.alert(ThrottlingHurts),
    /// Throttling took much of the container's start.
    StartThrottled = Cpu.alert(ThrottlingHurts),
    /// A rollout waits on its own old pod, and will not go on by itself. Needs the hub.
    RolloutBlocked = Wait.alert(Alert::RolloutBlocked),
    /// The pod is Pending, as the scheduler found no node for it. Needs the hub.
    Unschedulable = Wait.alert(StuckStarting),
    /// A scheduling gate holds the pod. Needs the hub.
    SchedulingGated = Wait.alert(StuckStarting),
    /// A ResourceQuota keeps the workload from creating a pod. Needs the hub.
    QuotaExceeded = Wait.alert(StuckStarting),
    /// Something other than a ResourceQuota keeps the workload from creating a pod. Needs the hub.
    CreateRefused = Wait.alert(Alert::CreateRefused),
    /// An image cannot be pulled (ErrImagePull, ImagePullBackOff).
    ImagePullFailed = Wait.alert(StuckStarting),
    /// A volume cannot be attached or mounted. Needs the hub.
    VolumeBlocked = Wait.alert(StuckStarting),
    /// A Secret, a ConfigMap or a key is missing, or the container's settings are refused (CreateContainerConfigError).
    ConfigMissing = Wait.alert(StuckStarting),
    /// The runtime or the network plugin could not set up the pod, or its devices or cgroup failed. Needs the hub.
    SandboxFailed = Wait.alert(StuckStarting),
    /// An init container has held up the pod for 30 s.
    InitBlocked = Wait.alert(StuckStarting).wants_recorder(),
    /// A postStart hook has not returned for 30 s.
    PoststartBlocked = Wait.alert(StuckStarting).wants_recorder(),
    /// The postStart hook failed, so kubelet stopped the container.
    PoststartFailed = Wait.plain().ends_run().wants_recorder(),
}

/// What follows from a finding's code alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodeTraits {
    /// Which part of a pod's life it is about.
    pub category: Category,
    /// The alert that fires for it.
    pub alert: Option<Alert>,
    /// It is how a run ended, so a crash loop may be made of it.
    pub ends_run: bool,
    /// Set if it is a death that nobody asked for. Several at once are an incident.
    pub death: Option<Death>,
    /// The container's log is likely to say more.
    pub wants_logs: bool,
    /// The run's failed calls, activity and last words are kept for it.
    pub wants_recorder: bool,
    /// It rests on what one event or status says, and on no duration or order that a step of the clock could spoil.
    pub timeless: bool,
}

words! {
    /// The part of a pod's life that a finding is about.
    pub enum Category {
        /// How it stops.
        Stop,
        /// OOM kills and thrashing.
        Memory,
        /// What its node or the cluster did to it.
        Node,
        /// How its containers die with nobody asking.
        Crash,
        /// Probes and readiness.
        Probe,
        /// CPU throttling.
        Cpu,
        /// What it waits for before it runs.
        Wait,
    }
}

/// The alerts about pods. Each is called `Podvitals` and then its name here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumIter)]
#[expect(missing_docs, reason = "the runbook describes each")]
pub enum Alert {
    OomKill,
    ForcedStop,
    CrashLoop,
    ProbeKill,
    StuckStarting,
    StuckStopping,
    ThrottlingHurts,
    CreateRefused,
    RolloutBlocked,
    DrainBlocked,
    JobHeldOpen,
    JobFailed,
    CronJobFailing,
}

/// Whose trouble a death shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Death {
    /// The pod's own, or its workload's.
    OfPod,
    /// Its node's.
    OfNode,
}

impl Category {
    const fn plain(self) -> CodeTraits {
        CodeTraits {
            category: self,
            alert: None,
            ends_run: false,
            death: None,
            wants_logs: false,
            wants_recorder: false,
            timeless: false,
        }
    }

    const fn alert(self, alert: Alert) -> CodeTraits {
        CodeTraits { alert: Some(alert), ..self.plain() }
    }
}

impl CodeTraits {
    const fn ends_run(self) -> Self {
        Self { ends_run: true, ..self }
    }

    const fn death(self, death: Death) -> Self {
        Self { death: Some(death), ..self }
    }

    const fn wants_logs(self) -> Self {
        Self { wants_logs: true, ..self }
    }

    const fn wants_recorder(self) -> Self {
        Self { wants_recorder: true, ..self }
    }

    const fn timeless(self) -> Self {
        Self { timeless: true, ..self }
    }
}
