//! Faults that an agent must live through.

pub mod node;
pub mod outage;
pub mod restart;
