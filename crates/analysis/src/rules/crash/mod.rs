//! How containers die with nobody asking.

pub(super) mod crash_loop;
pub(super) mod crashed;
pub(super) mod exited_with_error;
pub(super) mod killed_by_process;
pub(super) mod start_failed;
pub(super) mod worker_crashing;
pub(super) mod zombies;
