//! What a node has before any pod.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

pub(crate) const CGROUPS: &str = "/sys/fs/cgroup";
pub(crate) const LOGS: &str = "/var/log/containers";
const TIME_LIMIT: Duration = Duration::from_secs(90);

pub(crate) fn is_v1() -> bool {
    env::var("CGROUP").is_ok_and(|version| version == "v1")
}

/// From Linux 7.0.
pub(crate) fn hooks_can_be_preempted() -> bool {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    release.split('.').next().unwrap().parse::<u32>().unwrap() >= 7
}

pub(crate) fn prepare() {
    assert!(Command::new("/bin/busybox").args(["--install", "-s", "/bin"]).status().unwrap().success());
    shell(include_str!("prepare.sh"));
}

/// Runs a script on the node, and returns what it printed.
pub(crate) fn shell(script: &str) -> String {
    let output = Command::new("/bin/sh")
        .args(["-ec", script])
        .env("PATH", "/bin")
        .stdin(std::process::Stdio::inherit())
        .output()
        .unwrap();
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The number after `key` in a file of counters.
pub(crate) fn counter(path: impl AsRef<std::path::Path>, key: &str) -> u64 {
    let text = fs::read_to_string(path).unwrap();
    text.split_whitespace().skip_while(|word| *word != key).nth(1).unwrap().parse().unwrap()
}

/// The nanoseconds for which the first CPU has run any task.
pub(crate) fn cpu_time() -> u64 {
    let text = fs::read_to_string("/proc/schedstat").unwrap();
    text.split_whitespace().skip_while(|word| *word != "cpu0").nth(7).unwrap().parse().unwrap()
}

/// The sum of a counter over a process's eBPF maps or programs, which the key `id` tells apart.
pub(crate) fn bpf_total(pid: u32, id: &str, key: &str) -> u64 {
    let descriptors = fs::read_dir(format!("/proc/{pid}/fdinfo")).unwrap().flatten().map(|entry| entry.path());
    let has_both = |path: &_| fs::read_to_string(path).is_ok_and(|facts| facts.contains(id) && facts.contains(key));
    let each: BTreeMap<_, _> =
        descriptors.filter(has_both).map(|path| (counter(&path, id), counter(&path, key))).collect();
    each.values().sum()
}

/// Whether a process has a program attached to the end of every system call.
pub(crate) fn is_armed(pid: u32) -> bool {
    let mut descriptors = fs::read_dir(format!("/proc/{pid}/fdinfo")).unwrap().flatten();
    descriptors.any(|entry| fs::read_to_string(entry.path()).is_ok_and(|facts| facts.contains("tp_name:\tsys_exit")))
}

/// The ID of this process's thread of that name, if it is waiting for events.
pub(crate) fn idle_thread(name: &str) -> Option<u32> {
    fs::read_dir("/proc/self/task").unwrap().flatten().find_map(|thread| {
        let read = |file| fs::read_to_string(thread.path().join(file)).unwrap_or_default();
        let is_it = read("comm").trim() == name && read("stat").contains(") S ");
        is_it.then(|| thread.file_name().to_str()?.parse().ok())?
    })
}

/// Asks until there is an answer, or gives up.
pub(crate) fn poll<T>(mut ask: impl FnMut() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    loop {
        match ask() {
            None if began.elapsed() < TIME_LIMIT => thread::sleep(Duration::from_millis(20)),
            answer => return answer,
        }
    }
}

/// This program, in the guest.
pub(crate) const SELF: &str = "/init";
