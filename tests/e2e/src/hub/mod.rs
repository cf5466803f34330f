//! Checks of the hub.

pub mod access;
pub mod load;
pub mod outage;
