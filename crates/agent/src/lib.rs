//! `podvitals agent`: wires the two sources to one loop, and the store and the metrics to their listeners.

#[cfg(test)]
mod bench;
mod input;
mod key;
mod last_words;
mod pending;
mod pod;
mod readiness;
mod recorder;
mod report;
pub mod ship;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tracker;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use podvitals_cluster::now;
use podvitals_cluster::watch_pods;
use podvitals_kernel::{Alarm, Clock, Health, ProbeMode, Source};
use podvitals_model::Span;
use podvitals_store::{Limits, Store};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::mpsc;

use input::Input;
use podvitals_api::http;
use podvitals_model::units;
use podvitals_telemetry::logging;
use podvitals_telemetry::metrics::{self, Metric, Metrics, Role};
use podvitals_telemetry::otlp::Exporter;
use report::Reporter;
use tracker::Tracker;

/// How many inputs may wait. When it is full the sources wait too, and eBPF counts what it then has to drop.
const QUEUE: usize = 256;
/// In case the clock is stepped back between two readings.
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
const TRIM_INTERVAL: Duration = Duration::from_secs(60);

/// The agent's flags.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    /// The name of this node's Node object
    #[arg(long, env = "NODE_NAME", value_name = "NAME", value_parser = node_name)]
    node_name: String,
    /// Where the node's /sys/fs/cgroup is mounted
    #[arg(long, default_value = "/host/cgroup", value_name = "DIR")]
    cgroup_root: PathBuf,
    /// Where the node's /var/log/containers is mounted. Only the names of its links are read
    #[arg(long, default_value = "/host/log/containers", value_name = "DIR")]
    container_logs: PathBuf,
    /// Where the store and the key for command digests are kept
    #[arg(long, default_value = "/var/lib/podvitals", value_name = "DIR")]
    state_dir: PathBuf,
    /// Keep and count nothing of this namespace (repeatable)
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',')]
    exclude_namespace: Vec<String>,
    /// Keep the arguments of programs too. They may hold secrets
    #[arg(long)]
    capture_args: bool,
    /// How much of the eBPF probe to use: auto, required, no-fentry or off
    #[arg(long, default_value_t, value_name = "MODE")]
    probe: ProbeMode,
    /// Be Ready even if the eBPF probe did not load
    #[arg(long)]
    ready_without_probe: bool,
    /// How long finished pods are kept
    #[arg(long, default_value = "24h", value_name = "DURATION", value_parser = units::duration)]
    retention: Duration,
    /// The most that the store may hold; healthy pods go first
    #[arg(long, default_value = "256Mi", value_name = "SIZE", value_parser = units::size)]
    store_size: u64,
    #[command(flatten)]
    logs: last_words::Logs,
    #[command(flatten)]
    listeners: http::Listeners,
    #[command(flatten)]
    metrics: metrics::Options,
    #[command(flatten)]
    hub: crate::ship::Options,
}

struct Host(Metrics);

impl http::Host for Host {
    fn count_panic(&self) {
        self.0.add(Metric::EventsDropped, &[metrics::INTERNAL_ERROR], 1);
    }
}

/// Runs until SIGTERM or SIGINT.
pub fn run(args: Args) -> Result<()> {
    logging::init();
    podvitals_kernel::avoid_huge_pages();
    podvitals_kernel::keep_heap_small(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(2).build()?;
    let result = runtime.block_on(serve(args));
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    result
}

async fn serve(args: Args) -> Result<()> {
    // First, since PID 1 loses the signals that it has no handler for.
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let client = kube::Client::try_default()
        .await
        .context("no API server is configured: run in a pod with a service account token mounted, or set KUBECONFIG")?;
    let limits = Limits { age: Span::from(args.retention), bytes: args.store_size, ..Limits::AGENT };
    let store = Store::open(&args.state_dir, limits)?;
    let command_key = key::load_or_create(&args.state_dir).context("cannot make a key from /dev/urandom")?;
    let metrics = Metrics::new(Role::Agent, args.metrics);
    let exporter = Exporter::from_env(&metrics)?;
    let source = Source::start(podvitals_kernel::Config {
        cgroup_root: args.cgroup_root,
        container_logs: args.container_logs,
        command_key,
        capture_args: args.capture_args,
        probe: args.probe,
    })?;
    let (health, clock, ready) = (source.health(), source.clock(), Arc::new(AtomicBool::new(false)));
    if let Some(error) = health.probe_error() {
        tracing::warn!(
            "without the eBPF probe, signals, execs and exits are not recorded, and some failures go unexplained: \
             {error}"
        );
    }
    let reporter = Reporter { metrics: metrics.clone(), exporter: exporter.clone(), log: Box::new(std::io::stdout()) };
    let recorder = recorder::Recorder::new(source.attention(), args.logs, now());
    let mut tracker = Tracker::new(store.clone(), reporter, args.exclude_namespace, now(), recorder);
    let mut shipper = crate::ship::Shipper::new(args.hub, store.clone(), metrics.clone());
    let api = http::Api::for_node(store).with_host(Arc::new(Host(metrics.clone())));
    let blindness = readiness::blindness(health.probe_error(), args.ready_without_probe);
    let operations = operations(metrics, health, blindness, ready.clone());
    let listeners = args.listeners.bind(operations, api.router().merge(podvitals_api::web::router())).await?;
    tracing::info!(node = args.node_name, version = env!("CARGO_PKG_VERSION"), "the agent has started");

    let (sender, mut inputs) = mpsc::channel(QUEUE);
    let watch = watch_pods(client, &args.node_name, command_key, tracker.redelivery(), sender.clone());
    // Unlike `select!`, this polls only the one that was woken.
    let jobs = FuturesUnordered::from_iter([
        terminate.recv().map(|_| Ok(())).boxed_local(),
        interrupt.recv().map(|_| Ok(())).boxed_local(),
        observe_kernel(source, sender).boxed_local(),
        watch.map(Ok).boxed_local(),
        exporter.run().map(Ok).boxed_local(),
        listeners.map(Ok).boxed_local(),
        shipper.run().map(Ok).boxed_local(),
        follow(&mut tracker, &mut inputs, &clock, &ready).boxed_local(),
    ]);
    let outcome = jobs.into_future().await.0.unwrap_or(Ok(()));
    clock.take_step_back().into_iter().for_each(|step| tracker.step_back(step));
    while let Ok(input) = inputs.try_recv() {
        tracker.receive(input, now());
    }
    tracker.stop(now());
    tokio::join!(exporter.flush(), shipper.finish());
    tracing::info!("the agent has stopped");
    outcome
}

/// The loop.
async fn follow(
    tracker: &mut Tracker,
    inputs: &mut mpsc::Receiver<Input>,
    clock: &Clock,
    ready: &AtomicBool,
) -> Result<()> {
    let (mut batch, mut alarm, mut trimmed) = (Vec::new(), Alarm::new()?, Instant::now());
    loop {
        let due = tracker.advance(now());
        ready.store(tracker.is_ready(), Relaxed);
        // The allocator would keep what a list of pods or a burst of requests once took.
        if trimmed.elapsed() >= TRIM_INTERVAL {
            podvitals_kernel::trim_heap();
            trimmed = Instant::now();
        }
        // Under a flood there is always more, and scrapes need their turn.
        if !inputs.is_empty() {
            tokio::task::yield_now().await;
        }
        let pause = Duration::from_nanos((due - now()).as_nanos().try_into().unwrap_or(0)).min(LONGEST_PAUSE);
        tokio::select! {
            biased;
            count = inputs.recv_many(&mut batch, QUEUE) => ensure!(count > 0, "the sources stopped unexpectedly"),
            rung = alarm.sleep_until(Instant::now() + pause) => rung?,
        }
        clock.take_step_back().into_iter().for_each(|step| tracker.step_back(step));
        batch.drain(..).for_each(|input| tracker.receive(input, now()));
    }
}

async fn observe_kernel(source: Source, inputs: mpsc::Sender<Input>) -> Result<()> {
    source.run(inputs).await?;
    bail!("reading kernel events stopped unexpectedly")
}

fn operations(metrics: Metrics, health: Health, blindness: Option<String>, ready: Arc<AtomicBool>) -> axum::Router {
    let scrape = move |scraper: http::Scraper| {
        for hook in health.hooks() {
            metrics.set(Metric::HookAttached, &[hook.hook, hook.method.into()], hook.attached.into());
        }
        for (reason, count) in health.dropped() {
            metrics.set(Metric::EventsDropped, &[reason.into()], count as f64);
        }
        metrics.scrape(scraper)
    };
    http::operations(scrape, move || readiness::check(ready.load(Relaxed), blindness.as_deref()))
}

/// The name goes into a field selector, where an empty one would select every unscheduled pod.
fn node_name(text: &str) -> Result<String, &'static str> {
    podvitals_cluster::is_name(text)
        .then(|| text.into())
        .ok_or("expected a node's name: set NODE_NAME from the pod's spec.nodeName")
}
