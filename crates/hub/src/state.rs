//! What the hub's tasks share.

use std::borrow::Cow;
use std::sync::Arc;

use podvitals_api::http::{Host, ServiceFilters};
use podvitals_cluster::{Cluster, now};
use podvitals_model::service::ServiceSummary;
use podvitals_model::status::HubStatus;
use podvitals_model::{Name, Observation, PodHistory, Span, Time};
use podvitals_store::{Store, StoredPod};
use podvitals_telemetry::metrics::{INTERNAL_ERROR, Metric, Metrics};
use podvitals_telemetry::otlp::Exporter;
use tokio::sync::Notify;

use crate::access::Access;
use crate::agents::Agents;
use crate::drains::Drains;
use crate::intake::Writer;
use crate::lookup_queue::Queue;
use crate::note::Note;
use crate::notify::Notifier;
use crate::outages::Outages;
use crate::tls::Certificate;

/// A busy hub is this far behind with its reviews now and then.
const USUAL_LAG: Span = Span::secs(10);
/// After a start, a pod that waits for its review may be in no list at all.
const USUAL_LAG_AT_START: Span = Span::secs(1);

pub(crate) struct Hub {
    pub(crate) store: Store,
    pub(crate) cluster: Cluster,
    pub(crate) access: Arc<Access>,
    pub(crate) agents: Agents,
    pub(crate) outages: Outages,
    pub(crate) metrics: Metrics,
    pub(crate) notifier: Notifier,
    pub(crate) exporter: Exporter,
    pub(crate) certificate: Arc<Certificate>,
    pub(crate) retention: Span,
    /// Its store is lost with its pod.
    pub(crate) ephemeral_store: bool,
    /// When its store was new.
    pub(crate) counting_since: Time,
    pub(crate) writer: Writer,
    pub(crate) drains: Drains,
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
    pub(crate) fn overlaid<'a>(&self, pod: &'a StoredPod, note: &Note) -> Cow<'a, PodHistory> {
        let mut history = Cow::Borrowed(&pod.history);
        for observation in self.overlay(pod, note) {
            history.to_mut().insert(observation);
        }
        history
    }

    fn overlay(&self, StoredPod { history, is_finished, .. }: &StoredPod, note: &Note) -> Vec<Observation> {
        [self.outages.of(history, *is_finished, now()), note.observations(history)].concat()
    }
}

impl Host for Hub {
    fn history(&self, mut pod: StoredPod) -> PodHistory {
        let overlay = self.overlay(&pod, &Note::read(pod.note.as_deref()));
        pod.history.extend(overlay);
        pod.history
    }

    fn status(&self) -> podvitals_store::Result<Option<HubStatus>> {
        let now = now();
        let usual_lag = if self.agents.is_starting(now) { USUAL_LAG_AT_START } else { USUAL_LAG };
        let unwatched = Cluster::RESOURCES.into_iter().filter(|resource| !self.cluster.is_watching(resource));
        Ok(Some(HubStatus {
            as_of: now,
            unwatched: unwatched.map(Name::from).collect(),
            agents_awaited: self.agents.awaited(&self.cluster.node_names(), now),
            agents_resending: self.agents.resending(),
            lag: self.store.next_review()?.map(|due| now - due).filter(|lag| *lag > usual_lag),
            store_since: self.counting_since,
            retention: self.retention,
            ephemeral_store: self.ephemeral_store,
        }))
    }

    fn store_since(&self) -> Option<Time> {
        Some(self.counting_since)
    }

    fn services(&self, ServiceFilters { namespace, name, address }: &ServiceFilters) -> Option<Vec<ServiceSummary>> {
        self.cluster.read_services(|services| {
            let matches = |service: &&ServiceSummary| {
                namespace.as_ref().is_none_or(|namespace| service.namespace == *namespace)
                    && name.as_ref().is_none_or(|name| service.name == *name)
                    && address.is_none_or(|address| service.addresses.contains(&address))
            };
            services.all().map(|service| &service.summary).filter(matches).cloned().collect()
        })
    }

    fn count_panic(&self) {
        self.metrics.add(Metric::EventsDropped, &[INTERNAL_ERROR], 1);
    }
}
