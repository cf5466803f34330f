//! Linux signal numbers, which are the same on x86_64 and arm64.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A signal, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Signal(pub u8);

#[rustfmt::skip]
const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

/// What C libraries, and so people, call SIGRTMIN.
const FIRST_REAL_TIME: u8 = 34;

#[expect(missing_docs, reason = "see signal(7)")]
impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const ILL: Self = Self(4);
    pub const TRAP: Self = Self(5);
    pub const ABRT: Self = Self(6);
    pub const BUS: Self = Self(7);
    pub const FPE: Self = Self(8);
    pub const KILL: Self = Self(9);
    pub const SEGV: Self = Self(11);
    pub const TERM: Self = Self(15);
    pub const SYS: Self = Self(31);
}

impl Signal {
    /// Whether dying of it means that the program itself went wrong: a fault or an abort.
    pub fn is_crash(self) -> bool {
        matches!(self, Self::ILL | Self::TRAP | Self::ABRT | Self::BUS | Self::FPE | Self::SEGV | Self::SYS)
    }

    /// The exit code by which runtimes, shells and inits report a death by this signal.
    pub fn exit_code(self) -> i32 {
        128 + i32::from(self.0)
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (NAMES.get(usize::from(self.0).wrapping_sub(1)), self.0) {
            (Some(name), _) => write!(f, "SIG{name}"),
            (None, number @ FIRST_REAL_TIME..=64) => write!(f, "SIGRTMIN+{}", number - FIRST_REAL_TIME),
            (None, number) => write!(f, "SIG{number}"),
        }
    }
}

/// A set of signals in the kernel's layout: signal `n` is bit `n - 1`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SignalSet(pub u64);

impl SignalSet {
    /// Whether `signal` is in the set.
    pub fn contains(self, signal: Signal) -> bool {
        (1..=64).contains(&signal.0) && (self.0 >> (signal.0 - 1)) & 1 == 1
    }
}
