//! Checks of the commands, typed as the person on call types them: `kubectl vitals …`.

pub mod advice;
mod namespace;
pub mod plugin;
pub mod requests;
pub mod rollout;
