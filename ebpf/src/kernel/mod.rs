//! Typed views of kernel memory, at the offsets that the loader found.

mod access;
mod cgroup;
mod task;

pub use access::{Access, Probed, Struct, Typed, count, now, read_string, require, setting};
pub use cgroup::Cgroup;
pub use task::{Handler, Task};
