//! The flight recorder: each container's last failed calls, which stay in the kernel until the loader reads them.

use core::ops::Range;

use crate::common::Comm;

/// How many containers can have failed calls on record at once.
pub const MAX_RECORDERS: u32 = 512;

/// How much of a path or a name is kept.
pub const TEXT_BYTES: usize = 128;

/// Marks a system call in [`Settings::syscalls`](crate::Settings) whose path follows a directory's descriptor.
pub const AT_DIRECTORY: u8 = 0x10;

/// The index in the map `RECORDING` of whether the armed hooks are attached.
pub const IS_ARMED: u32 = 0;
/// The index there of how far into a thread's kernel stack its user registers are.
pub const REGISTERS_OFFSET: u32 = 1;

/// In [`Failure::flags`]: the armed hooks were not attached, so what followed went unseen.
pub const UNWATCHED: u8 = 1;
/// In [`Failure::flags`]: the path is followed by the names of its directories, the innermost first.
pub const HAS_DIRECTORIES: u8 = 2;
/// In [`Failure::flags`]: those reach the root.
pub const IS_ROOTED: u8 = 4;
/// In [`Failure::flags`]: the text is a socket's address in two words, and its port in a third.
pub const IS_ADDRESS: u8 = 8;

codes! {
    /// What a call tried. The model's type of this name describes each.
    #[expect(missing_docs, reason = "the model describes each")]
    enum Call {
        Open = 1,
        Create = 2,
        Stat = 3,
        Change = 4,
        Write = 5,
        Exec = 6,
        Interpreter = 7,
        Connect = 8,
        Bind = 9,
        Resolve = 10,
        Fork = 11,
        Other = 12,
    }
}

/// A part of [`Recorder::failures`]. Each sort has its own, so that a start's hundreds of missing files push out nothing else.
#[derive(Clone, Copy, PartialEq)]
pub enum Lane {
    /// Files that do not exist.
    Missing,
    /// Other calls that were refused.
    Denied,
    /// Connections and binds.
    Network,
    /// DNS names.
    Names,
}

impl Lane {
    /// Its places.
    pub const fn places(self) -> Range<usize> {
        match self {
            Self::Missing => 0..10,
            Self::Denied => 10..14,
            Self::Network => 14..17,
            Self::Names => 17..20,
        }
    }
}

plain! {
    /// One container's last failed calls.
    struct Recorder {
        /// How many files it has opened, processes started and sockets connected or bound soon after a failure.
        work: u64,
        /// When a failure last asked the loader to arm the hooks.
        woke: u64,
        /// For each [`Lane`], the place in it that is written next.
        next: [u16; 4],
        /// One with a `count` of 0 is not there.
        failures: [Failure; Lane::Names.places().end],
    }

    /// A call that failed, or several in a row with one target.
    struct Failure {
        /// A hash of its target.
        key: u64,
        /// When it first failed.
        first: u64,
        /// When it last did.
        last: u64,
        /// [`Recorder::work`] at that time.
        work: u64,
        /// Its process's name.
        name: Comm,
        /// With `EMFILE` the limit, and for a DNS name its length.
        detail: u64,
        /// Its process's ID, or 0.
        pid: u32,
        /// That process's user.
        user: u32,
        /// How often it failed.
        count: u32,
        /// How.
        errno: u16,
        /// The system call's number.
        syscall: u16,
        /// A [`Call`].
        call: u8,
        /// A [`Role`](crate::Role).
        role: u8,
        /// One more than the capability that was missing, or 0.
        capability: u8,
        /// [`UNWATCHED`] and its like.
        flags: u8,
        /// A later call made it good.
        is_recovered: u16,
        /// That has happened at some time.
        has_recovered: u16,
        /// Its target.
        text: [u64; TEXT_BYTES / 8],
    }
}
