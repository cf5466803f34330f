//! CPU throttling.

pub(super) mod start_throttled;
pub(super) mod throttled;
