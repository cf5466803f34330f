//! What the flight recorder adds to a load, from start to end, at rest and while it watches every call.

use std::time::Instant;

use super::observers::{Observer, Running};
use crate::node::{self, SELF};
use crate::runtime::{self, Cgroup, Container, Pids, Process};

const ROUNDS: usize = 7;
const REPEATS: u32 = 1000;

/// Each with its name, its part in `workloads`, and whether it is in a pod.
const HEALTHY: [(&str, &str, bool); 3] = [
    ("open, read, write, connect and close in a pod", "healthy", true),
    ("the same outside pods", "healthy", false),
    ("a request to nginx in a pod", "request", true),
];

pub(crate) fn run() {
    super::prepare();
    node::shell("echo 0 >/proc/sys/net/ipv4/tcp_max_tw_buckets");
    super::prepare_nginx();
    let server = Container::new();
    let nginx = server.start(Pids::Own, &["nginx", "-e", "/dev/null", "-c", "/tmp/nginx.conf"]);

    println!("\n| Elapsed time, ns each | no agent | at rest | added | watching | added |\n|---|--:|--:|--:|--:|--:|");
    for (name, part, is_in_pod) in HEALTHY {
        let mut load = Load::start(part, is_in_pod);
        let bare = load.measure(&Observer::Nobody.start());
        let agent = Observer::PodvitalsWithStore.start();
        let watching = load.measure(&agent);
        assert!(agent.is_armed(), "the measurement outlasted the watch");
        agent.wait_for_rest();
        let at_rest = load.measure(&agent);
        let added = |time: f64| 100.0 * (time / bare - 1.0);
        println!(
            "| {name} | {bare:.0} | {at_rest:.0} | {:.2}% | {watching:.0} | {:.2}% |",
            added(at_rest),
            added(watching)
        );
        load.finish();
    }
    nginx.kill(libc::SIGKILL).wait();

    let mut storm = Load::start("failing", true);
    let observers = [Observer::PodvitalsWithStore, Observer::FailureTools, Observer::Nobody];
    let [own, peers, bare] = observers.map(|observer| storm.measure(&observer.start()));
    let (own, peers) = (own - bare, peers - bare);
    println!("\n| Added time, ns each | no agent | podvitals | libbpf-tools | ÷ libbpf-tools |\n|---|--:|--:|--:|--:|");
    println!("| an open and a connect that fail | {bare:.0} | {own:.0} | {peers:.0} | {:.3} |", own / peers);
    storm.finish();
}

struct Load {
    container: Container,
    actor: Option<Process>,
}

impl Load {
    fn start(part: &str, is_in_pod: bool) -> Self {
        let (container, repeats) = (Container::new(), REPEATS.to_string());
        let words = [SELF, "act", "work", part, &repeats];
        let outside = Cgroup::root().child("system.slice").child("job.service");
        let actor = runtime::spawn(if is_in_pod { &container.inner } else { &outside }, Pids::Own, &words, true);
        let mut load = Self { actor: Some(actor.unwrap().ready()), container };
        // The first rounds take up to twice as long.
        load.measure(&Observer::Nobody.start());
        load
    }

    /// The median for one repeat. The guest has one CPU, so that includes all that the observer does about it.
    fn measure(&mut self, observer: &Running) -> f64 {
        let mut rounds = [(); ROUNDS].map(|()| {
            observer.settle();
            let began = Instant::now();
            self.actor = self.actor.take().map(|actor| actor.proceed().ready());
            observer.settle();
            began.elapsed().as_nanos() as f64 / f64::from(REPEATS)
        });
        rounds.sort_by(f64::total_cmp);
        rounds[ROUNDS / 2]
    }

    fn finish(self) {
        self.actor.unwrap().kill(libc::SIGKILL).wait();
        self.container.remove();
    }
}
