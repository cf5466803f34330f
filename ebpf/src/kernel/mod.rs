//! Typed views of kernel memory, at the offsets that the loader found.

mod access;
mod cgroup;
mod file;
mod socket;
mod task;

pub use access::{
    Access, Probed, Struct, Typed, count, now, raw_argument, read_string, read_user_string, reload, require, setting,
    syscall,
};
pub use cgroup::Cgroup;
pub use socket::{Socket, mapped};
pub use task::{Handler, Task};
