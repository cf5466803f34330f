//! The hub of a cluster at Kubernetes' limits, fed with recordings from the lab.

mod agent;
mod lookups;
mod script;

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use futures::{StreamExt, stream};
use podvitals_model::{Fact, Observation, Span, Time};
use serde_json::json;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::spawn_blocking;
use tokio::time::{interval, sleep};

use crate::process::{Hub, until};
use agent::{Agent, Counts};
use podvitals_hub::testing::ApiServer;
use script::Script;

static AGENTS: LazyLock<usize> =
    LazyLock::new(|| std::env::var("PODVITALS_BENCH_AGENTS").map_or(5000, |count| count.parse().unwrap()));
const PODS_PER_AGENT: usize = 30;
const LIVES_PER_SECOND: u32 = 100;
/// How often an agent stores the sums of a pod that has run for long.
const SUMS_PERIOD: Duration = Duration::from_secs(600);
const MEASURED: Duration = Duration::from_secs(45);
const STORED: &str = "podvitals_observations_total{source=\"agent\"}";
const CPU: &str = "process_cpu_seconds_total";
const LAG: &str = "podvitals_hub_lag_seconds";

static STANDING: LazyLock<Script> = LazyLock::new(|| Script::of("startup-probe-waits"));
static HEALTHY: LazyLock<Script> = LazyLock::new(|| Script::of("tini-stops-cleanly"));
static TROUBLED: LazyLock<Script> = LazyLock::new(|| Script::of("pid1-no-handler"));

/// By its number. The standing pods come first.
#[derive(Clone, Copy)]
struct Pod(usize);

impl Pod {
    fn standing() -> usize {
        *AGENTS * PODS_PER_AGENT
    }

    /// Scattered, as real ones are.
    fn uid(self) -> String {
        format!("{:08x}-0000-4000-8000-{:012x}", (self.0 as u32).wrapping_mul(0x9e37_79b1), self.0)
    }

    fn node(self) -> String {
        format!("node-{}", self.0 % *AGENTS)
    }

    fn workload_number(self) -> usize {
        self.0 / PODS_PER_AGENT % *AGENTS
    }

    fn workload(self) -> String {
        format!("app-{}", self.workload_number())
    }

    fn namespace(self) -> String {
        format!("team-{}", self.workload_number() / 10)
    }

    fn name(self) -> String {
        format!("{}-7d9f8b6c5-{}", self.workload(), self.0)
    }
}

struct Cluster {
    api: ApiServer,
    hub: Hub,
    agents: Vec<UnboundedSender<(String, Duration)>>,
    counts: Arc<Counts>,
    /// When the standing pods started.
    began: Time,
    observations: AtomicUsize,
}

#[tokio::test]
#[ignore = "a benchmark: cargo xtask bench hub"]
async fn bench_hub() {
    let began = Instant::now();
    let cluster = Arc::new(Cluster::start().await);
    let hub = &cluster.hub;
    until("the hub has caught up", || (hub.metric(LAG) < 0.5).then_some(())).await;
    println!("hub, {} agents with {} pods:", *AGENTS, Pod::standing());
    println!(
        "  from an empty store: {} observations, {:.0} MiB, in {:.0} s of CPU time and {:.0} s",
        hub.metric(STORED),
        hub.metric("podvitals_store_bytes") / f64::from(1 << 20),
        hub.metric(CPU),
        began.elapsed().as_secs_f64(),
    );

    let load = [tokio::spawn(cluster.clone().churn()), tokio::spawn(cluster.clone().sum_up())];
    sleep(duration(HEALTHY.length().max(TROUBLED.length()))).await;
    let measured = cluster.clone();
    spawn_blocking(move || measured.measure()).await.unwrap();
    load.iter().for_each(|task| task.abort());

    let is_complete =
        || Arc::strong_count(&cluster) == 1 && hub.metric(STORED) == cluster.observations.load(Relaxed) as f64;
    until("the hub has every observation", || is_complete().then_some(())).await;
    let troubled = Pod(Pod::standing()).name();
    let (_, page) = hub.get(&format!("/api/v1/pods?finding=stop_signal_ignored&name={troubled}"));
    assert!(page.contains(&troubled), "{page}");
    println!("  peak RSS {:.0} MiB; every observation was stored once", hub.peak_mebibytes());
}

impl Cluster {
    /// Returns when every agent has shipped its standing pods.
    async fn start() -> Self {
        let api = ApiServer::start().await;
        for n in 0..*AGENTS {
            let (node, pod) = (Pod(n).node(), Pod(n * PODS_PER_AGENT));
            let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            api.set("nodes", &node, Some(json!({"metadata": {"name": node}, "spec": {}, "status": ready})));
            let metadata = json!({"namespace": pod.namespace(), "name": pod.workload()});
            let spec = json!({"selector": {"app.kubernetes.io/name": pod.workload()}});
            api.set("services", &pod.workload(), Some(json!({"metadata": metadata, "spec": spec})));
        }
        let (hub, counts, began) = (Hub::start(&api, 1024).await, Arc::<Counts>::default(), now() - Span::secs(3600));
        let start_agent = async |n: usize| {
            let mut agent = Agent { node: Pod(n).node(), client: hub.client(), counts: counts.clone(), sequence: 0 };
            let pods: Vec<_> = (n..Pod::standing()).step_by(*AGENTS).map(Pod).collect();
            // About the size of a real batch.
            for pods in pods.chunks(PODS_PER_AGENT / 2) {
                let lines = pods.iter().flat_map(|pod| STANDING.0.iter().map(|step| step.line(*pod, began)));
                agent.ship(&lines.collect::<String>()).await;
            }
            let (sender, updates) = unbounded_channel();
            tokio::spawn(agent.run(updates));
            sender
        };
        let agents = stream::iter(0..*AGENTS).map(start_agent).buffered(8).collect().await;
        Self { api, hub, agents, counts, began, observations: (Pod::standing() * STANDING.0.len()).into() }
    }

    fn observe(&self, pod: Pod, line: String, max_delay: Duration) {
        self.observations.fetch_add(1, Relaxed);
        self.agents[pod.0 % *AGENTS].send((line, max_delay)).unwrap();
    }

    async fn churn(self: Arc<Self>) {
        let mut ticks = interval(Duration::from_secs(1) / LIVES_PER_SECOND);
        for n in Pod::standing().. {
            ticks.tick().await;
            tokio::spawn(self.clone().live(Pod(n)));
        }
    }

    /// Through the watch on unscheduled pods, an Event at each end, and its agent. One in ten ends badly.
    async fn live(self: Arc<Self>, pod: Pod) {
        let (began, name) = (now(), pod.name());
        let metadata =
            json!({"namespace": pod.namespace(), "name": name, "uid": pod.uid(), "creationTimestamp": began});
        let spec = json!({"containers": [{"name": "app", "image": "app"}]});
        self.api.set("pods", &name, Some(json!({"metadata": metadata, "spec": spec, "status": {"phase": "Pending"}})));
        self.api.set("pods", &name, None);
        let tell = |reason: &str| {
            let about = json!({"kind": "Pod", "uid": pod.uid(), "fieldPath": "spec.containers{app}"});
            let event =
                json!({"metadata": metadata, "involvedObject": about, "reason": reason, "firstTimestamp": now()});
            self.api.set("events", reason, Some(event));
        };
        tell("Pulled");
        for step in &if pod.0.is_multiple_of(10) { &TROUBLED } else { &HEALTHY }.0 {
            sleep(duration(began + step.after - now())).await;
            self.observe(pod, step.line(pod, began), step.max_delay);
        }
        tell("Killing");
    }

    /// The hub puts off its review of mere sums for minutes. Other facts with them bring that work into a short run.
    async fn sum_up(self: Arc<Self>) {
        let sums = STANDING.0.iter().rfind(|step| step.is_sums).unwrap();
        let mut ticks = interval(SUMS_PERIOD / Pod::standing() as u32);
        for pod in (0..Pod::standing()).cycle().map(Pod) {
            ticks.tick().await;
            let first: Observation = serde_json::from_str(&sums.line(pod, self.began)).unwrap();
            for fact in [first.fact.clone(), Fact::Named("app".into())] {
                let observation = Observation { time: now(), fact, ..first.clone() };
                self.observe(pod, serde_json::to_string(&observation).unwrap() + "\n", agent::HEARTBEAT);
            }
        }
    }

    /// On a thread of its own, so that the simulation's delays are not taken for the hub's.
    fn measure(&self) {
        let (hub, Counts { calls, failed_calls }) = (&self.hub, &*self.counts);
        let sample =
            || [hub.metric(CPU), hub.metric(STORED), calls.load(Relaxed) as f64, failed_calls.load(Relaxed) as f64];
        let millis = |path: &str| {
            let asked = Instant::now();
            assert_eq!(hub.get(path).0, 200, "{path}");
            asked.elapsed().as_secs_f64() * 1000.0
        };
        let (before, began, mut answers, mut lag) = (sample(), Instant::now(), Vec::new(), 0.0_f64);
        while began.elapsed() < MEASURED {
            answers.push(millis(&format!("/api/v1/pods/{}", Pod(random(Pod::standing())).uid())));
            if answers.len().is_multiple_of(50) {
                lag = lag.max(hub.metric(LAG));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        let (after, seconds) = (sample(), began.elapsed().as_secs_f64());
        let [cores, stored, calls, failed] = std::array::from_fn(|place| (after[place] - before[place]) / seconds);
        println!(
            "  {LIVES_PER_SECOND} lives, {stored:.0} observations and {calls:.0} calls a second, of which {failed:.1} failed"
        );
        println!("  {cores:.2} cores; lists and metrics at most {lag:.1} s behind");
        answers.sort_by(f64::total_cmp);
        let [median, p99] = [50, 99].map(|percent| answers[answers.len() * percent / 100]);
        println!("  a pod's answer, of {}: median {median:.1} ms, p99 {p99:.1} ms", answers.len());
        for path in ["pods?severity=warning", "pods?search=nothing", "workloads/team-0/Deployment/app-1"] {
            println!("  {path}: {:.0} ms", millis(&format!("/api/v1/{path}")));
        }
    }
}

fn now() -> Time {
    SystemTime::now().into()
}

fn duration(span: Span) -> Duration {
    Duration::try_from_secs_f64(span.as_secs()).unwrap_or_default()
}

fn random(below: usize) -> usize {
    RandomState::new().hash_one(()) as usize % below
}
