//! What the records of several collectors are made of.

/// A task's `comm`, padded with NULs. As words, so that it is copied in two moves.
pub type Comm = [u64; 2];

/// What sort of place in the kernel a hook attaches to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Attachment {
    /// A tracepoint.
    Tracepoint,
    /// The entry of a function.
    Fentry,
    /// Its return.
    Fexit,
    /// Nowhere: the loader runs it.
    OnDemand,
}

/// What it costs if the kernel lacks a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// Nothing loads.
    Required,
    /// A detail, and the hook that reads it checks for it.
    Optional,
    /// The flight recorder's hooks are not attached.
    Recorder,
}

codes! {
    /// What a process is to its container.
    enum Role {
        /// The first process.
        Init = 1,
        /// Its descendant.
        Child = 2,
        /// Put in by the runtime later.
        ExecSession = 3,
        /// An exec session's descendant.
        ExecChild = 4,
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
        /// The same container's exec sessions.
        ExecSession = 4,
        /// The end of the PID namespace.
        Teardown = 5,
        /// The kernel, otherwise.
        Kernel = 6,
    }

    /// What the kernel did with a signal.
    enum SignalResult {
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
}

plain! {
    /// What every record starts with.
    struct Header {
        /// A [`Kind`](crate::Kind).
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
        /// `throttled` of the two cgroups above. One is the pod's, whose quota holds the container back as well.
        throttled_above: [u64; 2],
    }
}
