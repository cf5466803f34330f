//! A real one-node cluster. The control plane runs on the host, in its own network namespace; the node runs in QEMU.

mod boot;
mod deploy;
mod disks;
mod files;
mod handle;
pub mod images;
mod node;
mod options;
mod parts;
pub mod prometheus;
mod services;
mod supervisor;

pub use self::boot::stop;
pub use self::handle::Lab;
pub use self::node::Exit;
pub use self::options::{Cgroups, Options, Runtime};
pub use self::parts::Parts;
pub use self::supervisor::supervise;
