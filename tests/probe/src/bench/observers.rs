//! The programs that are compared, and what the kernel says that they cost.

use std::fs;
use std::process::{Child, Command, Stdio};
use std::thread;

use podvitals_kernel::{ProbeMode, Source};

use crate::agent::config;
use crate::node::{self, SELF};

#[derive(Clone, Copy)]
pub(super) enum Observer {
    Nobody,
    Podvitals,
    LibbpfTools,
    Bpftrace,
}

/// An observer's processes.
pub(super) struct Running(Vec<Child>);

/// In KiB.
pub(super) struct Footprint {
    pub(super) maps: u64,
    pub(super) anonymous: u64,
    pub(super) peak: u64,
}

impl Observer {
    pub(super) const ALL: [Self; 4] = [Self::Nobody, Self::Podvitals, Self::LibbpfTools, Self::Bpftrace];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Nobody => "no agent",
            Self::Podvitals => "podvitals",
            Self::LibbpfTools => "libbpf-tools",
            Self::Bpftrace => "bpftrace",
        }
    }

    pub(super) fn start(self) -> Running {
        let commands: &[&[&str]] = match self {
            Self::Nobody => &[],
            Self::Podvitals => &[&[SELF, "observe"]],
            Self::LibbpfTools => {
                &[&["execsnoop-libbpf"], &["exitsnoop-libbpf"], &["sigsnoop-libbpf"], &["oomkill-libbpf"]]
            }
            Self::Bpftrace => &[&["bpftrace", "-e", include_str!("peer.bt")]],
        };
        let start = |words: &&[&str]| {
            let child = Command::new(words[0]).args(&words[1..]).stdout(Stdio::null()).spawn().unwrap();
            let waits_in = || fs::read_to_string(format!("/proc/{}/wchan", child.id())).unwrap();
            node::poll(|| waits_in().contains("poll").then_some(())).expect("the observer starts");
            child
        };
        Running(commands.iter().map(start).collect())
    }
}

impl Running {
    pub(super) fn is_nobody(&self) -> bool {
        self.0.is_empty()
    }

    /// Lets it deal with all that has happened.
    pub(super) fn settle(&self) {
        let is_running = |child: &Child| {
            let mut threads = fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
            threads.any(|thread| fs::read_to_string(thread.path().join("stat")).unwrap().contains(") R "))
        };
        while self.0.iter().any(is_running) {
            thread::yield_now();
        }
    }

    pub(super) fn probe_time(&self) -> u64 {
        self.sum(|pid| node::bpf_total(pid, "prog_id:", "run_time_ns:"))
    }

    pub(super) fn cpu_time(&self) -> u64 {
        self.sum(|pid| {
            let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
            let times = threads.map(|thread| fs::read_to_string(thread.path().join("schedstat")).unwrap());
            times.map(|times| times.split(' ').next().unwrap().parse::<u64>().unwrap()).sum()
        })
    }

    pub(super) fn footprint(&self) -> Footprint {
        let status = |key| self.sum(|pid| node::counter(format!("/proc/{pid}/status"), key));
        let maps = self.sum(|pid| node::bpf_total(pid, "map_id:", "memlock:")) >> 10;
        Footprint { maps, anonymous: status("RssAnon:"), peak: status("VmHWM:") }
    }

    fn sum(&self, of: impl Fn(u32) -> u64) -> u64 {
        self.0.iter().map(Child::id).map(of).sum()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        for child in &mut self.0 {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}

/// Runs the kernel source as the agent does, and throws its observations away as the peers' output is.
pub(crate) fn observe() {
    let source = Source::start(config(ProbeMode::Required)).unwrap();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(256);
        tokio::spawn(async move { while receiver.recv().await.is_some() {} });
        source.run(sender).await.unwrap();
    });
}
