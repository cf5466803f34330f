//! `podvitals hub`: wires the watches and the agents to one store, and that to the API and the metrics.

mod access;
mod agents;
mod cache;
mod drains;
mod facts;
mod flags;
pub mod import;
mod intake;
mod lookup;
mod lookup_queue;
mod note;
mod notified;
mod notify;
mod outages;
mod ownership;
mod packing;
mod review;
mod state;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod tickets;
mod tls;
pub mod volume;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use axum::routing::post;
use axum::{Router, middleware};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use podvitals_cluster::{Cluster, ClusterUpdate, HANDOVER, now};
use podvitals_model::observation::NodeChange;
use podvitals_model::{CommandKey, Name, Span};
use podvitals_store::{Limits, Store};
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, mpsc};

use access::{Access, ServiceAccount};
use agents::Agents;
use notify::Notifier;
use outages::Outages;
use podvitals_api::http::{self, Api, Clock};
use podvitals_api::web;
use podvitals_model::units;
use podvitals_telemetry::logging::{self, logged};
use podvitals_telemetry::metrics::{self, Metric, Metrics, Role};
use podvitals_telemetry::otlp::Exporter;
use state::Hub;
use tls::Certificate;

/// Updates from the watches that may wait. When it is full the watches wait too.
const QUEUE: usize = 1024;
/// After a commit, updates from the watches are batched for this long.
const GATHER: Duration = Duration::from_millis(100);
/// Within the 1,024 open files that containerd gives a container.
const TLS_CONNECTIONS: usize = 800;
const UPKEEP: Duration = Duration::from_secs(5);

/// The hub's flags.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    #[command(flatten)]
    directories: flags::Directories,
    /// The store is lost with the pod. Answers then say from when there is history
    #[arg(long)]
    ephemeral_store: bool,
    /// Where to serve agents, and readers with a token
    #[arg(long, default_value = "[::]:9443", value_name = "IP:PORT")]
    tls_address: SocketAddr,
    /// The only service account that may send observations
    #[arg(long, default_value = "podvitals/podvitals-agent", value_name = "NAMESPACE/NAME")]
    agent_service_account: ServiceAccount,
    /// Watch nothing of this namespace (repeatable). Give the agents the same
    #[arg(long, value_name = "NAMESPACE", value_delimiter = ',', value_parser = namespace)]
    exclude_namespace: Vec<String>,
    /// How long finished pods are kept
    #[arg(long, default_value = "7d", value_name = "DURATION", value_parser = units::duration)]
    retention: Duration,
    /// The most that the store may hold; healthy pods go first
    #[arg(long, default_value = "8Gi", value_name = "SIZE", value_parser = units::size)]
    store_size: u64,
    #[command(flatten)]
    listeners: http::Listeners,
    #[command(flatten)]
    metrics: metrics::Options,
    #[command(flatten)]
    notify: notify::Options,
    #[command(flatten)]
    tls: tls::Options,
}

/// The name goes into field selectors.
fn namespace(text: &str) -> Result<String, &'static str> {
    let is_valid = !text.is_empty() && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    is_valid.then(|| text.into()).ok_or("expected a namespace's name")
}

/// Runs until SIGTERM or SIGINT. Whatever it has acknowledged is already stored, so it drains only OTLP.
pub fn run(args: Args) -> Result<()> {
    logging::init();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().max_blocking_threads(32).build()?;
    let result = runtime.block_on(async {
        // First, since PID 1 loses the signals that it has no handler for.
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let client = kube::Client::try_default().await.context(
            "no API server is configured: run in a pod with a service account token mounted, or set KUBECONFIG",
        )?;
        let hub = Hub::new(&args, client)?;
        let tls = http::bind(args.tls_address)?;
        tracing::info!(tls = %tls.local_addr()?, version = env!("CARGO_PKG_VERSION"), "the hub has started");
        let result = tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
            result = hub.serve(tls, &args.listeners) => result,
        };
        hub.exporter.flush().await;
        result
    });
    runtime.shutdown_timeout(Duration::from_secs(2));
    result.inspect(|()| tracing::info!("the hub has stopped"))
}

impl Hub {
    fn new(args: &Args, client: kube::Client) -> Result<Arc<Self>> {
        let directory = args.directories.chosen();
        let retention = Span::from(args.retention);
        let store = Store::open(directory, Limits { age: retention, bytes: args.store_size, ..Limits::HUB })?;
        let certificate = Certificate::load(&args.tls, client.clone(), directory, now())?;
        // Every pod that is in a gauge is among these.
        store.review_early(now(), review::LATEST)?;
        let key = ring::rand::generate(&ring::rand::SystemRandom::new()).map_err(|_| anyhow!("no random numbers"))?;
        let metrics = Metrics::new(Role::Hub, args.metrics.clone());
        intake::REFUSALS.into_iter().for_each(|reason| metrics.set(Metric::HubRefusals, &[reason], 0.0));
        ["agent", "api"].into_iter().for_each(|source| metrics.set(Metric::Observations, &[source], 0.0));
        ["answered", "failed", "dropped"]
            .into_iter()
            .for_each(|result| metrics.set(Metric::HubLookups, &[result], 0.0));
        metrics.set(Metric::StoreLimit, &[], args.store_size as f64);
        metrics.set(Metric::StoreRetention, &[], retention.as_secs());
        metrics.set(Metric::EventsDropped, &[metrics::INTERNAL_ERROR], 0.0);
        let cluster = Cluster::new(client.clone(), CommandKey(key.expose()), &args.exclude_namespace);
        Ok(Arc::new(Self {
            notifier: Notifier::new(&args.notify, (&store, directory), (&client, &cluster.objects), &metrics)?,
            exporter: Exporter::from_env(&metrics)?,
            cluster,
            access: Arc::new(Access::new(client, args.agent_service_account.clone())),
            agents: Agents::new(store.busy_nodes()?, now()),
            outages: Outages::load(&store)?,
            ephemeral_store: args.ephemeral_store || args.directories.has_no_volume(),
            // An API time may be rounded down to the second.
            counting_since: store.first_used(now())? - Span::secs(1),
            writer: intake::Writer::new(),
            drains: drains::Drains::default(),
            lookups: lookup_queue::Queue::default(),
            wake: Notify::new(),
            store,
            metrics,
            certificate,
            retention,
        }))
    }

    /// Serves until it is dropped.
    async fn serve(self: &Arc<Self>, tls: TcpListener, listeners: &http::Listeners) -> Result<()> {
        let api = Api::for_cluster(self.store.clone(), Clock::Live).with_host(self.clone()).router();
        let plain = listeners.bind(self.operations(), api.clone().merge(web::router())).await?;
        let secured = Router::new()
            .route(podvitals_api::protocol::PATH, post(intake::receive))
            .with_state(self.clone())
            .merge(api.route_layer(middleware::from_fn_with_state(self.access.clone(), access::admit)))
            .merge(web::router());
        let acceptor = self.certificate.acceptor()?;
        let (updates, missing) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE / 16));
        let tasks = [
            plain.boxed(),
            http::serve_over(tls, secured, TLS_CONNECTIONS, |stream| acceptor.accept(stream)).boxed(),
            self.certificate.publish().boxed(),
            self.cluster.watch(updates.0).boxed(),
            self.follow(updates.1).boxed(),
            self.writer.run(self).boxed(),
            review::run(self, missing.0).boxed(),
            review::look_up(self, missing.1).boxed(),
            lookup::run(self).boxed(),
            self.notifier.run().boxed(),
            self.exporter.run().boxed(),
            self.access.tickets.expire().boxed(),
            self.drains.follow(&self.cluster, |node| self.review_node(node)).boxed(),
            self.keep_up().boxed(),
            packing::run(self).boxed(),
        ];
        // This polls only those that were woken. `join!` would poll every watch for each call of an agent.
        FuturesUnordered::from_iter(tasks).count().await;
        Ok(())
    }

    fn operations(self: &Arc<Self>) -> Router {
        let (hub, cluster) = (self.clone(), self.cluster.clone());
        let scrape = move |scraper: http::Scraper| {
            for resource in Cluster::RESOURCES {
                hub.metrics.set(Metric::WatchUp, &[resource], hub.cluster.is_watching(resource).into());
            }
            hub.metrics.set(Metric::HubAgents, &[], hub.agents.calling() as f64);
            hub.metrics.set(Metric::HubLookupsWaiting, &[], hub.lookups.len() as f64);
            hub.metrics.scrape(scraper)
        };
        // Listing a large cluster's Events takes minutes, and agents need not wait for that.
        let unlisted = "the API server has not listed the nodes yet; the log says why";
        http::operations(scrape, move || if cluster.has_listed("nodes") { Ok(()) } else { Err(unlisted.into()) })
    }

    async fn follow(self: &Arc<Self>, mut updates: mpsc::Receiver<ClusterUpdate>) {
        loop {
            let mut batch = Vec::new();
            if updates.recv_many(&mut batch, QUEUE).await == 0 {
                return;
            }
            let is_behind = batch.len() >= QUEUE / 4;
            logged(self.blocking(move |hub| logged(hub.record(batch))).await);
            self.wake.notify_one();
            if !is_behind {
                tokio::time::sleep(GATHER).await;
            }
        }
    }

    fn record(&self, updates: Vec<ClusterUpdate>) -> podvitals_store::Result<()> {
        let (mut seen, mut left, mut nodes, now) = (Vec::new(), Vec::new(), Vec::new(), now());
        for update in updates {
            match update {
                ClusterUpdate::Observed(namespace, observation) => seen.push((namespace, observation)),
                ClusterUpdate::Left(uid) => left.push(uid),
                ClusterUpdate::NodeChanged(node) => nodes.push(node.into()),
                ClusterUpdate::NodesListed => {
                    let is_well = |node: &String| matches!(self.cluster.node(node, now), Some((NodeChange::Back, _)));
                    nodes.extend(self.store.busy_nodes()?.into_iter().filter(|node| !is_well(node)));
                }
            }
        }
        self.metrics.add(Metric::Observations, &["api"], seen.len());
        ownership::record(&self.store, &seen, review::Delays::for_agents(self.agents.len()), now)?;
        ownership::review_unshipped(&self.store, &left, now + HANDOVER)?;
        nodes.iter().try_for_each(|node| self.store.review_node(node, now))
    }

    async fn review_node(self: &Arc<Self>, node: Name) {
        logged(self.blocking(move |hub| logged(hub.store.review_node(&node, now()))).await);
        self.wake.notify_one();
    }

    async fn keep_up(self: &Arc<Self>) {
        loop {
            let chores = |hub: &Hub| {
                hub.certificate.reload(now());
                hub.access.sweep();
                hub.cluster.objects.sweep();
                if Cluster::RESOURCES.iter().all(|resource| hub.cluster.is_watching(resource)) {
                    logged(hub.outages.heartbeat(&hub.store, now()));
                }
                for node in hub.agents.sweep(now()) {
                    tracing::warn!(%node, "an agent has been silent for {}", agents::SILENCE);
                    logged(hub.store.review_node(&node, now()));
                }
                logged(hub.notifier.maintain(&hub.store));
                logged(hub.store.maintain(now()));
                if let Some(oldest) = logged(hub.store.oldest_finished()) {
                    hub.metrics.set(Metric::StoreHistory, &[], oldest.map_or(0.0, |oldest| (now() - oldest).as_secs()));
                }
                hub.metrics.maintain(&hub.store);
            };
            logged(self.blocking(chores).await);
            tokio::time::sleep(UPKEEP).await;
        }
    }
}
