//! The real binary on a made-up node. It always runs with `--probe=off`: the probe is tested in guests.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use podvitals_model::Time;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::api_server::ApiServer;

/// Half of the chart's limit. An agent dies if it allocates more.
const CAP_MEBIBYTES: u64 = 64;

pub(crate) struct Node {
    pub(crate) api: ApiServer,
    pub(crate) directory: TempDir,
    pub(crate) binary: PathBuf,
}

pub(crate) struct Agent {
    pub(crate) process: Child,
    log: PathBuf,
}

impl Node {
    pub(crate) fn new() -> Self {
        let (api, directory) = (ApiServer::start(), tempfile::tempdir().unwrap());
        let kubeconfig = json!({
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test"}}],
            "clusters": [{"name": "test", "cluster": {"server": format!("http://{}", api.address)}}],
        });
        fs::write(directory.path().join("kubeconfig"), kubeconfig.to_string()).unwrap();
        fs::write(directory.path().join("cgroup.controllers"), "").unwrap();
        Self { api, directory, binary: env!("CARGO_BIN_EXE_podvitals").into() }
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("ulimit -d {} && exec \"$0\" \"$@\"", CAP_MEBIBYTES << 10)]).arg(&self.binary);
        command.current_dir(&self.directory).env_clear().env("KUBECONFIG", "kubeconfig").env("NODE_NAME", "node1");
        command.args(["agent", "--probe=off", "--cgroup-root=.", "--container-logs=.", "--state-dir=state"]);
        command.args(["--metrics-address=127.0.0.1:0", "--api-address=127.0.0.1:0", "--scrape-interval=1ms"]);
        command
    }

    pub(crate) fn start_agent(&self) -> Agent {
        let log = self.directory.path().join("log");
        Agent { process: self.command().stdout(File::create(&log).unwrap()).spawn().unwrap(), log }
    }
}

impl Agent {
    pub(crate) fn log(&self) -> Vec<Value> {
        let text = fs::read_to_string(&self.log).unwrap();
        let whole_lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        whole_lines.map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The body of an answer with status 200.
    pub(crate) fn get(&self, path: &str) -> Option<String> {
        let address = until(|| self.log().iter().find_map(|line| line["api"].as_str().map(String::from)));
        let (mut stream, mut reply) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut reply).unwrap();
        Some(reply.strip_prefix("HTTP/1.1 200")?.split_once("\r\n\r\n")?.1.into())
    }

    /// Waits until the timeline of pod number `n` passes `check`.
    pub(crate) fn timeline(&self, n: usize, check: impl Fn(&Value) -> bool) -> Value {
        until(|| serde_json::from_str(&self.get(&format!("/api/v1/pods/{}", uid(n)))?).ok().filter(&check))
    }

    pub(crate) fn terminate(&mut self) -> ExitStatus {
        Command::new("sh").args(["-c", &format!("kill -TERM {}", self.process.id())]).status().unwrap();
        until(|| self.process.try_wait().unwrap())
    }
}

impl Drop for Agent {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

#[track_caller]
pub(crate) fn until<T>(mut check: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited for a minute");
        thread::sleep(Duration::from_millis(20));
    }
}

pub(crate) fn now() -> Time {
    SystemTime::now().into()
}

pub(crate) fn uid(n: usize) -> String {
    format!("{n:08x}-0000-4000-8000-000000000000")
}

/// Pod number `n`, which has just become ready.
pub(crate) fn running(n: usize) -> Value {
    let conditions = ["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"];
    let now = now();
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": {"namespace": "shop", "name": format!("web-{n}"), "uid": uid(n), "creationTimestamp": now},
        "spec": {"nodeName": "node1", "restartPolicy": "Never", "containers": [{
            "name": "app", "image": "shop/web:1",
            "livenessProbe": {"httpGet": {"port": 80}}, "readinessProbe": {"exec": {"command": ["check"]}},
        }]},
        "status": {
            "phase": "Running",
            "conditions": conditions.map(|kind| json!({"type": kind, "status": "True", "lastTransitionTime": now})),
            "containerStatuses": [{
                "name": "app", "containerID": format!("containerd://{n:016x}{:048}", 0), "image": "", "imageID": "",
                "restartCount": 0, "ready": true, "started": true, "state": {"running": {"startedAt": now}},
            }],
        },
    })
}

/// The same pod, after its container has just exited with this status.
pub(crate) fn exited(mut pod: Value, code: i32) -> Value {
    pod["status"]["phase"] = if code == 0 { "Succeeded" } else { "Failed" }.into();
    let container = &mut pod["status"]["containerStatuses"][0];
    container["ready"] = false.into();
    container["state"] = json!({"terminated": {
        "exitCode": code, "reason": if code == 0 { "Completed" } else { "Error" }, "containerID": container["containerID"],
        "startedAt": container["state"]["running"]["startedAt"], "finishedAt": now(),
    }});
    pod
}
