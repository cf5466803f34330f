//! How long a container has stalled. That takes three files, so one that does not stall is read seldom.

use podvitals_model::observation::Pressure;

use crate::clock::{SECOND, span};
use crate::container::Container;

/// A little under three intervals of totals, so that a late tick does not make it four.
const CALM_INTERVAL: u64 = 29 * SECOND;
/// A container is stalling if it waited for more than one part in this many of the time.
const STALLING: u64 = 100;

#[derive(Default)]
pub(super) struct Stalls {
    baseline: [u64; 3],
    latest: Option<[u64; 3]>,
    /// When they were last read, and the CPU time used by then.
    read: (u64, u64),
    is_stalling: bool,
}

impl Stalls {
    pub(super) fn new(container: &Container) -> Self {
        let latest = if container.is_new { None } else { container.cgroup.stalls() };
        let read = (container.since, container.cpu.used);
        Self { baseline: latest.unwrap_or_default(), latest, read, is_stalling: false }
    }

    /// A thread must run to begin a wait, but need not run to go on with one.
    pub(super) fn read_if_due(&mut self, now: u64, container: &Container) {
        // A short run's files may be gone by the time that its end is read.
        let is_young = container.is_new && now < container.since + CALM_INTERVAL;
        let is_due = is_young || now >= self.read.0 + CALM_INTERVAL;
        if self.is_stalling || is_due && container.cpu.used != self.read.1 {
            self.read(now, container);
        }
    }

    pub(super) fn read(&mut self, now: u64, container: &Container) {
        let elapsed = now.saturating_sub(self.read.0);
        (self.read, self.is_stalling) = ((now, container.cpu.used), false);
        if let Some(stalls) = container.cgroup.stalls() {
            let before = self.latest.replace(stalls).unwrap_or_default();
            self.is_stalling = stalls.iter().zip(before).any(|(to, from)| to.saturating_sub(from) > elapsed / STALLING);
        }
    }

    pub(super) fn pressure(&self) -> Option<Pressure> {
        let latest = self.latest?;
        let [cpu, memory, io] = [0, 1, 2].map(|index| span(latest[index].saturating_sub(self.baseline[index])));
        Some(Pressure { cpu, memory, io })
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use podvitals_model::Span;

    use super::*;
    use crate::cgroup::{Tree, mount_with_a_container};

    #[test]
    fn a_short_run_keeps_its_stalls_when_its_files_are_gone() {
        let (mount, directory) = mount_with_a_container();
        let mut container = Container::new(Tree::open(mount.path()).unwrap().scan().remove(0), 0, true);
        let mut stalls = Stalls::new(&container);
        for (second, total) in [(1, 0), (2, 500_000)] {
            for resource in ["cpu", "memory", "io"] {
                fs::write(directory.join(format!("{resource}.pressure")), format!("some total={total}\n")).unwrap();
            }
            container.cpu.used = second;
            stalls.read_if_due(second * SECOND, &container);
        }
        fs::remove_dir_all(directory).unwrap();
        stalls.read(3 * SECOND, &container);
        assert_eq!(stalls.pressure().unwrap().cpu, Span::millis(500));
    }

    #[test]
    fn stalls_count_from_the_adoption_and_are_read_often_only_while_they_grow() {
        let (mount, directory) = mount_with_a_container();
        let write = |seconds: u64| {
            for (resource, total) in [("cpu", 7), ("memory", 8), ("io", seconds * 1_000_000)] {
                let text = format!("some avg10=0.00 avg60=0.00 avg300=0.00 total={total}\nfull avg10=0.00 total=1\n");
                fs::write(directory.join(format!("{resource}.pressure")), text).unwrap();
            }
        };
        write(100);
        let mut container = Container::new(Tree::open(mount.path()).unwrap().scan().remove(0), 0, false);
        let mut stalls = Stalls::new(&container);
        let mut at = |second: u64, used: u64, stalled: u64| {
            write(100 + stalled);
            container.cpu.used = used;
            stalls.read_if_due(second * SECOND, &container);
            let pressure = stalls.pressure().unwrap();
            assert_eq!((pressure.cpu, pressure.memory), (Span::ZERO, Span::ZERO));
            pressure.io.as_secs() as u64
        };
        assert_eq!([at(10, 1, 2), at(30, 1, 4), at(40, 1, 9), at(50, 1, 9)], [0, 4, 9, 9]);
        assert_eq!([at(900, 1, 99), at(910, 2, 10)], [9, 10], "at rest it is not read");
    }
}
