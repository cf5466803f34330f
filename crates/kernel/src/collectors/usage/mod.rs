//! Sums and peaks of what a container uses, from samples of its cgroup.

mod curve;
mod files;
mod pressure;

use curve::Curve;
use podvitals_model::Time;
use podvitals_model::observation::Totals;
use pressure::Stalls;

use super::collect::{Collect, Tick};
use crate::cgroup::MemoryStat;
use crate::clock::{Clock, MILLISECOND, span};
use crate::container::Container;
use crate::context::Context;

/// Over less than a few quota periods, even a container that is held to its limit can seem far above it.
const LEAST_PEAK_WINDOW: u64 = 450 * MILLISECOND;
/// Every process is a zombie for a moment, so only those count that two samples this far apart have seen.
const LEAST_ZOMBIE_TIME: u64 = 200 * MILLISECOND;

#[derive(Default)]
pub(super) struct Usage {
    /// The CPU time used when the sums began, and by the latest sample.
    baseline: u64,
    used: u64,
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
    stalls: Stalls,
    curve: Curve,
    /// The bytes refaulted when the sums began, and by the latest sample.
    refaulted: (u64, u64),
}

impl Usage {
    pub(super) fn new(container: &Container) -> Self {
        let (used, stalls) = (container.cpu.used, Stalls::new(container));
        let refaulted = (!container.is_new).then(|| container.cgroup.memory()).flatten().map_or(0, |it| it.refaulted);
        let refaulted = (refaulted, refaulted);
        Self { baseline: used, used, window: (container.since, used), stalls, refaulted, ..Self::default() }
    }

    fn read(&mut self, now: u64, container: &Container) {
        let cgroup = &container.cgroup;
        self.used = container.cpu.used;
        let elapsed = now.saturating_sub(self.window.0);
        if elapsed >= LEAST_PEAK_WINDOW {
            let millicores = (self.used - self.window.1).saturating_mul(1000) / elapsed;
            self.cpu_peak = self.cpu_peak.max(millicores.try_into().unwrap_or(u32::MAX));
            self.window = (now, self.used);
        }
        // What has not run has neither grown nor forked. Half of a node's containers are sandboxes, which never do.
        let has_rested = self.used != 0 && self.used == self.read_at;
        // An exec session's zombie is reaped from outside.
        if (!has_rested || self.zombies[1] > 0)
            && let Some(MemoryStat { charged, held, refaulted }) = cgroup.memory()
        {
            (self.memory, self.read_at, self.refaulted.1) = (held, self.used, refaulted);
            self.raise_peaks(held, charged.shmem);
            self.note_zombies(now, cgroup.zombies().unwrap_or(0));
        }
        self.curve.push(now, self.memory);
    }

    /// Its memory up to a kill. The other kills of a group get none.
    pub(super) fn take_curve(&mut self, kill: u64, clock: &Clock) -> Vec<(Time, u64)> {
        self.curve.take_until(kill).map(|(time, bytes)| (clock.wall(time), bytes)).collect()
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

    fn zombies(&self) -> u32 {
        self.zombies[0].min(self.zombies[1]).try_into().unwrap_or(u32::MAX)
    }
}

impl Collect for Usage {
    fn tick(&mut self, tick: Tick, container: &mut Container, _: &mut Context) {
        if tick.are_totals_due {
            self.stalls.read_if_due(tick.now, container);
        }
    }

    /// The files tell of the present, however old the record is that asks for them.
    fn sample(&mut self, _: u64, container: &Container, context: &mut Context) {
        self.read(context.clock.now(), container);
    }

    fn flush(&mut self, now: u64, container: &Container, _: &mut Context) {
        self.stalls.read(now, container);
    }

    fn add_to(&self, totals: &mut Totals) {
        (totals.cpu, totals.cpu_peak) = (span(self.used - self.baseline), self.cpu_peak);
        (totals.memory, totals.memory_peak, totals.shmem_peak) = (self.memory, self.memory_peak, self.shmem_peak);
        totals.refaulted = self.refaulted.1.saturating_sub(self.refaulted.0);
        (totals.zombies, totals.pressure) = (self.zombies(), self.stalls.pressure());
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
        let mut container = Container::new(Tree::open(mount.path()).unwrap().scan().remove(0), 0, true);
        let mut usage = Usage::default();
        let mut now = 0;
        let mut sample = |used: u64, memory: u64, tasks: u64| {
            fs::write(directory.join("cpu.stat"), format!("usage_usec {used}\n")).unwrap();
            fs::write(directory.join("memory.stat"), format!("anon {memory}\n")).unwrap();
            fs::write(directory.join("pids.current"), tasks.to_string()).unwrap();
            container.read_cpu();
            now += SECOND;
            usage.read(now, &container);
            (usage.memory, usage.zombies())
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
            usage.zombies()
        });
        assert_eq!(counts, [0, 3, 3, 3, 40]);
    }
}
