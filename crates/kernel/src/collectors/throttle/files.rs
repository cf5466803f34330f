//! The cgroup files on throttling, beside `cpu.stat`.

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::cgroup::{Cgroup, Version, value};

impl Cgroup {
    /// Its ID in the CPU controller's hierarchy.
    pub(super) fn cpu_id(&self) -> Option<u64> {
        Some(fs::metadata(self.directory("cpu")).ok()?.ino())
    }

    /// For how long it wanted to run and any quota held it back, its own or one above. Linux keeps that from 6.6.
    pub(super) fn held_back(&self) -> Option<u64> {
        let stat = self.read("cpu", "cpu.stat.local")?;
        match self.version() {
            Version::V1 => value(&stat, "throttled_time"),
            Version::V2 => Some(value(&stat, "throttled_usec")?.saturating_mul(1000)),
        }
    }
}
