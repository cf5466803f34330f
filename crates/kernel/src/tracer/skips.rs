//! Runs of a hook that the kernel skipped. From Linux 7.0 one that is preempted blocks its CPU's next run.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::fs::FileExt;

pub(super) struct Skips {
    /// The kernel's description of the program. It stays open, since it is read at every tick.
    description: File,
    taken: u64,
}

impl Skips {
    pub(super) fn of(program: impl AsFd) -> Option<Self> {
        let description = File::open(format!("/proc/self/fdinfo/{}", program.as_fd().as_raw_fd())).ok()?;
        Some(Self { description, taken: 0 })
    }

    /// How many there have been since the last call.
    pub(super) fn take(&mut self) -> u64 {
        let new = self.count().unwrap_or(0).saturating_sub(self.taken);
        self.taken += new;
        new
    }

    /// Linux 5.10 skips none, and has no count.
    fn count(&self) -> Option<u64> {
        let mut buffer = [0; 1024];
        let length = self.description.read_at(&mut buffer, 0).ok()?;
        let (_, rest) = str::from_utf8(&buffer[..length]).ok()?.split_once("recursion_misses:")?;
        rest.split_whitespace().next()?.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_skip_is_taken_once() {
        let mut skips = Skips { description: tempfile::tempfile().unwrap(), taken: 0 };
        let texts = ["run_cnt:\t9\n", "run_cnt:\t9\nrecursion_misses:\t2\n", "run_cnt:\t9\nrecursion_misses:\t5\n", ""];
        let taken = texts.map(|text| {
            skips.description.write_all_at(text.as_bytes(), 0).unwrap();
            skips.take()
        });
        assert_eq!(taken, [0, 2, 3, 0]);
    }
}
