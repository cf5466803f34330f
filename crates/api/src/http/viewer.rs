//! Which namespaces a request may see. Every listener must set one, or the API answers nothing.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};

use super::problem::Problem;

/// The most namespaces to ask about, one by one, for a list that names none.
const MAX_NAMESPACES: usize = 1000;
const QUESTIONS_AT_ONCE: usize = 8;
/// No namespace has a longer name, and the answer about each is kept in memory.
const MAX_NAME_BYTES: usize = 63;

/// An answer goes out without last words sooner than it waits longer for this question.
const LOG_CHECK_TIMEOUT: Duration = Duration::from_secs(5);

/// What a viewer may be allowed to `get`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// `pods`.
    Pods,
    /// `pods/log`.
    PodLogs,
}

type Check = dyn Fn(Resource, Option<String>) -> BoxFuture<'static, Result<bool, Problem>> + Send + Sync;

/// Whoever made a request.
#[derive(Clone)]
pub struct Viewer(Arc<Check>);

impl Viewer {
    /// Sees what `check` allows. It is asked about one namespace, or with `None` about all at once.
    pub fn new<F>(check: impl Fn(Resource, Option<String>) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<bool, Problem>> + Send + 'static,
    {
        Self(Arc::new(move |resource, namespace| check(resource, namespace).boxed()))
    }

    /// Sees everything.
    pub(super) fn trusted() -> Self {
        Self::new(|_, _| async { Ok(true) })
    }

    pub(super) async fn sees_all(&self) -> Result<bool, Problem> {
        (self.0)(Resource::Pods, None).await
    }

    /// A pod whose namespace is not known is only for those who see all.
    pub(super) async fn sees(&self, namespace: &str) -> Result<bool, Problem> {
        let is_name = (1..=MAX_NAME_BYTES).contains(&namespace.len());
        Ok(self.sees_all().await? || (is_name && (self.0)(Resource::Pods, Some(namespace.to_owned())).await?))
    }

    /// No answer means no.
    pub(super) async fn reads_logs(&self, namespace: &str) -> bool {
        let namespace = (1..=MAX_NAME_BYTES).contains(&namespace.len()).then(|| namespace.to_owned());
        matches!(tokio::time::timeout(LOG_CHECK_TIMEOUT, (self.0)(Resource::PodLogs, namespace)).await, Ok(Ok(true)))
    }

    pub(super) async fn require(&self, namespace: &str) -> Result<(), Problem> {
        let refusal =
            || Problem::new(StatusCode::FORBIDDEN, format!("you may not get pods in namespace {namespace:?}"));
        self.sees(namespace).await?.then_some(()).ok_or_else(refusal)
    }

    pub(super) async fn visible(&self, namespaces: Vec<String>) -> Result<Vec<String>, Problem> {
        if namespaces.len() > MAX_NAMESPACES {
            return Err(Problem::bad_request("there are too many namespaces to check each: set `namespace`"));
        }
        let ask = |name: String| {
            (self.0)(Resource::Pods, Some(name.clone())).map(|sees| sees.map(|sees| sees.then_some(name)))
        };
        let answers: Vec<_> = stream::iter(namespaces).map(ask).buffered(QUESTIONS_AT_ONCE).try_collect().await?;
        Ok(answers.into_iter().flatten().collect())
    }
}
