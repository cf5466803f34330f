//! The programs that are compared, and what the kernel says that they cost.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use podvitals_kernel::{ProbeMode, Source};
use podvitals_store::{Limits, Store};

use crate::agent::config;
use crate::node::{self, SELF};
use crate::runtime::Cgroup;

#[derive(Clone, Copy)]
pub(super) enum Observer {
    Nobody,
    Podvitals,
    LibbpfTools,
    Bpftrace,
    /// It writes every observation to a store, where the agent would hold back those of the recorder.
    PodvitalsWithStore,
    /// Those of libbpf-tools that see what the recorder does.
    FailureTools,
    /// The released agent, with a store, a watch and a hub.
    Agent,
    /// Those of libbpf-tools that see processes, and those that see what the recorder does.
    AllLibbpfTools,
}

const AGENT: &str = "env KUBECONFIG=/tmp/kubeconfig podvitals agent --node-name=node1 --probe=required \
    --cgroup-root=/sys/fs/cgroup --container-logs=/var/log/containers --state-dir=/tmp/agent \
    --hub-url=https://127.0.0.1:9443 --hub-ca=/tmp/tls.crt --hub-token-file=/tmp/token";

/// An observer's processes, and whether it is podvitals.
pub(super) struct Running(Vec<Child>, bool);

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
            Self::Podvitals | Self::PodvitalsWithStore | Self::Agent => "podvitals",
            Self::AllLibbpfTools => "libbpf-tools, with those for failed calls",
            Self::LibbpfTools | Self::FailureTools => "libbpf-tools",
            Self::Bpftrace => "bpftrace",
        }
    }

    pub(super) fn start(self) -> Running {
        let agent: Vec<_> = AGENT.split(' ').collect();
        let commands: &[&[&str]] = match self {
            Self::Agent => &[&agent],
            Self::AllLibbpfTools => &[
                &["execsnoop-libbpf"],
                &["exitsnoop-libbpf"],
                &["sigsnoop-libbpf"],
                &["oomkill-libbpf"],
                &["opensnoop-libbpf", "--failed"],
                &["tcpconnect-libbpf"],
                &["bindsnoop-libbpf"],
                &["capable-libbpf"],
            ],
            Self::Nobody => &[],
            Self::Podvitals => &[&[SELF, "observe"]],
            Self::LibbpfTools => {
                &[&["execsnoop-libbpf"], &["exitsnoop-libbpf"], &["sigsnoop-libbpf"], &["oomkill-libbpf"]]
            }
            Self::PodvitalsWithStore => &[&[SELF, "observe", "/tmp/store"]],
            Self::FailureTools => {
                &[&["opensnoop-libbpf"], &["tcpconnect-libbpf"], &["bindsnoop-libbpf"], &["capable-libbpf"]]
            }
            Self::Bpftrace => &[&["bpftrace", "-e", include_str!("peer.bt")]],
        };
        let start = |words: &&[&str]| {
            // Without a zone, opensnoop looks for /etc/localtime at each event, and then reports that open.
            let zone = matches!(self, Self::FailureTools | Self::AllLibbpfTools).then_some(("TZ", "UTC0"));
            let child = Command::new(words[0]).args(&words[1..]).envs(zone).stdout(Stdio::null()).spawn().unwrap();
            let waits_in = File::open(format!("/proc/{}/wchan", child.id())).unwrap();
            node::poll(|| first_bytes(&waits_in).contains("poll").then_some(())).expect("the observer starts");
            child
        };
        Running(commands.iter().map(start).collect(), matches!(self, Self::Podvitals | Self::PodvitalsWithStore))
    }
}

impl Running {
    pub(super) fn is_nobody(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn move_to(&self, cgroup: &Cgroup) {
        self.0.iter().for_each(|child| fs::write(cgroup.file("", "cgroup.procs"), child.id().to_string()).unwrap());
    }

    /// One that died on the way would seem cheap.
    pub(super) fn expect_alive(mut self) {
        assert!(self.0.iter_mut().all(|child| child.try_wait().unwrap().is_none()), "an observer has died");
    }

    pub(super) fn is_armed(&self) -> bool {
        self.1 && self.0.iter().any(|child| node::is_armed(child.id()))
    }

    /// Waits until podvitals no longer watches every call, as it does for a new container.
    pub(super) fn wait_for_rest(&self) {
        self.settle();
        while self.is_armed() {
            thread::sleep(Duration::from_secs(5));
        }
    }

    /// Lets it deal with all that has happened.
    pub(super) fn settle(&self) {
        let threads = self.0.iter().flat_map(|child| fs::read_dir(format!("/proc/{}/task", child.id())).unwrap());
        let stats: Vec<_> = threads.map(|thread| File::open(thread.unwrap().path().join("stat")).unwrap()).collect();
        while stats.iter().any(|stat| first_bytes(stat).contains(") R ")) {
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

/// Reads a file of /proc anew without opening it, which would wake opensnoop.
fn first_bytes(file: &File) -> String {
    let mut bytes = [0; 64];
    let length = file.read_at(&mut bytes, 0).unwrap();
    String::from_utf8_lossy(&bytes[..length]).into_owned()
}

/// Runs the kernel source as the agent does, and unless it has a store throws its observations away as the peers'
/// output is.
pub(crate) fn observe(store: Option<&str>) {
    let store = store.map(|directory| Store::open(directory.as_ref(), Limits::AGENT).unwrap());
    let source = Source::start(config(ProbeMode::Required)).unwrap();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let (sender, mut receiver) = tokio::sync::mpsc::channel(256);
        tokio::spawn(async move {
            let mut batch = Vec::new();
            while receiver.recv_many(&mut batch, 256).await > 0 {
                store.iter().for_each(|store| store.append(&batch).unwrap());
                batch.clear();
            }
        });
        source.run(sender).await.unwrap();
    });
}
