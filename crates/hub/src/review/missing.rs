//! Pods that neither the watch on unscheduled pods nor an agent accounts for.

use std::sync::Arc;

use podvitals_cluster::now;
use podvitals_model::{Name, PodUid, Timeline};
use podvitals_telemetry::logging::logged;
use tokio::sync::mpsc;

use super::Delays;
use crate::ownership;
use crate::state::Hub;

pub(crate) struct Missing {
    namespace: Name,
    name: Name,
    uid: PodUid,
}

impl Missing {
    pub(super) fn new(uid: &PodUid, Timeline { pod, .. }: &Timeline) -> Self {
        Self { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: uid.clone() }
    }
}

/// Asks the API server what became of each, until it is dropped.
pub(crate) async fn look_up(hub: &Arc<Hub>, mut missing: mpsc::Receiver<Missing>) {
    while let Some(Missing { namespace, name, uid }) = missing.recv().await {
        if let Ok(facts) = hub.access.ask(hub.cluster.look_up(&namespace, &name, &uid)).await {
            let seen: Vec<_> = facts.into_iter().map(|observation| (namespace.clone(), observation)).collect();
            logged(hub.blocking(move |hub| logged(ownership::record(&hub.store, &seen, Delays::NONE, now()))).await);
        }
    }
}
