//! OOM kills.

mod cause;
pub(super) mod oom;
pub(super) mod oom_child;
