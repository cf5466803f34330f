//! A list and a watch that know when they were blind.
//!
//! `kube::runtime::watcher` hides bookmarks and reconnects in silence, so its user cannot tell a quiet node from a dead
//! connection, nor a fresh event from one replayed after an outage. Verdicts depend on both.

use std::fmt::Debug;
use std::pin::pin;
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::StreamExt;
use kube::api::{ListParams, Request, VersionMatch, WatchEvent, WatchParams};
use kube::core::Status;
use kube::{Api, ResourceExt};
use podvitals_model::observation::Delivery;
use podvitals_model::{Span, Time};
use serde::de::DeserializeOwned;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::clock::now;
use crate::list;

/// How long a request may take to open, and a list may stand still.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// The API server sends a bookmark every minute, so a watch that is quiet for this long is opened again.
const SILENCE: Duration = Duration::from_secs(75);
/// What arrives this soon after an outage is taken for a replay.
const CATCH_UP: Duration = Duration::from_secs(1);
/// A shorter break delays events no more than a busy API server does, so it is not an outage.
const TOLERANCE: Span = Span::secs(2);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const SLOWEST_RETRY: Duration = Duration::from_secs(30);

/// What a watch tells its user.
pub(crate) enum Event<K> {
    /// A list begins. Each of its objects comes as `Applied`.
    Listing,
    /// The list is complete.
    Listed,
    Applied(K, Delivery),
    Deleted(K, Delivery),
    /// Changes have not been arriving since then.
    Down(Time),
    /// They arrive again, and those that were missed have been delivered.
    Up(Time),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the API server refused: {0}. Give this service account list and watch on pods, as the chart does")]
    Refused(String),
    #[error("the watch has expired")]
    Expired,
    #[error("cannot reach the API server: {0}. Check that network policy lets this pod reach the kubernetes Service")]
    Unreachable(String),
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if matches!(status.code, 401 | 403) => Self::Refused(status.message),
            kube::Error::Api(status) if status.code == 410 || is_too_new(&status) => Self::Expired,
            error => {
                let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source());
                Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
            }
        }
    }
}

impl From<tokio::time::error::Elapsed> for Failure {
    fn from(_: tokio::time::error::Elapsed) -> Self {
        Self::Unreachable(format!("no answer in {REQUEST_TIMEOUT:?}"))
    }
}

#[derive(Clone, Copy)]
enum Health {
    Live,
    /// The watch ended at this time, and no other has taken over yet.
    Broken(Time),
    /// Nothing has been heard since this time, which is an outage only if something was missed.
    Quiet(Time),
    /// [`Event::Down`] has been sent with this time.
    Down(Time),
}

/// The state of one watch.
pub(crate) struct Watch<K, F> {
    api: Api<K>,
    fields: String,
    handler: F,
    /// The last resource version seen.
    version: Option<String>,
    must_list: bool,
    health: Health,
    retries: ExponentialBackoff,
}

impl<K, F> Watch<K, F>
where
    K: kube::Resource + Clone + Debug + DeserializeOwned + Send + 'static,
    F: AsyncFnMut(Event<K>),
{
    pub(crate) fn new(api: Api<K>, fields: String, handler: F) -> Self {
        Self { api, fields, handler, version: None, must_list: true, health: Health::Broken(now()), retries: retries() }
    }

    /// Watches until it is dropped. It lists again whenever `relist` is notified.
    pub(crate) async fn run(mut self, relist: &Notify) -> ! {
        loop {
            let began = Instant::now();
            let result = if self.must_list { self.list().await } else { self.follow(relist).await };
            if let Health::Live = self.health {
                self.health = Health::Broken(now());
            }
            let was_steady = began.elapsed() > SLOWEST_RETRY;
            if was_steady {
                self.retries = retries();
            }
            match result {
                Ok(Progress::Listed) => continue,
                Ok(Progress::Ended) if was_steady => continue,
                Ok(Progress::Ended) => {}
                Err(Failure::Expired) => {
                    // If the list itself was refused, any version will have to do.
                    self.version.take_if(|_| self.must_list);
                    self.must_list = true;
                }
                Err(failure) => {
                    tracing::warn!("{failure}");
                    self.admit_outage().await;
                }
            }
            sleep(self.retries.next().unwrap_or(SLOWEST_RETRY)).await;
        }
    }

    /// Lists from the API server's cache, as kubelet does, but never from a state older than the last seen.
    async fn list(&mut self) -> Result<Progress, Failure> {
        let version = self.version.as_deref().unwrap_or("0");
        let params = ListParams::default().fields(&self.fields).at(version).matching(VersionMatch::NotOlderThan);
        let request = Request::new(self.api.resource_url()).list(&params).map_err(kube::Error::BuildRequest)?;
        let client = self.api.clone().into_client();
        let body = timeout(REQUEST_TIMEOUT, client.request_stream(request)).await??;
        self.admit_outage().await;
        let began = now();
        (self.handler)(Event::Listing).await;
        let each = async |object| (self.handler)(Event::Applied(object, Delivery::Listed)).await;
        let version = list::read(body, REQUEST_TIMEOUT, each).await;
        (self.version, self.must_list) = (version.map_err(|error| Failure::Unreachable(error.to_string()))?, false);
        (self.handler)(Event::Listed).await;
        if !matches!(self.health, Health::Down(_)) {
            self.health = Health::Broken(began);
        }
        Ok(Progress::Listed)
    }

    /// Follows one watch request to its end.
    async fn follow(&mut self, relist: &Notify) -> Result<Progress, Failure> {
        // Spread, so that agents which started together do not come back together. kube allows less than 295.
        let params = WatchParams::default().fields(&self.fields).timeout(fastrand::u32(240..290));
        let (api, version) = (self.api.clone(), self.version.clone().unwrap_or_default());
        let mut events = pin!(timeout(REQUEST_TIMEOUT, api.watch(&params, &version)).await??);
        if let Health::Broken(_) = self.health {
            self.admit_outage().await;
        }
        if let Health::Broken(_) = self.health {
            self.health = Health::Live;
        }
        let (mut heard, mut deadline) = (now(), Instant::now() + CATCH_UP);
        let mut catching_up = true;
        loop {
            let next = tokio::select! {
                next = timeout_at(deadline, events.next()) => next,
                () = relist.notified(), if !catching_up => return Err(Failure::Expired),
            };
            let event = match next {
                Ok(Some(event)) => event?,
                Ok(None) => return Ok(Progress::Ended),
                Err(_) if catching_up => {
                    if let Health::Down(since) = std::mem::replace(&mut self.health, Health::Live) {
                        tracing::info!("the watch is back after {}", now() - since);
                        (self.handler)(Event::Up(since)).await;
                    }
                    (catching_up, deadline) = (false, Instant::now() + SILENCE);
                    continue;
                }
                Err(_) => {
                    self.health = Health::Quiet(heard);
                    return Ok(Progress::Ended);
                }
            };
            self.deliver(event).await?;
            heard = now();
            if !catching_up {
                deadline = Instant::now() + SILENCE;
            }
        }
    }

    async fn deliver(&mut self, event: WatchEvent<K>) -> Result<(), Failure> {
        let (object, event): (_, fn(K, Delivery) -> Event<K>) = match event {
            WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, Event::Applied),
            WatchEvent::Deleted(object) => (object, Event::Deleted),
            WatchEvent::Bookmark(bookmark) => {
                self.version = Some(bookmark.metadata.resource_version);
                return Ok(());
            }
            WatchEvent::Error(status) => return Err(kube::Error::Api(status).into()),
        };
        self.admit_outage().await;
        self.version = object.resource_version();
        let delivery = if let Health::Down(_) = self.health { Delivery::Listed } else { Delivery::Watched };
        (self.handler)(event(object, delivery)).await;
        Ok(())
    }

    /// Says that the watch is down, if it has been for long enough to matter.
    async fn admit_outage(&mut self) {
        match self.health {
            Health::Broken(since) if now() - since < TOLERANCE => {}
            Health::Broken(since) | Health::Quiet(since) => {
                self.health = Health::Down(since);
                (self.handler)(Event::Down(since)).await;
            }
            Health::Live | Health::Down(_) => {}
        }
    }
}

enum Progress {
    Listed,
    Ended,
}

/// Jitter adds up to as much again.
fn retries() -> ExponentialBackoff {
    let delays = ExponentialBuilder::new().with_min_delay(FIRST_RETRY / 2).with_max_delay(SLOWEST_RETRY / 2);
    delays.with_jitter().without_max_times().build()
}

/// A server that was restored to an earlier state says this of a version that it has not reached.
fn is_too_new(status: &Status) -> bool {
    status.details.iter().flat_map(|details| &details.causes).any(|cause| cause.reason == "ResourceVersionTooLarge")
}
