//! Sums and peaks of what a container uses, from samples of its cgroup.

use podvitals_abi::Quota;
use podvitals_model::observation::Totals;

use crate::cgroup::{Cgroup, Cpu};
use crate::clock::{MILLISECOND, span};

/// Over less than a few quota periods, even a container that is held to its limit can seem far above it.
const LEAST_PEAK_WINDOW: u64 = 450 * MILLISECOND;
/// Every process is a zombie for a moment, so only those count that two samples this far apart have seen.
const LEAST_ZOMBIE_TIME: u64 = 200 * MILLISECOND;

#[derive(Default)]
pub(super) struct Usage {
    /// The counters when the sums began.
    baseline: Cpu,
    /// Their latest values, which outlive the cgroup.
    cpu: Cpu,
    /// When the window for the next peak began, and the CPU time used by then.
    window: (u64, u64),
    cpu_peak: u32,
    memory: u64,
    memory_peak: u64,
    shmem_peak: u64,
    zombies: [u64; 2],
    /// When the later of those two counts was first taken.
    zombies_at: u64,
    /// The CPU time used when memory and zombies were last read.
    read_at: u64,
}

impl Usage {
    pub(super) fn new(now: u64, baseline: Cpu) -> Self {
        Self { baseline, cpu: baseline, window: (now, baseline.used), ..Self::default() }
    }

    /// The counter of throttled time.
    pub(super) fn throttled(&self) -> u64 {
        self.cpu.throttled
    }

    pub(super) fn has_quota(&self) -> bool {
        self.cpu.periods > 0
    }

    pub(super) fn read_cpu(&mut self, cgroup: &Cgroup) {
        if let Some(cpu) = cgroup.cpu() {
            self.raise(cpu);
        }
    }

    /// Takes the probe's reading, for when the files are gone.
    pub(super) fn take_quota(&mut self, quota: Quota) {
        let (periods, throttled_periods) = (quota.periods.into(), quota.throttled_periods.into());
        self.raise(Cpu { used: 0, periods, throttled_periods, throttled: quota.throttled });
    }

    /// Reads the rest, just after the CPU.
    pub(super) fn sample(&mut self, now: u64, cgroup: &Cgroup) {
        let elapsed = now.saturating_sub(self.window.0);
        if elapsed >= LEAST_PEAK_WINDOW {
            let millicores = (self.cpu.used - self.window.1).saturating_mul(1000) / elapsed;
            self.cpu_peak = self.cpu_peak.max(millicores.try_into().unwrap_or(u32::MAX));
            self.window = (now, self.cpu.used);
        }
        // What has not run has neither grown nor forked. Half of a node's containers are sandboxes, which never do.
        let has_rested = self.cpu.used != 0 && self.cpu.used == self.read_at;
        // A guest's zombie is reaped from outside.
        if (!has_rested || self.zombies[1] > 0)
            && let Some((memory, held)) = cgroup.memory()
        {
            (self.memory, self.read_at) = (held, self.cpu.used);
            self.raise_peaks(held, memory.shmem);
            self.note_zombies(now, cgroup.zombies().unwrap_or(0));
        }
    }

    fn note_zombies(&mut self, now: u64, count: u64) {
        if now.saturating_sub(self.zombies_at) >= LEAST_ZOMBIE_TIME {
            (self.zombies, self.zombies_at) = ([self.zombies[1], count], now);
        } else {
            self.zombies[1] = self.zombies[1].min(count);
        }
    }

    pub(super) fn raise_peaks(&mut self, memory: u64, shmem: u64) {
        (self.memory_peak, self.shmem_peak) = (self.memory_peak.max(memory), self.shmem_peak.max(shmem));
    }

    pub(super) fn totals(&self) -> Totals {
        Totals {
            cpu: span(self.cpu.used - self.baseline.used),
            cpu_peak: self.cpu_peak,
            periods: self.cpu.periods - self.baseline.periods,
            throttled_periods: self.cpu.throttled_periods - self.baseline.throttled_periods,
            throttled: span(self.cpu.throttled - self.baseline.throttled),
            memory: self.memory,
            memory_peak: self.memory_peak,
            shmem_peak: self.shmem_peak,
            zombies: self.zombies[0].min(self.zombies[1]).try_into().unwrap_or(u32::MAX),
            ..Totals::default()
        }
    }

    /// Counters never fall, so the differences above cannot underflow.
    fn raise(&mut self, cpu: Cpu) {
        self.cpu = Cpu {
            used: self.cpu.used.max(cpu.used),
            periods: self.cpu.periods.max(cpu.periods),
            throttled_periods: self.cpu.throttled_periods.max(cpu.throttled_periods),
            throttled: self.cpu.throttled.max(cpu.throttled),
        };
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::cgroup::{Tree, mount_with_a_container};
    use crate::clock::SECOND;

    #[test]
    fn a_container_at_rest_is_read_again_only_for_its_zombies() {
        let (mount, directory) = mount_with_a_container();
        fs::write(directory.join("cgroup.threads"), "7\n").unwrap();
        let (cgroup, mut usage) = (Tree::open(mount.path()).unwrap().scan().remove(0).cgroup, Usage::default());
        let mut now = 0;
        let mut sample = |used: u64, memory: u64, tasks: u64| {
            fs::write(directory.join("cpu.stat"), format!("usage_usec {used}\n")).unwrap();
            fs::write(directory.join("memory.stat"), format!("anon {memory}\n")).unwrap();
            fs::write(directory.join("pids.current"), tasks.to_string()).unwrap();
            usage.read_cpu(&cgroup);
            now += SECOND;
            usage.sample(now, &cgroup);
            (usage.totals().memory, usage.totals().zombies)
        };
        assert_eq!([sample(0, 10, 1), sample(0, 20, 1)], [(10, 0), (20, 0)], "with no account of CPU time");
        assert_eq!([sample(1, 30, 1), sample(1, 99, 1), sample(2, 40, 1)], [(30, 0), (30, 0), (40, 0)]);
        assert_eq!([sample(3, 40, 4), sample(3, 40, 4), sample(3, 40, 1)], [(40, 0), (40, 3), (40, 0)]);
    }

    #[test]
    fn the_dead_of_a_moment_are_no_zombies() {
        let mut usage = Usage::default();
        let counts = [(1000, 3), (2000, 3), (3000, 40), (3005, 40), (4000, 40)].map(|(millis, count)| {
            usage.note_zombies(millis * MILLISECOND, count);
            usage.totals().zombies
        });
        assert_eq!(counts, [0, 3, 3, 3, 40]);
    }
}
