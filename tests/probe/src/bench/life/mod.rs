//! All that a pod's life costs a node: under the released agent, under libbpf-tools, and with no observer.

mod api_server;
mod control_plane;
mod object;
mod runc;

use std::time::Duration;
use std::{fs, thread};

pub(crate) use api_server::serve as serve_api;
use control_plane::ControlPlane;
use object::PodObject;
use runc::Runc;

use super::observers::Observer;
use crate::node;
use crate::runtime::{Cgroup, Pod};

/// The last of them ends badly.
const LIVES: u32 = 10;
const PROBES: u32 = 5;
const PROBE_PERIOD: Duration = Duration::from_secs(10);
const GRACE: Duration = Duration::from_secs(30);
/// What kubelet takes to notice a change and report it.
const STEP: Duration = Duration::from_millis(500);
/// Between two lives. The agent has counted, stored and shipped all of a pod by then.
const QUIET: Duration = Duration::from_secs(15);
/// How long the node is measured with no pod.
const EMPTY: Duration = Duration::from_secs(300);

const SERVER: &str = "nginx -e /dev/null -c /tmp/nginx.conf";
const PROBE: &str = "wget -q -O /dev/null http://127.0.0.1:8080/index.html";
const LOG_LINE: &str = "2026-01-01T00:00:00.000000000Z stdout F 127.0.0.1 GET /index.html HTTP/1.1 200 692 Wget\n";

/// Nanoseconds on the CPU.
#[derive(Clone, Copy)]
struct Cost {
    /// Of everything in the guest but the API server and the hub.
    node: f64,
    /// The part of that in the observer's processes.
    observer: f64,
}

pub(crate) fn run() {
    super::prepare();
    super::prepare_nginx();
    let observers = [Observer::Nobody, Observer::Agent, Observer::LibbpfTools, Observer::AllLibbpfTools];
    let results = observers.map(measure);
    let [(bare, _), (agent, _), ..] = results;
    println!("\nA life takes {:.0} thousand ns with no observer.", bare.node / 1e3);
    println!("\n| Added time, thousands of ns | a life | in its processes | podvitals ÷ it | a minute with no pod |");
    println!("|---|--:|--:|--:|--:|");
    for (observer, (life, empty)) in observers.iter().zip(results).skip(1) {
        let (name, added) = (observer.name(), life.node - bare.node);
        let ratio = (agent.node - bare.node) / added;
        let [added, own, empty] = [added, life.observer, empty.observer].map(|nanos| nanos / 1e3);
        println!("| {name} | {added:.0} | {own:.0} | {ratio:.2} | {empty:.0} |");
    }
}

/// The cost of a life, and of a minute with no pod.
fn measure(observer: Observer) -> (Cost, Cost) {
    let is_agent = matches!(observer, Observer::Agent);
    let mut control_plane = ControlPlane::start(is_agent);
    let (running, cgroup) = (observer.start(), Cgroup::root().child("observer.slice"));
    running.move_to(&cgroup);
    let each = |parts: f64, control_plane: &mut ControlPlane, work: &dyn Fn(&mut ControlPlane)| {
        let read = |control_plane: &ControlPlane| [node::cpu_time() - control_plane.cpu_time(), cgroup.cpu_time()];
        let before = read(control_plane);
        work(control_plane);
        let after = read(control_plane);
        let [node, observer] = [0, 1].map(|index| (after[index] - before[index]) as f64 / parts);
        Cost { node, observer }
    };
    // The first life fills caches, and pays for the first connections.
    live(&mut control_plane, false);
    let lives = |control_plane: &mut _| (1..=LIVES).for_each(|life| live(control_plane, life == LIVES));
    let life = each(LIVES.into(), &mut control_plane, &lives);
    if is_agent {
        control_plane.expect_verdicts(LIVES as usize + 1, "stop_signal_ignored");
    }
    let empty = each(EMPTY.as_secs_f64() / 60.0, &mut control_plane, &|_| thread::sleep(EMPTY));
    running.expect_alive();
    (life, empty)
}

/// Plays kubelet for one pod of a Deployment. In a bad one a shell keeps SIGTERM from the server.
fn live(control_plane: &mut ControlPlane, is_bad: bool) {
    let script = if is_bad { format!("{SERVER}; echo stopped") } else { format!("exec {SERVER}") };
    let (pod, command) = (Pod::new(), ["sh", "-c", &script]);
    let mut object = PodObject::scheduled(&pod.uid, &command);
    let mut report = |event: &str, object: &PodObject| {
        control_plane.tell(event, object);
        thread::sleep(STEP);
    };
    report("ADDED", &object);
    report("MODIFIED", object.creating());
    let sandbox = Runc::start(pod.container(), &["sleep", "infinity"]);
    thread::sleep(STEP);
    let logs = object.log_directory();
    fs::create_dir_all(&logs).and_then(|()| fs::write(logs.join("0.log"), LOG_LINE.repeat(50))).unwrap();
    let app = Runc::start(pod.container(), &command);
    let link = app.container.link("app");
    report("MODIFIED", object.running(app.container.id));
    for probe in 0..PROBES {
        app.exec(PROBE);
        if probe == 0 {
            report("MODIFIED", object.ready());
        }
        thread::sleep(PROBE_PERIOD);
    }

    report("MODIFIED", object.deleted(GRACE));
    app.kill("TERM");
    if is_bad {
        thread::sleep(GRACE);
        app.kill("KILL");
    }
    let exit_code = app.delete();
    assert_eq!(exit_code, if is_bad { 137 } else { 0 });
    sandbox.kill("KILL");
    sandbox.delete();
    thread::sleep(STEP);
    report("MODIFIED", object.terminated(exit_code));
    pod.cgroup.remove();
    fs::remove_file(link).and_then(|()| fs::remove_dir_all(logs)).unwrap();
    control_plane.tell("MODIFIED", object.deleted(Duration::ZERO));
    control_plane.tell("DELETED", &object);
    thread::sleep(QUIET);
}
