//! The memory and idle CPU of the real process on a full node.

use std::fs;
use std::thread::sleep;
use std::time::Duration;

use serde_json::{Value, json};

use crate::node::{Agent, Node, exited, running, uid, until};

const PODS: usize = 110;
/// A day's history: one pod a minute.
const FINISHED_PODS: usize = 1440;
const WORKLOADS: usize = 110;
const IDLE: Duration = Duration::from_secs(60);

/// Gives the pod a workload, and what makes real pods large: environment, labels and managed fields, 9 kB in all.
fn realistic(n: usize) -> Value {
    let mut pod = running(n);
    let owner = json!({"apiVersion": "v1", "kind": "StatefulSet", "name": format!("app{}", n % WORKLOADS), "uid": "u"});
    pod["metadata"]["ownerReferences"] = json!([owner]);
    pod["metadata"]["labels"] = (0..8).map(|n| (format!("app.kubernetes.io/label-{n}"), json!("a-value"))).collect();
    let fields: Value = (0..150).map(|n| (format!("f:some-managed-field-{n}"), json!({".": {}}))).collect();
    pod["metadata"]["managedFields"] = json!([{"manager": "kubelet", "fieldsV1": fields}]);
    let variable = |n| json!({"name": format!("SOME_SETTING_{n}"), "value": "x".repeat(40)});
    pod["spec"]["containers"][0]["env"] = (0..30).map(variable).collect();
    pod
}

/// The files of the pod's container and sandbox.
fn make_cgroups(node: &Node, n: usize) {
    for container in [n, n + (1 << 32)] {
        let cgroup = node.directory.path().join(format!("kubepods/pod{}/{container:016x}{:048}", uid(n), 0));
        fs::create_dir_all(&cgroup).unwrap();
        for (name, text) in [
            ("cpu.stat", "usage_usec 900\nnr_periods 9\nnr_throttled 0\nthrottled_usec 0\n"),
            ("memory.stat", "anon 1048576\nfile 4096\nshmem 0\n"),
            ("memory.events", "oom 0\noom_kill 0\n"),
            ("memory.events.local", "oom 0\noom_kill 0\n"),
            ("pids.current", "1\n"),
            ("cgroup.threads", "1\n"),
        ] {
            fs::write(cgroup.join(name), text).unwrap();
        }
    }
}

fn mebibytes(agent: &Agent, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", agent.process.id())).unwrap();
    status.split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1024.0
}

fn cpu_seconds(agent: &Agent) -> f64 {
    let threads = fs::read_dir(format!("/proc/{}/task", agent.process.id())).unwrap().flatten();
    let nanos = |text: String| text.split(' ').next().unwrap().parse::<f64>().unwrap();
    threads.filter_map(|thread| fs::read_to_string(thread.path().join("schedstat")).ok()).map(nanos).sum::<f64>() / 1e9
}

#[test]
#[ignore = "a benchmark: cargo xtask bench"]
fn bench_full_node() {
    let node =
        Node { binary: std::env::var_os("PODVITALS_BINARY").expect("the released binary").into(), ..Node::new() };
    for n in 0..PODS {
        node.api.state().apply(&realistic(n));
        make_cgroups(&node, n);
    }
    let agent = node.start_agent();
    until(|| agent.get("/readyz"));
    let peak_at_start = mebibytes(&agent, "VmHWM:");
    for n in PODS..PODS + FINISHED_PODS {
        let pod = realistic(n);
        node.api.state().apply(&pod);
        node.api.state().apply(&exited(pod, i32::from(n % 10 == 0)));
        node.api.state().delete(&format!("web-{n}"));
        sleep(Duration::from_millis(40));
    }
    sleep(Duration::from_secs(15));

    let (before, mut series) = (cpu_seconds(&agent), 0);
    for _ in 0..2 {
        series = agent.get("/metrics").unwrap().lines().filter(|line| !line.starts_with('#')).count();
        sleep(IDLE / 2);
    }
    let millicores = (cpu_seconds(&agent) - before) / IDLE.as_secs_f64() * 1000.0;
    let anonymous = mebibytes(&agent, "RssAnon:");
    println!("{PODS} pods after {FINISHED_PODS} others, {series} series scraped every 30 s, no probe:");
    println!(
        "  RssAnon {anonymous:.1} MiB, peak RSS at start {peak_at_start:.1} MiB, idle CPU {millicores:.2} millicores"
    );
}
