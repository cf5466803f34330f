//! The cgroup files on memory limits and OOM kills.

use podvitals_model::observation::Memory;

use crate::cgroup::{Cgroup, Version, value};
use crate::container::Container;

/// How often memory has run out.
#[derive(Clone, Copy, Default)]
pub(super) struct OomCounts {
    /// At this cgroup's own limit.
    pub(super) here: u64,
    /// At that, or at the limit of any below it.
    pub(super) within: u64,
}

impl Cgroup {
    pub(super) fn memory_limit(&self) -> Option<u64> {
        // Version 1 writes no limit as a number near 2^63.
        let name = if self.version() == Version::V1 { "memory.limit_in_bytes" } else { "memory.max" };
        self.number("memory", name).filter(|bytes| *bytes < 1 << 62)
    }

    /// Version 1 does not keep these.
    pub(super) fn oom_counts(&self) -> Option<OomCounts> {
        let count = |name| value(&self.read("memory", name)?, "oom");
        Some(OomCounts { here: count("memory.events.local")?, within: count("memory.events")? })
    }

    /// How many of its processes the OOM killer has taken. Version 1 leaves out the cgroups below.
    pub(super) fn oom_kills(&self) -> Option<u64> {
        let name = if self.version() == Version::V1 { "memory.oom_control" } else { "memory.events" };
        value(&self.read("memory", name)?, "oom_kill")
    }
}

/// What a container is charged for. Files in a memory volume outlive it, and stay charged to its pod.
pub(super) fn charged(container: &Container) -> Option<Memory> {
    let read = |cgroup: &Cgroup| Some(cgroup.memory()?.charged).filter(|memory| *memory != Memory::default());
    read(&container.cgroup).or_else(|| read(&container.pod()?))
}
