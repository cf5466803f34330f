//! A bounded queue of one signal's requests, and its delivery.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{BackoffBuilder, ExponentialBuilder};
use hyper::{Request, StatusCode, header};
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use super::settings::Endpoint;
use crate::metrics::{Metric, Metrics};

/// What a dead collector can cost for each signal, and as much again for the request in flight.
pub const CAPACITY: usize = 512 << 10;
/// How long records wait for company.
const LINGER: Duration = Duration::from_secs(1);
const SLOWEST_RETRY: Duration = Duration::from_secs(60);

/// Reasons for `events_dropped_total`.
const FULL: &str = "otlp_full";
const REJECTED: &str = "otlp_rejected";

pub(super) struct Outbox {
    client: kube::Client,
    endpoint: Endpoint,
    metrics: Metrics,
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Clone, Default)]
struct Queue {
    bytes: Vec<u8>,
    requests: usize,
}

impl Outbox {
    pub(super) fn new(endpoint: Endpoint, metrics: Metrics) -> Result<Self> {
        let client = endpoint.connection.clone().try_into().context(
            "cannot set up TLS for OTLP: check OTEL_EXPORTER_OTLP_CERTIFICATE (the image has no roots of its own)",
        )?;
        for reason in [FULL, REJECTED] {
            metrics.add(Metric::EventsDropped, &[reason], 0);
        }
        Ok(Self { client, endpoint, metrics, queue: Mutex::default(), filled: Notify::new() })
    }

    pub(super) fn push(&self, request: &[u8]) {
        let mut queue = self.queue();
        if queue.bytes.len() + request.len() > CAPACITY {
            return self.metrics.add(Metric::EventsDropped, &[FULL], 1);
        }
        queue.bytes.extend_from_slice(request);
        queue.requests += 1;
        self.filled.notify_one();
    }

    /// Delivers until it is dropped.
    pub(super) async fn run(&self) {
        loop {
            self.filled.notified().await;
            sleep(LINGER).await;
            let pauses = ExponentialBuilder::new().with_min_delay(2 * LINGER).with_max_delay(SLOWEST_RETRY);
            for pause in pauses.without_max_times().build() {
                let Err(error) = self.flush().await else { break };
                tracing::warn!("cannot export to the OTLP collector, and will try again in {pause:?}: {error:#}");
                sleep(pause).await;
            }
        }
    }

    /// Sends what is queued, which stays queued if it is worth another try.
    pub(super) async fn flush(&self) -> Result<()> {
        let Queue { bytes, requests } = self.queue().clone();
        if requests == 0 {
            return Ok(());
        }
        let (length, path) = (bytes.len(), self.endpoint.url.path_and_query().map_or("/", |path| path.as_str()));
        let request = Request::post(path)
            .header(header::CONTENT_TYPE, "application/x-protobuf")
            .header(header::USER_AGENT, concat!("podvitals/", env!("CARGO_PKG_VERSION")))
            .body(bytes.into())?;
        match timeout(self.endpoint.timeout, self.client.send(request)).await??.status() {
            status @ (StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT) => bail!("it answered {status}"),
            status if status.is_success() => {}
            status => {
                tracing::warn!("the OTLP collector answered {status}, so {requests} traces or findings are lost");
                self.metrics.add(Metric::EventsDropped, &[REJECTED], requests);
            }
        }
        let mut queue = self.queue();
        *queue = Queue { bytes: queue.bytes.split_off(length), requests: queue.requests - requests };
        Ok(())
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
