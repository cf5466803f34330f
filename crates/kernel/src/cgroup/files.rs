//! A cgroup's files, on either version. Any read may find that the cgroup is gone.

use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use podvitals_model::observation::Memory;

use super::Version;

/// More than any file of counters, and a list of some 30,000 threads.
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_NESTED_CGROUPS: usize = 32;

#[derive(Clone)]
pub(crate) struct Cgroup {
    root: Arc<Path>,
    version: Version,
    path: Box<Path>,
}

/// `cpu.stat`, with times in nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cpu {
    pub(crate) used: u64,
    pub(crate) periods: u64,
    pub(crate) throttled_periods: u64,
    pub(crate) throttled: u64,
}

/// How often memory has run out.
#[derive(Clone, Copy, Default)]
pub(crate) struct OomCounts {
    /// At this cgroup's own limit.
    pub(crate) here: u64,
    /// At that, or at the limit of any below it.
    pub(crate) within: u64,
}

impl Cgroup {
    pub(super) fn new(root: Arc<Path>, version: Version, path: impl AsRef<Path>) -> Self {
        Self { root, version, path: path.as_ref().into() }
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        Some(Self::new(self.root.clone(), self.version, self.path.parent()?))
    }

    pub(crate) fn child(&self, name: impl AsRef<Path>) -> Self {
        Self::new(self.root.clone(), self.version, self.path.join(name))
    }

    /// How far below the mount it is.
    pub(crate) fn level(&self) -> u32 {
        self.path.components().count() as u32
    }

    pub(crate) fn exists(&self) -> bool {
        self.directory("memory").exists()
    }

    /// Its ID in the CPU controller's hierarchy.
    pub(crate) fn cpu_id(&self) -> Option<u64> {
        Some(fs::metadata(self.directory("cpu")).ok()?.ino())
    }

    pub(crate) fn cpu(&self) -> Option<Cpu> {
        let stat = self.read("cpu", "cpu.stat")?;
        let count = |key| value(&stat, key).unwrap_or(0);
        let (used, throttled) = match self.version {
            Version::V1 => (self.number("cpuacct", "cpuacct.usage").unwrap_or(0), count("throttled_time")),
            Version::V2 => (count("usage_usec").saturating_mul(1000), count("throttled_usec").saturating_mul(1000)),
        };
        Some(Cpu { used, periods: count("nr_periods"), throttled_periods: count("nr_throttled"), throttled })
    }

    /// What it is charged for, by kind, and how much of all that it is charged for could not be reclaimed.
    pub(crate) fn memory(&self) -> Option<(Memory, u64)> {
        let stat = self.read("memory", "memory.stat")?;
        let bytes = |key| value(&stat, key).unwrap_or(0);
        let [anon, cache, shmem, locked] = match self.version {
            Version::V1 => ["total_rss", "total_cache", "total_shmem", "total_unevictable"].map(bytes),
            Version::V2 => ["anon", "file", "shmem", "unevictable"].map(bytes),
        };
        let file = cache.saturating_sub(shmem);
        let kernel = ["kernel_stack", "pagetables", "slab_unreclaimable", "sock"].map(bytes);
        let held = [anon, shmem, locked.min(file)].into_iter().chain(kernel).fold(0, u64::saturating_add);
        Some((Memory { anon, file, shmem }, held))
    }

    pub(crate) fn memory_limit(&self) -> Option<u64> {
        // Version 1 writes no limit as a number near 2^63.
        let name = if self.version == Version::V1 { "memory.limit_in_bytes" } else { "memory.max" };
        self.number("memory", name).filter(|bytes| *bytes < 1 << 62)
    }

    /// Version 1 does not keep these.
    pub(crate) fn oom_counts(&self) -> Option<OomCounts> {
        let count = |name| value(&self.read("memory", name)?, "oom");
        Some(OomCounts { here: count("memory.events.local")?, within: count("memory.events")? })
    }

    /// How many of its processes the OOM killer has taken. Version 1 leaves out the cgroups below.
    pub(crate) fn oom_kills(&self) -> Option<u64> {
        let name = if self.version == Version::V1 { "memory.oom_control" } else { "memory.events" };
        value(&self.read("memory", name)?, "oom_kill")
    }

    /// Its threads and unreaped processes.
    pub(crate) fn tasks(&self) -> Option<u64> {
        self.number("pids", "pids.current")
    }

    /// Version 1 cannot tell: its list of threads leaves out those of other PID namespaces.
    pub(crate) fn zombies(&self) -> Option<u64> {
        let tasks = self.tasks().filter(|_| self.version == Version::V2)?;
        let (mut threads, mut pending) = (0, vec![self.clone()]);
        for _ in 0..MAX_NESTED_CGROUPS {
            let Some(cgroup) = pending.pop().filter(|_| threads < tasks) else {
                return Some(tasks.saturating_sub(threads));
            };
            threads += cgroup.read("pids", "cgroup.threads")?.lines().count() as u64;
            if threads < tasks {
                let entries = fs::read_dir(cgroup.directory("pids")).ok()?.flatten();
                let nested = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
                pending.extend(nested.take(MAX_NESTED_CGROUPS).map(|entry| cgroup.child(entry.file_name())));
            }
        }
        None
    }

    pub(super) fn directory(&self, controller: &str) -> PathBuf {
        match self.version {
            Version::V1 => self.root.join(controller).join(&self.path),
            Version::V2 => self.root.join(&self.path),
        }
    }

    fn number(&self, controller: &str, name: &str) -> Option<u64> {
        self.read(controller, name)?.trim().parse().ok()
    }

    fn read(&self, controller: &str, name: &str) -> Option<String> {
        let mut text = String::with_capacity(4096);
        let file = File::open(self.directory(controller).join(name)).ok()?;
        let size = file.take(MAX_FILE_BYTES).read_to_string(&mut text).ok()?;
        ((size as u64) < MAX_FILE_BYTES).then_some(text)
    }
}

/// The number on the line that starts with the word `key`.
fn value(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
}
