//! A cgroup, and the files that several collectors read. Any read may find that the cgroup is gone.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use podvitals_model::observation::Memory;

/// More than any file of counters, and a list of some 30,000 threads.
const MAX_FILE_BYTES: usize = 256 << 10;
/// The kernel gives a cgroup's file about a page at a time, so a read of under half of one was the last.
const PAGE: usize = 4096;

/// Which interface the node's controllers are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Version {
    V1,
    V2,
}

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

/// `memory.stat`, in bytes.
pub(crate) struct MemoryStat {
    pub(crate) charged: Memory,
    /// How much of all that it is charged for could not be reclaimed.
    pub(crate) held: u64,
    /// File pages that were read again after they had been reclaimed. Version 1 has this only in newer kernels.
    pub(crate) refaulted: u64,
}

impl Cpu {
    /// The greater of each counter.
    pub(crate) fn max(self, other: Self) -> Self {
        self.combine(other, u64::max)
    }

    /// How far each counter has risen.
    pub(crate) fn since(self, earlier: Self) -> Self {
        self.combine(earlier, u64::saturating_sub)
    }

    fn combine(self, other: Self, by: fn(u64, u64) -> u64) -> Self {
        Self {
            used: by(self.used, other.used),
            periods: by(self.periods, other.periods),
            throttled_periods: by(self.throttled_periods, other.throttled_periods),
            throttled: by(self.throttled, other.throttled),
        }
    }
}

impl Cgroup {
    pub(super) fn new(root: Arc<Path>, version: Version, path: impl AsRef<Path>) -> Self {
        Self { root, version, path: path.as_ref().into() }
    }

    pub(crate) fn version(&self) -> Version {
        self.version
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

    pub(crate) fn cpu(&self) -> Option<Cpu> {
        let stat = self.read("cpu", "cpu.stat")?;
        let count = counters(&stat);
        let (used, throttled) = match self.version {
            Version::V1 => (self.number("cpuacct", "cpuacct.usage").unwrap_or(0), count("throttled_time")),
            Version::V2 => (count("usage_usec").saturating_mul(1000), count("throttled_usec").saturating_mul(1000)),
        };
        Some(Cpu { used, periods: count("nr_periods"), throttled_periods: count("nr_throttled"), throttled })
    }

    pub(crate) fn memory(&self) -> Option<MemoryStat> {
        let stat = self.read("memory", "memory.stat")?;
        let bytes = &counters(&stat);
        let [anon, cache, shmem, locked] = match self.version {
            Version::V1 => ["total_rss", "total_cache", "total_shmem", "total_unevictable"].map(bytes),
            Version::V2 => ["anon", "file", "shmem", "unevictable"].map(bytes),
        };
        let file = cache.saturating_sub(shmem);
        let kernel = ["kernel_stack", "pagetables", "slab_unreclaimable", "sock"].map(bytes);
        let held = [anon, shmem, locked.min(file)].into_iter().chain(kernel).fold(0, u64::saturating_add);
        let refaulted = bytes("workingset_refault_file").saturating_mul(crate::system::page_size());
        Some(MemoryStat { charged: Memory { anon, file, shmem }, held, refaulted })
    }

    /// Its threads and unreaped processes.
    pub(crate) fn tasks(&self) -> Option<u64> {
        self.number("pids", "pids.current")
    }

    pub(crate) fn directory(&self, controller: &str) -> PathBuf {
        match self.version {
            Version::V1 => self.root.join(controller).join(&self.path),
            Version::V2 => self.root.join(&self.path),
        }
    }

    pub(crate) fn number(&self, controller: &str, name: &str) -> Option<u64> {
        self.read(controller, name)?.trim().parse().ok()
    }

    pub(crate) fn read(&self, controller: &str, name: &str) -> Option<String> {
        let mut file = File::open(self.directory(controller).join(name)).ok()?;
        let (mut bytes, mut page) = (Vec::new(), [0; PAGE]);
        while bytes.len() < MAX_FILE_BYTES {
            let length = file.read(&mut page).ok()?;
            bytes.extend_from_slice(&page[..length]);
            if length < PAGE / 2 {
                return String::from_utf8(bytes).ok();
            }
        }
        None
    }
}

/// Looks up many numbers with one pass over the text. One that is missing is 0.
fn counters(text: &str) -> impl Fn(&str) -> u64 {
    let mut words = text.split_ascii_whitespace();
    let pairs: Vec<_> = std::iter::from_fn(|| words.next().zip(words.next())).collect();
    move |key| pairs.iter().find(|(name, _)| *name == key).and_then(|(_, number)| number.parse().ok()).unwrap_or(0)
}

/// The number on the line that starts with the word `key`.
pub(crate) fn value(text: &str, key: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok())
}
