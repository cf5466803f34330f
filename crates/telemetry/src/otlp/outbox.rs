//! A bounded queue of one signal's requests, and its delivery.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result};
use hyper::StatusCode;
use tokio::sync::Notify;
use tokio::time::sleep;

use crate::metrics::{Metric, Metrics};
use crate::post::{Destination, Poster, retry};

/// What a dead collector can cost for each signal, and as much again for the request in flight.
pub const CAPACITY: usize = 512 << 10;
/// How long records wait to be batched.
const LINGER: Duration = Duration::from_secs(1);

/// Reasons for `events_dropped_total`.
const FULL: &str = "otlp_full";
const REJECTED: &str = "otlp_rejected";

pub(super) struct Outbox {
    poster: Poster,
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
    pub(super) fn new(to: Destination, metrics: Metrics) -> Result<Self> {
        let poster = Poster::new(to).context(
            "cannot set up TLS for OTLP: check OTEL_EXPORTER_OTLP_CERTIFICATE, _CLIENT_CERTIFICATE and _CLIENT_KEY",
        )?;
        for reason in [FULL, REJECTED] {
            metrics.add(Metric::EventsDropped, &[reason], 0);
        }
        Ok(Self { poster, metrics, queue: Mutex::default(), filled: Notify::new() })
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
            retry("export to the OTLP collector", u32::MAX, || self.flush()).await.ok();
        }
    }

    /// Sends what is queued, which stays queued if it is worth another try.
    pub(super) async fn flush(&self) -> Result<()> {
        let Queue { bytes, requests } = self.queue().clone();
        if requests == 0 {
            return Ok(());
        }
        let length = bytes.len();
        let reply = self.poster.post("application/x-protobuf", bytes).await?;
        match reply.status {
            StatusCode::TOO_MANY_REQUESTS
            | StatusCode::BAD_GATEWAY
            | StatusCode::SERVICE_UNAVAILABLE
            | StatusCode::GATEWAY_TIMEOUT => return Err(reply.into()),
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
