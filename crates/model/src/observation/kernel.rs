//! What the kernel and the cgroup files show.

use std::fmt;

use crate::{Digest, Name, Signal, SignalSet, Span, Time};

facts! {
    /// A process (a thread group) in a container.
    pub struct Process {
        /// Its ID on the node. With `started` it identifies the process.
        pub pid: u32,
        /// Its ID in its own PID namespace.
        pub inner_pid: u32,
        /// Its `comm`.
        pub name: Name,
        /// What it is to the container.
        pub role: Role,
        /// When it was forked.
        pub started: Time,
    }

    /// What a process is to its container.
    #[derive(Copy)]
    pub enum Role {
        /// The first process, whose exit ends the run. It is PID 1 unless the PID namespace is shared.
        Init,
        /// A descendant of `Init`, also if it is PID 1 of a nested container.
        Child,
        /// Put in by the runtime later: a probe, a hook or an exec session.
        #[serde(rename = "guest")]
        ExecSession,
        /// A descendant of an exec session, also once orphaned.
        #[serde(rename = "guestChild")]
        ExecChild,
        /// The runtime's own helper, before it has become `Init` or an `ExecSession`.
        Runtime,
    }

    /// A program started.
    ///
    /// Reported for `Init` (its first few), for the first `Child` of each name (a few), and for an `ExecSession`'s
    /// first exec unless the same command has just run. Never for the runtime's own helpers.
    pub struct Exec {
        /// Who started it.
        pub process: Process,
        /// The file's name, without its directory.
        pub program: Name,
        /// The name of the file that the kernel loaded: a script's interpreter, and otherwise the program itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub loaded: Option<Name>,
        /// An exec session's command line.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub digest: Option<Digest>,
        /// The arguments, only with `--capture-args`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub arguments: Option<String>,
        /// `Init`'s `oom_score_adj`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub score_adjust: Option<i16>,
    }

    /// A process ended.
    ///
    /// Reported for `Init` always. For a `Child` that failed, within a budget, but always for the last to fail before
    /// `Init` ends. For an `ExecSession` whose exec was reported, and for the first few of each streak of one
    /// outcome. For a `Runtime` helper that failed, which means that a command could not be started.
    pub struct Exit {
        /// Who ended.
        pub process: Process,
        /// The true wait status.
        pub status: WaitStatus,
        /// Its parent's `comm`.
        pub parent: Name,
        /// More about an exec session whose exec was seen.
        #[serde(rename = "guest", default, skip_serializing_if = "Option::is_none")]
        pub session: Option<ExecRun>,
    }

    /// How a process ended.
    #[derive(Copy)]
    pub enum WaitStatus {
        /// It called `exit` with this status.
        Exited(u8),
        /// This signal ended it.
        Signaled(Signal),
    }

    /// One run of a probe, a hook or an exec session.
    pub struct ExecRun {
        /// Its command line.
        pub digest: Digest,
        /// From its exec to its exit.
        pub took: Span,
        /// How much of that the container was throttled for, summed over CPUs.
        pub throttled: Span,
        /// A process outside the pod sent it SIGKILL, which is how a runtime enforces a timeout.
        pub cut_off: bool,
    }

    /// A signal was sent to `Init` or a `Child` that was not already exiting. Routine signals are not reported.
    pub struct SignalSent {
        /// Which.
        pub signal: Signal,
        /// To whom.
        pub target: Process,
        /// From where.
        pub origin: Origin,
        /// The sending process's `comm`; empty when the kernel sent it.
        pub sender: Name,
        /// The sending process's ID on the node, or 0.
        pub sender_pid: u32,
        /// What the kernel did with it.
        pub result: SignalResult,
        /// With SIGKILL: which of the usual stop signals the target had a handler for, or waited for.
        pub handles: SignalSet,
    }

    /// Where a signal came from.
    #[derive(Copy)]
    pub enum Origin {
        /// A process on the node outside every container. The runtime is one.
        Host,
        /// A process in another container, of this pod or not.
        OtherContainer,
        /// `Init` or a `Child` of the same container, the target itself included.
        Container,
        /// An `ExecSession` or `ExecChild` of the same container.
        #[serde(rename = "guest")]
        ExecSession,
        /// The kernel, because the PID namespace's init exited.
        Teardown,
        /// The kernel, for any other reason but the OOM killer, which is an [`OomKill`] instead.
        Kernel,
    }

    /// What the kernel did with a signal.
    #[derive(Copy, Hash, schemars::JsonSchema, strum::IntoStaticStr, strum::EnumIter)]
    #[strum(serialize_all = "snake_case")]
    pub enum SignalResult {
        /// Thrown away for want of a handler, as happens to PID 1.
        Dropped,
        /// Thrown away because the target set it to be ignored.
        Ignored,
        /// Queued for a handler.
        Caught,
        /// Queued while blocked, for `sigwait` or a signalfd to take.
        Awaited,
        /// The default action applies, which ends the target for all but the job control signals.
        Default,
    }

    /// The OOM killer took a process.
    pub struct OomKill {
        /// Whom.
        pub victim: Process,
        /// Whose limit was reached.
        pub scope: OomScope,
        /// That limit in bytes; for the node, its memory.
        pub limit: Option<u64>,
        /// The victim's resident memory.
        pub rss: Option<Memory>,
        /// What the container was charged for, as close to the kill as could be read.
        pub charged: Option<Memory>,
        /// The victim's `oom_score_adj`.
        pub score_adjust: i16,
        /// The container's memory before the first kill of a group, as in [`Totals::memory`]: up to 24 samples, oldest
        /// first, that reach back to its creation or adoption and end with the latest.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub curve: Vec<(Time, u64)>,
    }

    /// Whose memory limit an OOM kill enforced.
    #[derive(Copy, Hash, schemars::JsonSchema, strum::IntoStaticStr, strum::EnumIter)]
    #[strum(serialize_all = "snake_case")]
    pub enum OomScope {
        /// A cgroup that the container made below its own.
        Nested,
        /// The container's.
        Container,
        /// The pod's.
        Pod,
        /// A cgroup above the pod, such as all pods together.
        Parent,
        /// None: the node ran out.
        Node,
        /// It could not be told.
        Unknown,
    }

    /// Bytes of memory by kind.
    #[derive(Copy, Default)]
    pub struct Memory {
        /// Heaps and stacks.
        pub anon: u64,
        /// File pages, without `shmem`.
        pub file: u64,
        /// tmpfs and shared memory.
        pub shmem: u64,
    }

    /// A TCP socket that a container listens on. Each address and port is reported once, and only the first few.
    #[derive(Copy)]
    pub struct Listener {
        /// Its port.
        pub port: u16,
        /// The address that it is bound to.
        pub address: std::net::IpAddr,
    }

    /// An episode of CPU throttling. Episodes of one container do not overlap.
    #[derive(Copy)]
    pub struct Throttled {
        /// When it ended, or was cut into a new episode.
        pub end: Time,
        /// Time spent throttled at its own quota or its pod's, summed over CPUs.
        pub throttled: Span,
    }

    /// Sums over a container's life from `since` to the observation's time.
    #[derive(Default)]
    #[serde(default)]
    pub struct Totals {
        /// When the container was created or adopted.
        pub since: Time,
        /// CPU time used.
        pub cpu: Span,
        /// The most CPU that it used between two samples, in millicores.
        pub cpu_peak: u32,
        /// Periods of its CPU quota, or of its pod's, in which it ran.
        pub periods: u64,
        /// Those in which it was throttled.
        pub throttled_periods: u64,
        /// Time spent throttled at its own quota or its pod's, summed over CPUs.
        pub throttled: Span,
        /// Bytes in use at the latest sample, without reclaimable cache.
        pub memory: u64,
        /// The most of that at any sample.
        pub memory_peak: u64,
        /// The most tmpfs and shared memory at any sample.
        pub shmem_peak: u64,
        /// Unreaped processes: the lesser of the last two samples, so that passing ones do not count.
        pub zombies: u32,
        /// Execs by `Child` and `ExecChild` processes.
        pub child_execs: u64,
        /// `Child` processes that died of a fault or an abort.
        pub child_crashes: u32,
        /// Events that the container's budget kept from being reported.
        pub skipped: u64,
        /// Every finished `ExecSession`, reported on its own or not, for a bounded number of commands.
        pub commands: Vec<CommandTotals>,
        /// How long it has stalled, where the kernel keeps that.
        #[serde(skip_serializing_if = "Option::is_none")]
        pub pressure: Option<Pressure>,
        /// Bytes of files that it read from disk again after they had been reclaimed.
        #[serde(skip_serializing_if = "is_zero")]
        pub refaulted: u64,
    }

    /// The time in which some of a container's threads waited for a resource, from the kernel's PSI.
    #[derive(Copy, Default, schemars::JsonSchema)]
    pub struct Pressure {
        /// For a CPU.
        pub cpu: Span,
        /// For memory.
        pub memory: Span,
        /// For a disk.
        pub io: Span,
    }

    /// Sums over the finished runs of one command.
    pub struct CommandTotals {
        /// Its command line.
        pub digest: Digest,
        /// How often it ran.
        pub runs: u32,
        /// How many of those did not exit 0.
        pub failures: u32,
        /// How many of the failures were [`ExecRun::cut_off`].
        pub cut_off: u32,
        /// Failures in a row, up to the latest run.
        pub streak: u32,
        /// The time that all of them took.
        pub took: Span,
        /// The slowest.
        pub slowest: Span,
        /// When the latest ended.
        pub latest: Time,
        /// How many runs fell in each of [`CommandTotals::BUCKETS`], and then above all. Zeros at the end are left out.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub buckets: Vec<u32>,
    }
}

impl CommandTotals {
    /// The sums of a command that has not run yet.
    pub fn new(digest: Digest) -> Self {
        let (took, slowest, latest) = (Span::ZERO, Span::ZERO, Time::default());
        Self { digest, runs: 0, failures: 0, cut_off: 0, streak: 0, took, slowest, latest, buckets: Vec::new() }
    }

    /// The upper bounds of the buckets of durations, in seconds. Stored counts depend on them.
    pub const BUCKETS: &[f64] = &[0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0];
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl WaitStatus {
    /// The exit code that a runtime reports for it.
    pub fn exit_code(self) -> i32 {
        match self {
            Self::Exited(status) => status.into(),
            Self::Signaled(signal) => signal.exit_code(),
        }
    }
}

impl fmt::Display for Process {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.pid, self.role) {
            (0, _) => f.write_str("a process"),
            (_, Role::Init) => write!(f, "PID {} ({})", self.inner_pid, self.name),
            _ => write!(f, "{} (PID {})", self.name, self.inner_pid),
        }
    }
}

impl fmt::Display for WaitStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exited(status) => write!(f, "exited {status}"),
            Self::Signaled(signal) => write!(f, "died of {signal}"),
        }
    }
}

impl SignalSent {
    /// Whether the container runtime sent it, as it does for kubelet.
    pub fn is_from_runtime(&self) -> bool {
        self.origin == Origin::Host && crate::program::is_runtime(&self.sender)
    }

    /// Whether an exec session, a hook or another container sent it.
    pub fn is_from_a_pod(&self) -> bool {
        matches!(self.origin, Origin::ExecSession | Origin::OtherContainer)
    }

    /// Whether the kernel threw it away.
    pub fn was_lost(&self) -> bool {
        matches!(self.result, SignalResult::Dropped | SignalResult::Ignored)
    }
}
