//! The wall clock.

use std::time::SystemTime;

use podvitals_model::Time;

/// The time on this machine's wall clock, which every observation is stamped with.
pub fn now() -> Time {
    SystemTime::now().into()
}
