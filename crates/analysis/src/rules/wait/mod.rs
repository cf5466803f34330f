//! What a pod waits for before it runs.

pub(super) mod config;
pub(super) mod image;
pub(super) mod init_blocked;
pub(super) mod poststart_blocked;
pub(super) mod poststart_failed;
pub(super) mod quota;
pub(super) mod sandbox;
pub(super) mod scheduling;
