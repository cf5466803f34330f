//! What the eBPF programs and their loader share. Internal to podvitals: both sides are always built together.
//!
//! Times are nanoseconds since boot, and a cgroup is known by its ID, which is its directory's inode number.

#![no_std]

#[macro_use]
mod macros;

mod collectors;
mod common;
mod inspection;
mod plain;
mod recorder;
mod settings;
mod state;

pub use collectors::*;
pub use common::*;
pub use inspection::*;
pub use plain::*;
pub use recorder::*;
pub use settings::*;
pub use state::*;
