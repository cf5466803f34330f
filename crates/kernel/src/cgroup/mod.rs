//! The node's cgroups.

mod files;
mod layout;
mod tree;

pub(crate) use files::{Cgroup, Cpu, MemoryStat, Version, value};
pub(crate) use layout::Owner;
#[cfg(test)]
pub(crate) use tree::mount_with_a_container;
pub(crate) use tree::{Located, Tree};
