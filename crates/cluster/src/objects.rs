//! Reads single objects and short lists from the API server: each once for a while, and few each second.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use kube::Client;
use kube::core::Request;
use kube::core::params::{GetParams, ListParams};
use podvitals_model::observation::LookupFailure;
use podvitals_model::{Span, Time};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::OnceCell;
use tokio::time::{Instant, sleep_until, timeout};

use crate::clock::now;

/// Between two requests, so that at most 20 arrive in a second, even if one is a little late.
const PAUSE: Duration = Duration::from_millis(56);
const TIMEOUT: Duration = Duration::from_secs(5);
/// How long an answer is used again.
const LIFETIME: Span = Span::secs(30);
/// An answer that is no older than this also serves a trouble that began after it.
const CURRENT: Span = Span::secs(2);
/// The most items that a list has.
const PAGE: u32 = 500;
/// The field selector for pods that still count against their node.
pub(crate) const NOT_ENDED: &str = "status.phase!=Succeeded,status.phase!=Failed";

/// What came of a look-up.
pub type Found<T> = Result<T, LookupFailure>;

type Shared = Arc<dyn Any + Send + Sync>;
type Reply = (Time, Found<Option<Shared>>);
type Replies = HashMap<(String, TypeId), Arc<OnceCell<Reply>>>;

/// A cache in front of the API server. The rate and the queue of questions bound its size. Clones share it.
#[derive(Clone)]
pub struct Objects {
    client: Client,
    replies: Arc<Mutex<Replies>>,
    next_turn: Arc<tokio::sync::Mutex<Instant>>,
}

/// The objects of one kind, in one namespace or in all.
pub struct Collection(Request);

/// The first 500 objects that match.
#[derive(Deserialize)]
pub struct List<T> {
    /// The objects.
    pub items: Vec<T>,
    #[serde(default)]
    metadata: ListMetadata,
}

#[derive(Default, Deserialize)]
struct ListMetadata {
    #[serde(default, rename = "continue")]
    next: String,
}

impl<T> List<T> {
    /// Whether no object was left out.
    pub fn is_whole(&self) -> bool {
        self.metadata.next.is_empty()
    }
}

impl Collection {
    /// `version` is `v1`, or has its group as `apps/v1` does.
    pub fn new(version: &str, namespace: Option<&str>, resource: &str) -> Self {
        let root = if version.contains('/') { "apis" } else { "api" };
        // No namespace has a capital, so this one is never found.
        let namespace = namespace.map(|name| format!("namespaces/{}/", if is_name(name) { name } else { "NONE" }));
        Self(Request::new(format!("/{root}/{version}/{}{resource}", namespace.unwrap_or_default())))
    }
}

/// Names may come from an agent or an Event, and go into a URL.
pub fn is_name(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.bytes().all(|b| b.is_ascii_alphanumeric() || b".-".contains(&b))
}

impl Objects {
    pub(crate) fn new(client: Client) -> Self {
        Self { client, replies: Arc::default(), next_turn: Arc::new(Instant::now().into()) }
    }

    /// The object as it was at `since` or later, or `None` if there is none. `T` should have only the fields needed.
    pub async fn get<T>(&self, of: &Collection, name: &str, since: Time) -> Found<Option<Arc<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        if !is_name(name) {
            return Ok(None);
        }
        self.read(of.0.get(name, &GetParams::default()), since).await
    }

    /// The objects that match a label selector and a field selector, either of which may be empty.
    pub async fn list<T>(&self, of: &Collection, (labels, fields): (&str, &str), since: Time) -> Found<Arc<List<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let given = |selector: &str| (!selector.is_empty()).then(|| selector.to_owned());
        let params = ListParams { label_selector: given(labels), field_selector: given(fields), ..Default::default() };
        self.read_list(of, params.limit(PAGE), since).await
    }

    /// The namespace's pods that have not ended and that match a label selector, which may be empty.
    pub(crate) async fn pods_in<T>(&self, namespace: &str, labels: &str, since: Time) -> Found<Arc<List<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        self.list(&Collection::new("v1", Some(namespace), "pods"), (labels, NOT_ENDED), since).await
    }

    /// The node's pods that have not ended. They come from the API server's cache, which has an index by node: etcd
    /// has none, and would read every pod of the cluster. The cache takes no limit, so the node's size is the bound.
    pub(crate) async fn pods_on<T>(&self, node: &str, since: Time) -> Found<Arc<List<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let params = ListParams::default().fields(&format!("spec.nodeName={node},{NOT_ENDED}")).match_any();
        self.read_list(&Collection::new("v1", None, "pods"), params, since).await
    }

    /// Does `work` once for all who ask with that key, and keeps its result as it does an object.
    pub(crate) async fn share<T>(&self, key: String, since: Time, work: impl Future<Output = Found<T>>) -> Found<T>
    where
        T: Clone + Send + Sync + 'static,
    {
        let work = || async { (now(), work.await.map(|result| Some(Arc::new(result) as Shared))) };
        let result = self.slot((key, TypeId::of::<T>()), since).get_or_init(work).await.1.clone()?;
        result.and_then(|result| result.downcast_ref().cloned()).ok_or(LookupFailure::Error)
    }

    /// Waits until one more request is within the rate.
    pub(crate) async fn turn(&self) {
        let mut next = self.next_turn.lock().await;
        sleep_until(*next).await;
        *next = Instant::now() + PAUSE;
    }

    /// Forgets the answers that are too old to use.
    pub fn sweep(&self) {
        let (now, mut replies) = (now(), self.replies.lock().unwrap_or_else(PoisonError::into_inner));
        replies.retain(|_, reply| reply.get().map_or(Arc::strong_count(reply) > 1, |(time, _)| is_alive(*time, now)));
    }

    async fn read_list<T>(&self, of: &Collection, params: ListParams, since: Time) -> Found<Arc<List<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        // A cluster that lacks the kind has none of it.
        let none = || Arc::new(List { items: Vec::new(), metadata: ListMetadata::default() });
        Ok(self.read(of.0.list(&params), since).await?.unwrap_or_else(none))
    }

    async fn read<T>(&self, request: Built, since: Time) -> Found<Option<Arc<T>>>
    where
        T: DeserializeOwned + Send + Sync + 'static,
    {
        let parse: Parse = |text| Ok(Arc::new(serde_json::from_str::<T>(text)?));
        let found = self.read_any(request, TypeId::of::<T>(), parse, since).await?;
        Ok(found.and_then(|object| object.downcast().ok()))
    }

    /// Not generic, so that the binary has it once.
    async fn read_any(&self, request: Built, kind: TypeId, parse: Parse, since: Time) -> Found<Option<Shared>> {
        let request = request.map_err(|_| LookupFailure::Error)?;
        let path = request.uri().to_string();
        let reply = self.slot((path.clone(), kind), since);
        let fetch = || async {
            self.turn().await;
            let failed = |failure, error: &dyn std::fmt::Display| {
                tracing::warn!(path, %error, "a look-up failed");
                failure
            };
            let found = match timeout(TIMEOUT, self.client.request_text(request)).await {
                Ok(Ok(text)) => parse(&text).map(Some).map_err(|error| failed(LookupFailure::Error, &error)),
                Ok(Err(kube::Error::Api(status))) => match status.code {
                    404 => Ok(None),
                    401 | 403 => Err(failed(LookupFailure::Refused, &status.message)),
                    429 | 504 => Err(failed(LookupFailure::Slow, &status.message)),
                    _ => Err(failed(LookupFailure::Error, &status.message)),
                },
                Ok(Err(error)) => Err(failed(LookupFailure::Error, &error)),
                Err(error) => Err(failed(LookupFailure::Slow, &error)),
            };
            (now(), found)
        };
        reply.get_or_init(fetch).await.1.clone()
    }

    /// The answer that will do or is on its way, or else an empty place for one.
    fn slot(&self, key: (String, TypeId), since: Time) -> Arc<OnceCell<Reply>> {
        let (now, mut replies) = (now(), self.replies.lock().unwrap_or_else(PoisonError::into_inner));
        let reply = replies.entry(key).or_default();
        if reply.get().is_some_and(|(time, _)| !is_alive(*time, now) || (*time < since && now - *time > CURRENT)) {
            *reply = Arc::default();
        }
        reply.clone()
    }
}

type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;
type Parse = fn(&str) -> serde_json::Result<Shared>;

fn is_alive(time: Time, now: Time) -> bool {
    (now - time).abs() < LIFETIME
}
