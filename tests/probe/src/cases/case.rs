//! What cases share.

use crate::agent::Agent;

/// A shell with no handlers, which says that it is ready and exits when told to proceed.
pub(super) const IDLE: &str = "echo; read x";

pub(super) type Case = (&'static str, fn(&Agent));

macro_rules! cases {
    ($($case:ident),* $(,)?) => { &[$((stringify!($case), $case)),*] };
}
pub(super) use cases;
