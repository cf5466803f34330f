//! How pods stop.

pub(super) mod children_killed;
pub(super) mod exit_before_drain;
pub(super) mod finalizer_blocking;
pub(super) mod force_deleted;
pub(super) mod kill_stuck;
pub(super) mod prestop_failed;
pub(super) mod prestop_overran;
pub(super) mod sidecar_stopped_first;
pub(super) mod signal_ignored;
pub(super) mod too_slow;
