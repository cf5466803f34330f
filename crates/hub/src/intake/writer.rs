//! Stores the batches of many agents in one transaction, since a commit costs far more than a small batch does.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::http::StatusCode;
use podvitals_api::http::Problem;
use podvitals_cluster::now;
use podvitals_telemetry::logging::logged;
use podvitals_telemetry::metrics::Metric;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, oneshot};
use tokio::time::sleep;

use super::batch::{Batch, Contents, Dispute};
use super::{MALFORMED, NOT_ITS_OWN};
use crate::ownership::{self, Receipt};
use crate::review::Delays;
use crate::state::Hub;

/// After a commit, batches gather for this long. One that comes to an idle hub is stored at once.
const GATHER: Duration = Duration::from_millis(50);
/// Batches in memory at once: this many small ones, or 16 of any size. The others wait unread.
const TURNS: u32 = 256;
const TURNS_OF_A_LARGE_BATCH: u32 = TURNS / 16;
const SMALL_BYTES: u64 = 16 << 10;

/// Leave to have a batch in memory. The writer shares it, since its work goes on even if the request is given up.
pub(super) type Turn = Arc<OwnedSemaphorePermit>;

pub(crate) struct Writer {
    turns: Arc<Semaphore>,
    waiting: Mutex<Vec<Waiting>>,
    added: Notify,
}

struct Waiting {
    batch: Batch,
    turn: Turn,
    outcome: oneshot::Sender<Outcome>,
}

pub(super) enum Outcome {
    /// The node's store has been received up to `sequence`, and that is committed.
    Stored { sequence: i64, refused: usize },
    /// Nothing was stored. It is to be handed in again, with a verdict on each of these.
    Disputed(Vec<Dispute>),
}

impl Writer {
    pub(crate) fn new() -> Self {
        Self { turns: Semaphore::new(TURNS as usize).into(), waiting: Mutex::default(), added: Notify::new() }
    }

    /// Waits until there is room for a batch of that size, if that is declared.
    pub(super) async fn turn(&self, bytes: Option<u64>) -> Result<Turn, Problem> {
        let turns = if bytes.is_some_and(|bytes| bytes <= SMALL_BYTES) { 1 } else { TURNS_OF_A_LARGE_BATCH };
        self.turns.clone().acquire_many_owned(turns).await.map(Arc::new).map_err(Problem::internal)
    }

    pub(super) async fn store(&self, batch: Batch, turn: Turn) -> Result<Outcome, Problem> {
        let (outcome, stored) = oneshot::channel();
        self.waiting().push(Waiting { batch, turn, outcome });
        self.added.notify_one();
        let failed = "the hub could not store the batch; its log has the cause";
        stored.await.map_err(|_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, failed))
    }

    /// Stores what waits, until it is dropped.
    pub(crate) async fn run(&self, hub: &Arc<Hub>) {
        loop {
            self.added.notified().await;
            let group = std::mem::take(&mut *self.waiting());
            // An agent that is catching up sends its next batch only when this one is acknowledged.
            let is_hurried = group.iter().any(|waiting| waiting.turn.num_permits() > 1);
            let store = move |hub: &Hub| {
                let outcomes = logged(store_together(hub, group.iter().map(|waiting| &waiting.batch)));
                for (waiting, outcome) in group.into_iter().zip(outcomes.unwrap_or_default()) {
                    waiting.outcome.send(outcome).ok();
                }
            };
            logged(hub.blocking(store).await);
            if !is_hurried {
                sleep(GATHER).await;
            }
        }
    }

    fn waiting(&self) -> MutexGuard<'_, Vec<Waiting>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn store_together<'a>(hub: &Hub, batches: impl Iterator<Item = &'a Batch>) -> podvitals_store::Result<Vec<Outcome>> {
    let batches = Vec::from_iter(batches.map(Batch::read));
    let (delays, now) = (Delays::for_agents(hub.agents.len()), now());
    let receipts: Vec<Result<Receipt, Vec<Dispute>>> = hub.store.transaction(|writes| {
        // In turn, so that where two nodes name one pod, the second disputes it.
        let receive = |batch: &Contents| match batch.disputes(writes, hub)? {
            disputes if disputes.is_empty() => ownership::receive(writes, &batch.shipment, delays, now).map(Ok),
            disputes => Ok(Err(disputes)),
        };
        batches.iter().map(receive).collect()
    })?;
    let stored = receipts.iter().flatten().map(|receipt| receipt.stored).sum();
    hub.metrics.add(Metric::Observations, &["agent"], stored);
    if receipts.iter().flatten().any(|receipt| receipt.is_taken) {
        hub.wake.notify_one();
    }
    let outcome = |(batch, receipt): (&Contents, Result<Receipt, _>)| match receipt {
        Ok(receipt) => Outcome::Stored { sequence: receipt.sequence, refused: count_refused(hub, batch, receipt) },
        Err(disputes) => Outcome::Disputed(disputes),
    };
    Ok(batches.iter().zip(receipts).map(outcome).collect())
}

fn count_refused(hub: &Hub, batch: &Contents, receipt: Receipt) -> usize {
    let counts = [(MALFORMED, batch.unreadable), (NOT_ITS_OWN, batch.foreign + receipt.refused)];
    let mut refused = 0;
    for (reason, count) in counts.into_iter().filter(|(_, count)| receipt.is_taken && *count > 0) {
        tracing::warn!(node = %batch.shipment.node, reason, count, "refused some of an agent's observations");
        hub.metrics.add(Metric::HubRefusals, &[reason], 1);
        refused += count;
    }
    refused
}
