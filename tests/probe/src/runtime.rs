//! Pods and containers, made the way kubelet and runc make them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use podvitals_model::{ContainerId, PodUid};

use crate::node::{self, CGROUPS, LOGS, is_v1};
use crate::system;

/// A cgroup, in every hierarchy.
#[derive(Clone)]
pub(crate) struct Cgroup(PathBuf);

impl Cgroup {
    pub(crate) fn root() -> Self {
        Self(PathBuf::new())
    }

    pub(crate) fn child(&self, name: &str) -> Self {
        if !is_v1() {
            fs::write(self.file("", "cgroup.subtree_control"), "+cpu +memory +pids").unwrap();
        }
        let child = Self(self.0.join(name));
        child.directories().for_each(|directory| fs::create_dir_all(directory).unwrap());
        child
    }

    pub(crate) fn file(&self, controller: &str, name: &str) -> PathBuf {
        Path::new(CGROUPS).join(if is_v1() { controller } else { "" }).join(&self.0).join(name)
    }

    /// As a runtime's configuration names it.
    pub(crate) fn path(&self) -> PathBuf {
        Path::new("/").join(&self.0)
    }

    /// The nanoseconds that it has run for. It takes version 2.
    pub(crate) fn cpu_time(&self) -> u64 {
        node::counter(self.file("cpu", "cpu.stat"), "usage_usec") * 1000
    }

    pub(crate) fn limit_memory(&self, mib: u64) {
        let name = if is_v1() { "memory.limit_in_bytes" } else { "memory.max" };
        fs::write(self.file("memory", name), (mib << 20).to_string()).unwrap();
    }

    pub(crate) fn limit_cpu(&self, millicores: u64) {
        fs::write(
            self.file("cpu", if is_v1() { "cpu.cfs_quota_us" } else { "cpu.max" }),
            (millicores * 100).to_string(),
        )
        .unwrap();
    }

    /// Its throttled nanoseconds.
    pub(crate) fn throttled(&self) -> u64 {
        let stat = self.file("cpu", "cpu.stat");
        if is_v1() { node::counter(stat, "throttled_time") } else { node::counter(stat, "throttled_usec") * 1000 }
    }

    pub(crate) fn processes(&self) -> Vec<u32> {
        let list = fs::read_to_string(self.file("memory", "cgroup.procs")).unwrap();
        list.lines().map(|pid| pid.parse().unwrap()).collect()
    }

    pub(crate) fn remove(&self) {
        for directory in self.directories() {
            node::poll(|| fs::remove_dir(&directory).ok()).expect("the cgroup empties");
        }
    }

    fn directories(&self) -> impl Iterator<Item = PathBuf> {
        let controllers = if is_v1() { &["memory", "cpu", "pids"][..] } else { &[""] };
        controllers.iter().map(|controller| self.file(controller, ""))
    }
}

/// Which PID namespace a process is put in.
#[derive(Clone, Copy)]
pub(crate) enum Pids {
    Own,
    Of(u32),
    Host,
}

pub(crate) struct Pod {
    pub(crate) uid: PodUid,
    pub(crate) cgroup: Cgroup,
}

pub(crate) struct Container {
    pub(crate) pod: PodUid,
    pub(crate) id: ContainerId,
    pub(crate) cgroup: Cgroup,
    /// Where its processes go.
    pub(crate) inner: Cgroup,
}

fn fresh_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

impl Pod {
    pub(crate) fn new() -> Self {
        Self::under(&Cgroup::root().child("kubepods.slice").child("kubepods-burstable.slice"))
    }

    pub(crate) fn under(parent: &Cgroup) -> Self {
        let uid = format!("00000000-0000-4000-8000-{:012x}", fresh_id());
        let cgroup = parent.child(&format!("kubepods-burstable-pod{}.slice", uid.replace('-', "_")));
        Self { uid: PodUid::new(&uid), cgroup }
    }

    pub(crate) fn container(&self) -> Container {
        let id = ContainerId::from(fresh_id());
        let cgroup = self.cgroup.child(&format!("cri-containerd-{id:0<64}.scope", id = id.to_string()));
        Container { pod: self.uid.clone(), id, inner: cgroup.clone(), cgroup }
    }
}

impl Container {
    /// The only container of a new pod.
    pub(crate) fn new() -> Self {
        Pod::new().container()
    }

    /// Makes the link that kubelet makes.
    pub(crate) fn link(&self, name: &str) -> PathBuf {
        let link = format!("{LOGS}/web-0_shop_{name}-{:0<64}.log", self.id.to_string());
        symlink("/nowhere", &link).unwrap();
        link.into()
    }

    /// Puts a process in: the first is its init, and the others are exec sessions.
    pub(crate) fn start(&self, pids: Pids, command: &[&str]) -> Process {
        self.try_start(pids, command).unwrap()
    }

    pub(crate) fn script(&self, pids: Pids, script: &str) -> Process {
        self.start(pids, &["sh", "-c", script])
    }

    pub(crate) fn try_start(&self, pids: Pids, command: &[&str]) -> io::Result<Process> {
        spawn(&self.inner, pids, command, true)
    }

    /// Runs the runtime's own helper, which execs in the cgroup and has no session of its own.
    pub(crate) fn run_helper(&self) {
        assert!(spawn(&self.inner, Pids::Host, &["true"], false).unwrap().wait().success());
    }

    pub(crate) fn remove(&self) {
        if self.inner.0 != self.cgroup.0 {
            self.inner.remove();
        }
        self.cgroup.remove();
    }
}

pub(crate) fn spawn(cgroup: &Cgroup, pids: Pids, words: &[&str], starts_session: bool) -> io::Result<Process> {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let lists = cgroup.directories().map(|directory| File::create(directory.join("cgroup.procs")).unwrap());
    system::before_exec(&mut command, lists.collect(), starts_session);
    // The namespace for children is the thread's, and cannot be set back.
    let spawner = thread::spawn(move || {
        match pids {
            Pids::Own => system::new_pid_namespace(),
            Pids::Of(pid) => system::join_pid_namespace(pid),
            Pids::Host => {}
        }
        command.spawn()
    });
    spawner.join().unwrap().map(Process)
}

/// A process that the runtime started. It keeps step with a case by printing lines and reading them.
pub(crate) struct Process(Child);

impl Process {
    pub(crate) fn pid(&self) -> u32 {
        self.0.id()
    }

    /// Waits for it to print a line.
    pub(crate) fn ready(mut self) -> Self {
        let mut output = BufReader::with_capacity(1, self.0.stdout.as_mut().unwrap());
        assert!(output.read_line(&mut String::new()).unwrap() > 0, "it ended before it was ready");
        self
    }

    /// Gives it a line to read.
    pub(crate) fn proceed(mut self) -> Self {
        self.tell("");
        self
    }

    pub(crate) fn tell(&mut self, line: &str) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    pub(crate) fn kill(self, signal: i32) -> Self {
        system::kill(self.pid(), signal);
        self
    }

    pub(crate) fn wait(mut self) -> ExitStatus {
        // Waiting would close its input, and so let it proceed.
        let _input = self.0.stdin.take();
        self.0.wait().unwrap()
    }
}
