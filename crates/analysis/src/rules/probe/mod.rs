//! Probes and readiness.

pub(super) mod killed;
pub(super) mod not_ready;
pub(super) mod readiness_gate;
pub(super) mod timeout;
