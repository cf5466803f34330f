//! Derives each due pod: adds the hub's facts, indexes it, counts what is the hub's and sets its next review.

mod amend;
mod count;
mod delays;
mod listing;
mod missing;
mod pod;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use podvitals_analysis::Settled;
use podvitals_api::http::Host;
use podvitals_cluster::{Cluster, now};
use podvitals_model::{Span, Timeline};
use podvitals_store::{Listing, Review};
use podvitals_telemetry::logging::{self, logged};
use podvitals_telemetry::metrics::Metric;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::state::Hub;
pub(crate) use delays::{Delays, LATEST};
use missing::Missing;
pub(crate) use missing::look_up;
use pod::{Effects, review};

/// Pods that are derived together, and then indexed in one transaction.
const BATCH: u32 = 64;
/// Lets changes gather, so that a pod is not derived once for each of its observations.
const PAUSE: Duration = Duration::from_millis(100);

/// Reviews until it is dropped.
pub(crate) async fn run(hub: &Arc<Hub>, missing: mpsc::Sender<Missing>) {
    // Until then every pod would seem to be behind no Service.
    let listed = async {
        while !Cluster::RESOURCES.iter().all(|resource| hub.cluster.has_listed(resource)) {
            sleep(PAUSE).await;
        }
    };
    timeout(Duration::from_secs(15), listed).await.ok();
    loop {
        let missing = missing.clone();
        if logged(hub.blocking(move |hub| review_batch(hub, &missing)).await).flatten() != Some(BATCH as usize) {
            timeout(Duration::from_secs(1), hub.wake.notified()).await.ok();
            sleep(PAUSE).await;
        }
    }
}

/// Returns how many pods it reviewed.
fn review_batch(hub: &Hub, missing: &mpsc::Sender<Missing>) -> Option<usize> {
    let now = now();
    let late = logged(hub.store.next_review())?.map(|due| now - due).filter(|late| *late >= Span::ZERO);
    hub.metrics.set(Metric::HubLag, &[], late.unwrap_or_default().as_secs());
    late?;
    let taken = logged(hub.store.take_due(now, BATCH, now + LATEST))?;
    let (count, mut reviewed) = (taken.len(), Vec::new());
    for mut taken in taken {
        match catch_unwind(AssertUnwindSafe(|| review(hub, &mut taken, now))) {
            Ok((timeline, effects)) => reviewed.push((taken, timeline, effects)),
            Err(_) => {
                tracing::error!(uid = %taken.pod.history.uid(), "cannot derive a pod; this is a bug in podvitals");
                hub.count_panic();
            }
        }
    }
    hub.notifier.save();
    let stored = logged(hub.store.conclude(reviewed.iter().map(|(taken, timeline, _)| (taken, timeline))))?;
    for ((taken, timeline, effects), _) in reviewed.iter().zip(stored).filter(|(_, is_stored)| *is_stored) {
        publish(hub, taken, timeline, effects);
        if effects.is_missing {
            // With the queue full, its next review will try again.
            missing.try_send(Missing::new(taken.pod.history.uid(), timeline)).ok();
        }
    }
    let dropped = reviewed.into_iter().flat_map(|(.., effects)| effects.lookups).map(|it| !hub.lookups.push(it));
    hub.metrics.add(Metric::HubLookups, &["dropped"], dropped.filter(|is_dropped| *is_dropped).count());
    Some(count)
}

/// Counts, exports and logs what a review has found, once the store has noted that it did.
fn publish(hub: &Hub, taken: &Review, timeline: &Timeline, effects: &Effects) {
    let uid = taken.pod.history.uid();
    let settled = timeline.findings.iter().filter(|finding| effects.newly_settled.contains(&finding.id));
    hub.metrics.count(timeline, &settled.clone().map(Settled::Finding).collect::<Vec<_>>());
    settled.clone().for_each(|finding| hub.exporter.finding(timeline, finding));
    settled.for_each(|finding| logging::finding(&mut std::io::stdout(), timeline, finding));
    match taken.listing {
        Listing::Live => hub.metrics.show(uid, timeline),
        Listing::Finished | Listing::Unlisted => hub.metrics.forget(uid),
    }
}
