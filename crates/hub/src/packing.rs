//! Keeps the store small: compresses the pods that have come to rest, and reduces healthy ones an hour after their end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use podvitals_analysis::Analyze;
use podvitals_api::http::Host;
use podvitals_cluster::now;
use podvitals_model::PodHistory;
use podvitals_telemetry::logging::logged;

use crate::state::Hub;

/// How often pods are packed. Until then, a search reads each pod that is new or has changed.
const PERIOD: Duration = Duration::from_secs(30);

/// Packs until it is dropped.
pub(super) async fn run(hub: &Arc<Hub>) {
    loop {
        tokio::time::sleep(PERIOD).await;
        logged(hub.blocking(|hub| logged(hub.store.pack(now(), |history| reduce(hub, history)))).await);
    }
}

fn reduce(hub: &Hub, history: &mut PodHistory) {
    let mut reduced = history.clone();
    match catch_unwind(AssertUnwindSafe(|| reduced.reduce(now()))) {
        Ok(()) => *history = reduced,
        Err(_) => hub.count_panic(),
    }
}
