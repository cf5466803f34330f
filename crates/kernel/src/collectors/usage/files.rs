//! The cgroup files on zombies and stalls.

use std::fs;

use crate::cgroup::{Cgroup, Version};

const MAX_NESTED_CGROUPS: usize = 32;

impl Cgroup {
    /// Version 1 cannot tell: its list of threads leaves out those of other PID namespaces.
    pub(super) fn zombies(&self) -> Option<u64> {
        let tasks = self.tasks().filter(|_| self.version() == Version::V2)?;
        // A zombie's parent is a task too.
        if tasks <= 1 {
            return Some(0);
        }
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

    /// The nanoseconds in which some of its threads waited for a CPU, for memory and for a disk. It takes version 2,
    /// and a kernel that has PSI turned on.
    pub(in crate::collectors) fn stalls(&self) -> Option<[u64; 3]> {
        let some = |resource| {
            let text = self.read(resource, &format!("{resource}.pressure"))?;
            let (_, micros) = text.lines().find(|line| line.starts_with("some "))?.rsplit_once("total=")?;
            Some(micros.parse::<u64>().ok()?.saturating_mul(1000))
        };
        Some([some("cpu")?, some("memory")?, some("io")?])
    }
}
