//! What the eBPF programs keep in their maps.

use crate::collectors::{Exit, Signal, Spent, SpentInStop};

/// How many containers can be followed at once, sandboxes included.
pub const MAX_CONTAINERS: u32 = 2048;

/// Throttling after this many nanoseconds without any starts a new episode.
pub const THROTTLE_QUIET: u64 = 1_000_000_000;

/// A container's budgets are whole again after this many nanoseconds.
pub const BUDGET_PERIOD: u64 = 60_000_000_000;

plain! {
    /// What is known of one container. The loader adds those that it adopts, and removes all.
    struct Container {
        /// Its first process, or 0 until that is known. It is also the ID of that process's session.
        init_pid: u32,
        /// Whether that process has exited.
        ended: u32,
        /// When that process was forked.
        init_started: u64,
        /// That process's `task_struct`, which may since have been freed.
        init_task: u64,
        /// How much more of its work the flight recorder wants to count after its last failure.
        work_wanted: u64,
        /// When the loader adopted it, or 0 if it was seen to be made.
        adopted: u64,
        /// When the host last sent its init a signal, or 0.
        signalled: u64,
        /// Every signal that the host has sent its init, as a set.
        stop_signals: u64,
        /// What is only counted.
        counters: Counters,
        /// When its allowance of OOM kills will be whole again.
        kills_paid_off: u64,
        /// Whether a process of several threads has ended in it.
        had_threaded_exit: u64,
        /// How many exec sessions it has had.
        sessions: u64,
        /// When its budgets are whole again.
        next_refill: u64,
        /// How much of each is used.
        spent: Spent,
        /// How much of a stop's budgets is used.
        spent_in_stop: SpentInStop,
        /// Hashes of the names of the latest programs that children were reported to start.
        child_programs: [u32; 16],
        /// How many of those there have been.
        child_program_count: u32,
        /// Where the next of `child_sessions` goes.
        next_child_session: u32,
        /// The latest sessions whose leader was a child and has exited.
        child_sessions: [u32; 8],
        /// Records that were over budget and may yet explain the end.
        held: Held,
    }

    /// Sums over a container's life.
    struct Counters {
        /// Execs by children, and by exec sessions' children.
        child_execs: u64,
        /// Children that died of a fault or an abort.
        child_crashes: u64,
        /// Events over budget.
        skipped: u64,
    }

    /// The latest records that were over budget. One of kind 0 is not there.
    struct Held {
        /// A signal to init.
        init_signal: Signal,
        /// A signal to a child.
        child_signal: Signal,
        /// The signal that ended the child of `exit`.
        fatal_signal: Signal,
        /// A child that failed.
        exit: Exit,
    }

    /// Events that were lost, on the whole node.
    struct Losses {
        /// For want of room in the ring buffer.
        ring_full: u64,
        /// Those of `ring_full` whose cgroup could not be noted.
        owner_unknown: u64,
        /// For want of room in a map.
        table_full: u64,
    }
}
