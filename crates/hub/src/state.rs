//! What the hub's tasks share.

use std::sync::Arc;

use podvitals_api::http::Host;
use podvitals_cluster::{Cluster, now};
use podvitals_model::{PodHistory, Span, Time};
use podvitals_store::{Store, StoredPod};
use podvitals_telemetry::metrics::{INTERNAL_ERROR, Metric, Metrics};
use tokio::sync::{Notify, Semaphore};

use crate::access::Access;
use crate::agents::Agents;
use crate::lookup_queue::Queue;
use crate::note::Note;
use crate::outages::Outages;
use crate::tls::Certificate;

pub(crate) struct Hub {
    pub(crate) store: Store,
    pub(crate) cluster: Cluster,
    pub(crate) access: Arc<Access>,
    pub(crate) agents: Agents,
    pub(crate) outages: Outages,
    pub(crate) metrics: Metrics,
    pub(crate) certificate: Arc<Certificate>,
    pub(crate) retention: Span,
    /// When its store was new.
    pub(crate) counting_since: Time,
    /// Each lets one batch into memory.
    pub(crate) turns: Arc<Semaphore>,
    pub(crate) lookups: Queue,
    /// Tells the reviewer that a pod may be due.
    pub(crate) wake: Notify,
}

impl Hub {
    /// Runs `work` off the runtime's thread, as all that touches the store must.
    pub(crate) async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> T + Send + 'static,
    ) -> Result<T, tokio::task::JoinError> {
        let hub = self.clone();
        tokio::task::spawn_blocking(move || work(&hub)).await
    }

    /// A stored history with what the hub has derived, which is laid over it each time and never stored in it.
    pub(crate) fn overlay(&self, mut history: PodHistory, note: &Note, is_finished: bool) -> PodHistory {
        let outages = self.outages.of(&history, is_finished, now());
        let derived = note.observations(&history);
        history.extend(outages.into_iter().chain(derived));
        history
    }
}

impl Host for Hub {
    fn history(&self, pod: StoredPod) -> PodHistory {
        self.overlay(pod.history, &Note::read(pod.note.as_deref()), pod.is_finished)
    }

    fn count_panic(&self) {
        self.metrics.add(Metric::EventsDropped, &[INTERNAL_ERROR], 1);
    }
}
