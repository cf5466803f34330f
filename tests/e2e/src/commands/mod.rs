//! Checks of the commands, typed as the person on call types them: `kubectl vitals …`.

pub mod advice;
pub mod describe;
pub mod developer;
pub mod gate;
mod namespace;
pub mod plugin;
pub mod report;
pub mod requests;
pub mod rollout;
pub mod workloads;
