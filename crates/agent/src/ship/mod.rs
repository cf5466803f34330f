//! Sends an agent's store to the hub. The hub remembers how far it has got, so the agent need not.

mod link;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::http::Uri;
use backon::{BackoffBuilder, ExponentialBuilder};
use podvitals_cluster::now;
use podvitals_model::{Observation, Span, Time};
use podvitals_store::{Position, Store};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use link::Link;
use podvitals_api::protocol::{BATCH_BYTES, HEARTBEAT, Header};
use podvitals_model::policy::Urgency;
use podvitals_telemetry::metrics::{Metric, Metrics};

/// How long a death waits for the observations that come with it.
const TICK: Duration = Duration::from_millis(250);
/// How long any other change waits to be batched.
const GATHER: Duration = Duration::from_secs(2);
const EXCHANGE_TIMEOUT: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);
/// A slower exchange says too little about the clocks.
const QUICK_EXCHANGE: Span = Span::secs(1);
/// How long a stopping agent tries to send what is left.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(3);

/// The flags that connect an agent to the hub.
#[derive(clap::Args)]
#[group(id = "hub")]
#[command(next_help_heading = "Hub")]
pub struct Options {
    /// Send observations to the hub at this address, such as https://podvitals-hub.podvitals.svc:9443
    #[arg(long, value_name = "URL", value_parser = https_url, requires_all = ["hub_ca", "hub_token_file"])]
    pub hub_url: Option<Uri>,
    /// The certificate of the authority that signed the hub's, in PEM form
    #[arg(long, value_name = "FILE", requires = "hub_url")]
    pub hub_ca: Option<PathBuf>,
    /// This pod's service account token for the audience `podvitals`
    #[arg(long, value_name = "FILE", requires = "hub_url")]
    pub hub_token_file: Option<PathBuf>,
}

fn https_url(text: &str) -> Result<Uri, &'static str> {
    let is_bare = |url: &Uri| url.scheme_str() == Some("https") && url.path_and_query().is_none_or(|path| path == "/");
    text.parse().ok().filter(is_bare).ok_or("expected https://HOST:PORT")
}

/// Ships one store, or with no hub, does nothing.
pub struct Shipper(Option<Shipping>);

struct Shipping {
    store: Store,
    metrics: Metrics,
    link: Link,
    /// How far the hub has the store, once it has said so.
    acknowledged: Option<Position>,
    clock_offset: Option<Span>,
    /// When the last call began, on both clocks.
    called: (Time, Instant),
}

impl Shipper {
    /// Connects to nothing until it runs.
    pub fn new(options: Options, store: Store, metrics: Metrics) -> Self {
        let Options { hub_url: Some(url), hub_ca: Some(ca), hub_token_file: Some(token) } = options else {
            return Self(None);
        };
        metrics.set(Metric::HubConnected, &[], 0.0);
        Self(Some(Shipping {
            store,
            metrics,
            link: Link::new(url, ca, token),
            acknowledged: None,
            clock_offset: None,
            called: (now(), Instant::now()),
        }))
    }

    /// Ships through any outage, until it is dropped.
    pub async fn run(&mut self) {
        let Some(shipping) = &mut self.0 else { return std::future::pending().await };
        // Jitter adds up to as much again, so that agents which lost the hub together do not come back together.
        let delays = ExponentialBuilder::new().with_min_delay(FIRST_RETRY / 2).with_max_delay(SLOWEST_RETRY / 2);
        let delays = delays.with_jitter().without_max_times();
        let (mut retries, mut was_up) = (delays.build(), None);
        loop {
            let result = shipping.catch_up().await;
            shipping.metrics.set(Metric::HubConnected, &[], result.is_ok().into());
            let retry = retries.next().unwrap_or(SLOWEST_RETRY);
            match (&result, was_up.replace(result.is_ok())) {
                (Ok(_), Some(true)) => {}
                (Ok(_), _) => tracing::info!("the hub has all that this agent has seen"),
                (Err(error), Some(false)) if retry < SLOWEST_RETRY / 2 => tracing::debug!("still no hub: {error:#}"),
                (Err(error), _) => tracing::warn!("cannot reach the hub, which will be sent the rest later: {error:#}"),
            }
            if let Ok(shipped) = result {
                retries = delays.build();
                shipping.wait_for_changes(shipped).await;
            } else {
                timeout(retry, shipping.link.ca_changed()).await.ok();
            }
        }
    }

    /// Sends what is left, if that is quick. Otherwise the next agent on this node will.
    pub async fn finish(&mut self) {
        if let Some(shipping) = &mut self.0
            && !matches!(timeout(FLUSH_TIMEOUT, shipping.catch_up()).await, Ok(Ok(_)))
        {
            tracing::warn!("stopping with observations that the hub does not have yet");
        }
    }
}

impl Shipping {
    /// Sends batches until the hub has them all, and at least one. Returns where the store ends.
    async fn catch_up(&mut self) -> Result<Position> {
        let mut connection = timeout(EXCHANGE_TIMEOUT, self.link.connect()).await.context("connecting")??;
        let mut has_called = false;
        loop {
            // After a step of the clock an empty call goes first, so that no batch goes with the old offset.
            let (time, instant) = std::mem::replace(&mut self.called, (now(), Instant::now()));
            if (self.called.0 - time - Span::from(instant.elapsed())).abs() >= Span::secs(1) {
                self.acknowledged = None;
            }
            let (start, mut lines, mut end) =
                self.store.read_after(self.acknowledged.unwrap_or_default(), BATCH_BYTES)?;
            if self.acknowledged.is_none() {
                (lines, end) = (String::new(), start);
            } else if lines.is_empty() && has_called {
                return Ok(end);
            }
            let (after, through, clock_offset) = (start.sequence, end.sequence, self.clock_offset);
            let sent = now();
            let exchange = connection.send(Header { epoch: start.epoch, after, through, clock_offset }, lines);
            let answer = timeout(EXCHANGE_TIMEOUT, exchange).await.context("waiting for its answer")??;
            let took = now() - sent;
            if (Span::ZERO..QUICK_EXCHANGE).contains(&took) {
                self.clock_offset = Some(sent + took * 0.5 - answer.time);
            }
            ensure!(answer.sequence != after || after == through, "it took nothing of a batch");
            if answer.refused > 0 {
                tracing::warn!(count = answer.refused, "the hub refused observations; its log says why");
                self.metrics.add(Metric::EventsDropped, &["refused_by_hub"], answer.refused);
            }
            (self.acknowledged, has_called) = (Some(Position { sequence: answer.sequence, ..start }), true);
        }
    }

    /// Returns when what has been stored after `seen` should go, or it is time for a heartbeat.
    async fn wait_for_changes(&self, mut seen: Position) {
        // Spread, so that agents which started together do not call together.
        let mut deadline =
            Instant::now() + Duration::from_secs_f64(HEARTBEAT.as_secs() * (1.0 - fastrand::f64() / 3.0));
        while Instant::now() < deadline && timeout_at(deadline, self.store.appended()).await.is_ok() {
            sleep(TICK).await;
            let Ok((_, lines, end)) = self.store.read_after(seen, BATCH_BYTES) else { continue };
            let observations = lines.lines().filter_map(Observation::parse);
            match observations.map(|observation| observation.fact.policy().urgency).max() {
                Some(Urgency::Death) => return,
                _ if lines.len() > BATCH_BYTES => return,
                Some(Urgency::Prompt) => deadline = deadline.min(Instant::now() + GATHER),
                Some(Urgency::Routine) | None => {}
            }
            seen = end;
        }
    }
}
