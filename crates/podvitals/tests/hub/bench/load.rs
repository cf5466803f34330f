//! The hub under a steady load: agents with week-old pods, and short lives that come and go.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use podvitals_api::protocol::BATCH_BYTES;
use podvitals_hub::testing::ApiServer;
use podvitals_model::policy::Urgency;
use podvitals_model::{Fact, Observation, Span, Time};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use tokio::time::{interval, sleep};

use super::agent::{Agent, Counts};
use super::pod::{NODES, Pod, node_name};
use super::script::Script;
use super::week::{SUMS_PERIOD, Week};
use super::{CPU, KEPT_WHOLE, STORE_BYTES, api_server, duration, now, print_percentiles, size, timed};
use crate::process::{Hub, until};

const PODS_PER_AGENT: usize = 30;
/// 100 lives a second at full size.
const AGENTS_PER_LIFE_A_SECOND: usize = 50;
/// The hub packs every 30 s, so this is whole rounds of that.
const MEASURED: Duration = Duration::from_secs(60);
/// From a pod's end until the hub has packed it, at most.
const PACKED_WITHIN: Span = Span::secs(50);
const STORED: &str = "podvitals_observations_total{source=\"agent\"}";
const LAG: &str = "podvitals_hub_lag_seconds";

struct Cluster {
    api: ApiServer,
    hub: Hub,
    agents: Vec<UnboundedSender<(String, Urgency)>>,
    counts: Arc<Counts>,
    /// The standing pods have the numbers below this.
    standing: usize,
    /// When they were a week old.
    began: Time,
    observations: AtomicUsize,
    lives: AtomicUsize,
}

#[tokio::test]
#[ignore = "a benchmark: cargo xtask bench hub"]
async fn bench_hub() {
    let began = Instant::now();
    let cluster = Arc::new(Cluster::start().await);
    let (hub, standing) = (&cluster.hub, cluster.standing);
    let filled = cluster.settled_bytes().await;
    println!("hub, {} agents with {standing} week-old pods:", *NODES);
    println!(
        "  from an empty store: {} observations in {:.0} s of CPU time and {:.0} s; peak RSS {:.0} MiB",
        hub.metric(STORED),
        hub.metric(CPU),
        began.elapsed().as_secs_f64(),
        hub.peak_mebibytes(),
    );
    println!("  disk for each standing pod: {:.0} bytes", filled / standing as f64);

    let warm_up = Script::longest_life() + PACKED_WITHIN;
    cluster
        .ship_lives_of_an_hour_ago(now() + Script::longest_life(), PACKED_WITHIN + Span::from(MEASURED.as_secs_f64()));
    let load = [tokio::spawn(cluster.clone().churn()), tokio::spawn(cluster.clone().renew())];
    sleep(duration(warm_up)).await;
    let measured = cluster.clone();
    spawn_blocking(move || measured.measure()).await.unwrap();
    load.iter().for_each(|task| task.abort());

    let is_complete =
        || Arc::strong_count(&cluster) == 1 && hub.metric(STORED) == cluster.observations.load(Relaxed) as f64;
    until("the hub has every observation", || is_complete().then_some(())).await;
    let troubled = (standing..).map(Pod::new).find(Pod::ends_badly).unwrap().name;
    let (_, page) = timed(hub, &format!("pods?severity=warning&name={troubled}"));
    assert!(page.contains(&troubled), "{page}");
    println!("  peak RSS {:.0} MiB; every observation was stored once", hub.peak_mebibytes());
}

impl Cluster {
    /// Returns when every agent has shipped its standing pods.
    async fn start() -> Self {
        let (api, standing) = (api_server().await, *NODES * size("PODVITALS_BENCH_STANDING", PODS_PER_AGENT));
        let (hub, counts, began) = (Hub::start(&api, 1024).await, Arc::<Counts>::default(), now());
        let (mut by_node, observations) = (vec![Vec::new(); *NODES], AtomicUsize::new(0));
        (0..standing).for_each(|number| by_node[Pod::new(number).node_number].push(number));
        let start_agent = async |(node, pods): (usize, Vec<usize>)| {
            let mut agent = Agent { node: node_name(node), client: hub.client(), counts: counts.clone(), sequence: 0 };
            let mut batch = String::new();
            for pod in pods.into_iter().map(Pod::new) {
                if batch.len() > BATCH_BYTES {
                    agent.ship(&std::mem::take(&mut batch)).await;
                }
                let play = Week::of(&pod).play(&pod, began);
                batch.extend(play.script.steps.iter().filter(|step| step.is_agents).map(|step| play.line(step)));
            }
            agent.ship(&batch).await;
            observations.fetch_add(agent.sequence, Relaxed);
            let (sender, updates) = unbounded_channel();
            tokio::spawn(agent.run(updates));
            sender
        };
        let agents = stream::iter(by_node.into_iter().enumerate()).map(start_agent).buffered(8).collect().await;
        Self { api, hub, agents, counts, standing, began, observations, lives: AtomicUsize::new(0) }
    }

    /// The store's size, once the hub has caught up and the size has stopped changing.
    async fn settled_bytes(&self) -> f64 {
        let (mut bytes, mut since) = (0.0, now());
        while now() - since < PACKED_WITHIN || self.hub.metric(LAG) > 1.0 {
            sleep(Duration::from_secs(5)).await;
            let before = std::mem::replace(&mut bytes, self.hub.metric(STORE_BYTES));
            if (bytes - before).abs() > bytes / 1000.0 {
                since = now();
            }
        }
        bytes
    }

    /// Gives the hub pods to reduce at the rate at which they end, from `start` on and for that long.
    fn ship_lives_of_an_hour_ago(&self, start: Time, length: Span) {
        let count = length.as_secs() as usize * *NODES / AGENTS_PER_LIFE_A_SECOND;
        for place in 0..count {
            let (pod, ended) = (self.next_pod(), start + length * (place as f64 / count as f64) - KEPT_WHOLE);
            let script = Script::life_of(&pod);
            let play = script.play(&pod, ended - script.length());
            for step in script.steps.iter().filter(|step| step.is_agents) {
                self.observe(&pod, play.line(step), step.urgency);
            }
        }
    }

    fn next_pod(&self) -> Pod {
        Pod::new(self.standing + self.lives.fetch_add(1, Relaxed))
    }

    fn observe(&self, pod: &Pod, line: String, urgency: Urgency) {
        self.observations.fetch_add(1, Relaxed);
        self.agents[pod.node_number].send((line, urgency)).unwrap();
    }

    async fn churn(self: Arc<Self>) {
        let mut ticks = interval(Duration::from_secs(AGENTS_PER_LIFE_A_SECOND as u64) / *NODES as u32);
        loop {
            ticks.tick().await;
            tokio::spawn(self.clone().live(self.next_pod()));
        }
    }

    /// Through the watch on unscheduled pods, an Event at each end, and its agent.
    async fn live(self: Arc<Self>, pod: Pod) {
        let (began, Pod { namespace, name, uid, .. }) = (now(), &pod);
        let metadata = json!({"namespace": namespace, "name": name, "uid": uid, "creationTimestamp": began});
        let spec = json!({"containers": [{"name": "app", "image": pod.image}]});
        self.api.set("pods", name, Some(json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}})));
        self.api.set("pods", name, None);
        let tell = |reason: &str| {
            let about = json!({"kind": "Pod", "uid": uid, "fieldPath": "spec.containers{app}"});
            let event =
                json!({"metadata": metadata, "involvedObject": about, "reason": reason, "firstTimestamp": now()});
            self.api.set("events", reason, Some(event));
        };
        tell("Pulled");
        let play = Script::life_of(&pod).play(&pod, began);
        for step in play.script.steps.iter().filter(|step| step.is_agents) {
            sleep(duration(play.time(step) - now())).await;
            self.observe(&pod, play.line(step), step.urgency);
        }
        tell("Killing");
    }

    /// Renews sums at the rate of full nodes, however few pods stand on them.
    ///
    /// The hub puts off its review of mere sums for minutes. Another fact with them brings that work into a short run.
    async fn renew(self: Arc<Self>) {
        let mut ticks = interval(duration(SUMS_PERIOD) / (*NODES * PODS_PER_AGENT) as u32);
        for pod in (0..self.standing).cycle().map(Pod::new) {
            ticks.tick().await;
            let week = Week::of(&pod);
            let mut renewal = week.renewal(&week.play(&pod, self.began), now());
            renewal.push(Observation { fact: Fact::Named("app".into()), ..renewal.last().unwrap().clone() });
            for observation in renewal {
                self.observe(&pod, serde_json::to_string(&observation).unwrap() + "\n", Urgency::Routine);
            }
        }
    }

    /// On a thread of its own, so that the simulation's delays are not taken for the hub's.
    fn measure(&self) {
        let (hub, Counts { calls, failed_calls }) = (&self.hub, &*self.counts);
        let sample = || {
            let [lives, calls, failed] = [&self.lives, calls, failed_calls].map(|count| count.load(Relaxed) as f64);
            [hub.metric(CPU), hub.metric(STORED), lives, calls, failed]
        };
        let (before, began, mut answers, mut lag) = (sample(), Instant::now(), Vec::new(), 0.0_f64);
        while began.elapsed() < MEASURED {
            answers.push(timed(hub, &format!("pods/{}", Pod::new(fastrand::usize(..self.standing)).uid)).0);
            if answers.len().is_multiple_of(50) {
                lag = lag.max(hub.metric(LAG));
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        let (after, seconds) = (sample(), began.elapsed().as_secs_f64());
        let [cores, stored, lives, calls, failed] = std::array::from_fn(|at| (after[at] - before[at]) / seconds);
        println!(
            "  {lives:.0} lives, {stored:.0} observations and {calls:.0} calls a second, of which {failed:.1} failed"
        );
        println!("  {cores:.3} cores; reviews at most {lag:.1} s overdue");
        print_percentiles("a week-old pod's answer", answers);
        let Pod { namespace, workload, .. } = Pod::new(1);
        for path in
            ["pods?severity=warning", "pods?search=nothing", &format!("workloads/{namespace}/Deployment/{workload}")]
        {
            println!("  {path}: {:.0} ms", timed(hub, path).0);
        }
    }
}
