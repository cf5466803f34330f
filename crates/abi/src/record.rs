//! What the probe puts in the ring buffer. Every record starts with a [`Header`].

/// How much of a command line is read: enough for an interpreter, a script's path, and what a digest covers.
pub const ARGUMENT_BYTES: usize = 768;

/// A task's `comm`, padded with NULs. As words, so that it is copied in two moves.
pub type Comm = [u64; 2];

codes! {
    /// Which record follows.
    enum Kind {
        /// A [`Created`].
        Created = 1,
        /// The container's cgroup was removed.
        Removed = 2,
        /// An [`Exec`] or, if it is longer, an [`ExecWithArguments`].
        Exec = 3,
        /// An [`Exit`].
        Exit = 4,
        /// A [`Signal`].
        Signal = 5,
        /// A [`KernelKill`].
        KernelKill = 6,
        /// A [`Victim`].
        Victim = 7,
        /// The cgroup, which is of the CPU controller, was throttled after a quiet time.
        Throttled = 8,
    }

    /// What a process is to its container.
    enum Role {
        /// The first process.
        Init = 1,
        /// Its descendant.
        Child = 2,
        /// Put in by the runtime later.
        Guest = 3,
        /// A guest's descendant.
        GuestChild = 4,
        /// The runtime's helper.
        Runtime = 5,
    }

    /// Where a signal came from.
    enum Origin {
        /// Outside every container.
        Host = 1,
        /// Another container.
        OtherContainer = 2,
        /// The same container's init or a child.
        Container = 3,
        /// The same container's guests.
        Guest = 4,
        /// The end of the PID namespace.
        Teardown = 5,
        /// The kernel, otherwise.
        Kernel = 6,
    }

    /// What the kernel did with a signal.
    enum Fate {
        /// Thrown away for want of a handler.
        Dropped = 1,
        /// Thrown away on request.
        Ignored = 2,
        /// Queued for a handler.
        Caught = 3,
        /// Queued while blocked.
        Awaited = 4,
        /// The default action applies.
        Default = 5,
    }

    /// What is known of the limit behind a kill.
    enum Limit {
        /// Nothing.
        Unseen = 1,
        /// It was the node's memory.
        Node = 2,
        /// It was a cgroup's.
        Cgroup = 3,
    }
}

plain! {
    /// What every record starts with.
    struct Header {
        /// A [`Kind`].
        kind: u64,
        /// When it happened.
        time: u64,
        /// The container's cgroup.
        cgroup: u64,
    }

    /// A thread group.
    struct Process {
        /// When it was forked.
        started: u64,
        /// Its name.
        name: Comm,
        /// Its ID on the node.
        pid: u32,
        /// Its ID in its own namespace.
        inner_pid: u32,
        /// A [`Role`].
        role: u64,
    }

    /// The counters of a CPU quota, as in `cpu.stat`.
    struct Quota {
        /// Nanoseconds spent throttled.
        throttled: u64,
        /// Periods in which it ran.
        periods: u32,
        /// Those in which it was throttled.
        throttled_periods: u32,
    }

    /// A cgroup was made that is named like a container's.
    struct Created {
        /// Its header.
        header: Header,
        /// Its path from the hierarchy's true root, up to a NUL.
        path: [u8; 1024],
    }

    /// A program started.
    struct Exec {
        /// Its header.
        header: Header,
        /// Who started it.
        process: Process,
        /// The container's quota at the time.
        quota: Quota,
        /// Its `oom_score_adj`.
        score_adjust: i64,
        /// The file's path, up to a NUL.
        path: [u8; 256],
    }

    /// A program started, and its command line matters.
    struct ExecWithArguments {
        /// The exec.
        exec: Exec,
        /// The size of the whole command line.
        length: u32,
        /// Whether an interpreter has put itself at the front of it.
        interpreted: u32,
        /// As much of it as fits, each word ending in NUL.
        arguments: [u8; ARGUMENT_BYTES],
    }

    /// A process ended.
    struct Exit {
        /// Its header.
        header: Header,
        /// Who ended.
        process: Process,
        /// The container's quota at the time, since its files may be gone before they can be read.
        quota: Quota,
        /// Its parent's name.
        parent: Comm,
        /// As `wait` gives it.
        status: u64,
    }

    /// A signal was sent.
    struct Signal {
        /// Its header.
        header: Header,
        /// To whom.
        target: Process,
        /// With SIGKILL, the stop signals that the target was ready for.
        handles: u64,
        /// The sender's name, unless it was the kernel.
        sender: Comm,
        /// The sender's ID, or 0.
        sender_pid: u32,
        /// Which signal.
        number: u8,
        /// An [`Origin`].
        origin: u8,
        /// A [`Fate`].
        fate: u8,
        /// Whether this is the first signal from the host to the container's init.
        begins_stop: u8,
    }

    /// The kernel sent SIGKILL. It was the OOM killer if a [`Victim`] follows.
    struct KernelKill {
        /// The signal.
        signal: Signal,
        /// The target's resident pages: anonymous, file and shared. All 0 if unknown.
        resident: [u64; 3],
        /// A [`Limit`].
        limit: u64,
        /// That limit in pages.
        limit_pages: u64,
        /// How many levels below the container's cgroup the limit was set; negative if above.
        limit_depth: i32,
        /// The target's `oom_score_adj`.
        score_adjust: i32,
    }

    /// The OOM killer owned up to a [`KernelKill`].
    struct Victim {
        /// Its header.
        header: Header,
        /// Whom it killed.
        pid: u64,
    }
}
