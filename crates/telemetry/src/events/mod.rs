//! Writes findings as Kubernetes Events, on the pod and on its workload.
//!
//! An Event's name follows from its object and its finding's code, and its count is kept by the API server. So repeats
//! fold into one Event across restarts of the hub, with no state here.

mod body;
mod queue;
mod subject;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, bail};
use hyper::Method;
use podvitals_cluster::{Objects, now, send};
use podvitals_model::observation::LookupFailure;
use serde_json::Value;
use tokio::sync::Notify;
use tokio::time::{sleep, timeout};

use crate::metrics::{Metric, Metrics};
use crate::notice::Notice;
use crate::post::retry;
use queue::{On, Queue};
use subject::Subject;

/// Between two Events, so that there are at most 5 a second. Each takes a read and a write.
const PAUSE: Duration = Duration::from_millis(200);
/// Before each round. It lets replicas gather, so that their workload's Event is written once for many.
const LINGER: Duration = Duration::from_secs(2);
/// The most Events of pods in one round, and of workloads.
const ROUND: usize = 25;
const TIMEOUT: Duration = Duration::from_secs(10);
/// After this many failures, an Event no longer holds up the others.
const TRIES: u32 = 8;

const TO: &str = "events";
/// Reasons for `events_dropped_total`.
const FULL: &str = "kube_events_full";
const REJECTED: &str = "kube_events_rejected";

/// The Events that wait, and their writer.
pub struct Events {
    client: kube::Client,
    objects: Objects,
    metrics: Metrics,
    queue: Mutex<Queue>,
    filled: Notify,
}

impl Events {
    /// It writes nothing until [`Self::run`] runs.
    pub fn new(client: kube::Client, objects: Objects, metrics: Metrics) -> Self {
        [FULL, REJECTED].into_iter().for_each(|reason| metrics.add(Metric::EventsDropped, &[reason], 0));
        metrics.add(Metric::HubNotifications, &[TO], 0);
        metrics.set(Metric::HubNotificationsWaiting, &[TO], 0.0);
        Self { client, objects, metrics, queue: Mutex::default(), filled: Notify::new() }
    }

    /// Queues the notice for its pod and its workload.
    pub fn push(&self, notice: &Notice) {
        let mut queue = self.queue();
        self.metrics.add(Metric::EventsDropped, &[FULL], queue.push(notice));
        self.metrics.set(Metric::HubNotificationsWaiting, &[TO], queue.len() as f64);
        self.filled.notify_one();
    }

    /// Writes until it is dropped.
    pub async fn run(&self) {
        loop {
            while self.queue().len() == 0 {
                self.filled.notified().await;
            }
            sleep(LINGER).await;
            let round = self.queue().take(ROUND);
            for (on, notice) in round {
                retry("write an Event", TRIES, || self.write(on, &notice))
                    .await
                    .unwrap_or_else(|error| self.lose(&error));
                sleep(PAUSE).await;
            }
            self.metrics.set(Metric::HubNotificationsWaiting, &[TO], self.queue().len() as f64);
        }
    }

    /// An error is worth another try.
    async fn write(&self, on: On, notice: &Notice) -> Result<()> {
        let subject = match on {
            On::Pod => Ok(Subject::pod(notice)),
            On::Workload => Subject::workload(&self.objects, notice).await,
        };
        match subject {
            Ok(Some(subject)) => match timeout(TIMEOUT, self.create_or_update(&subject, on, notice)).await? {
                Ok(()) => self.metrics.add(Metric::HubNotifications, &[TO], 1),
                // Its namespace is gone, or is being deleted.
                Err(kube::Error::Api(status)) if status.code == 404 || status.message.contains("being terminated") => {}
                Err(kube::Error::Api(status)) if matches!(status.code, 400 | 403 | 422) => self.lose(&status.message),
                Err(error) => return Err(error.into()),
            },
            Ok(None) => {}
            Err(LookupFailure::Refused) => self.lose(&"the hub may not look up its workload"),
            Err(LookupFailure::Slow | LookupFailure::Error) => bail!("the look-up of its workload failed"),
        }
        Ok(())
    }

    /// Through the core API, since `events.k8s.io` lets no note change, and a cause may come after its finding.
    async fn create_or_update(&self, subject: &Subject, on: On, notice: &Notice) -> kube::Result<()> {
        let (events, name) = (format!("/api/v1/namespaces/{}/events", subject.namespace), body::name(subject, notice));
        let event = format!("{events}/{name}");
        match send::<Value>(&self.client, Method::GET, &event, None).await {
            Ok(known) => {
                let count = known["count"].as_u64().unwrap_or(1);
                send::<Value>(&self.client, Method::PATCH, &event, Some(body::update(on, notice, count, now()))).await
            }
            Err(kube::Error::Api(status)) if status.code == 404 => {
                send(&self.client, Method::POST, &events, Some(body::new(&name, subject, on, notice, now()))).await
            }
            Err(error) => Err(error),
        }
        .map(drop)
    }

    fn lose(&self, why: &dyn std::fmt::Display) {
        tracing::warn!("an Event is lost: {why}");
        self.metrics.add(Metric::EventsDropped, &[REJECTED], 1);
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
