//! `/api/v1`.

use std::sync::Arc;
use std::time::SystemTime;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{self, Path, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use podvitals_analysis::Analyze;
use podvitals_analysis::workload;
use podvitals_model::timeline::PodPage;
use podvitals_model::{Fact, PodHistory, PodUid, Time, recording};
use podvitals_store::{Query, Store};
use tokio::sync::Semaphore;

use super::filters::Filters;
use super::{Problem, Viewer, openapi};

pub(super) const PODS: &str = "/api/v1/pods";
pub(super) const POD: &str = "/api/v1/pods/{uid}";
pub(super) const RECORDING: &str = "/api/v1/pods/{uid}/recording";
pub(super) const WORKLOAD: &str = "/api/v1/workloads/{namespace}/{kind}/{name}";
pub(super) const OPENAPI: &str = "/api/v1/openapi.json";
pub(super) const JSON_LINES: &str = "application/jsonl";

/// The time that answers are for.
#[derive(Clone, Copy)]
pub enum Clock {
    /// Now.
    Live,
    /// When a recording was made.
    Fixed(Time),
}

impl Clock {
    pub fn now(self) -> Time {
        match self {
            Self::Live => SystemTime::now().into(),
            Self::Fixed(time) => time,
        }
    }
}

/// Answers from one store.
#[derive(Clone)]
pub struct Api {
    store: Store,
    clock: Clock,
    /// Apart, so that slow searches never keep the answer about one pod waiting.
    lookups: Arc<Semaphore>,
    searches: Arc<Semaphore>,
    /// The most observations that go into one workload's report.
    report_size: usize,
}

impl Api {
    /// Within an agent's memory.
    pub fn for_node(store: Store) -> Self {
        Self::new(store, Clock::Live, 1, 15_000)
    }

    /// For the hub, or a recording.
    pub fn for_cluster(store: Store, clock: Clock) -> Self {
        Self::new(store, clock, 2, 150_000)
    }

    fn new(store: Store, clock: Clock, at_once: usize, report_size: usize) -> Self {
        let turns = || Arc::new(Semaphore::new(at_once));
        Self { store, clock, lookups: turns(), searches: turns(), report_size }
    }

    /// Its routes, which need a [`Viewer`] from the listener.
    pub fn router(self) -> Router {
        Router::new()
            .route(PODS, get(list))
            .route(POD, get(timeline))
            .route(RECORDING, get(record))
            .route(WORKLOAD, get(report))
            .route(OPENAPI, get(async || Json(openapi::document())))
            .with_state(self)
    }

    /// Runs `work` off the runtime's thread. It keeps its turn to the end, even if the client has left.
    async fn run<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let (api, turn) = (self.clone(), turns.clone().acquire_owned().await);
        tokio::task::spawn_blocking(move || (work(&api), turn).0).await.map_err(Problem::internal)?
    }

    /// A pod that the viewer may not see is no different from one that does not exist.
    async fn history(&self, viewer: &Viewer, uid: &str) -> Result<PodHistory, Problem> {
        let wanted = PodUid::new(uid);
        match self.run(&self.lookups, move |api| Ok(api.store.load(&wanted)?)).await? {
            Some(history) if viewer.sees(namespace_of(&history)).await? => Ok(history),
            _ => Err(Problem::new(StatusCode::NOT_FOUND, format!("no pod with UID {uid:?} is known"))),
        }
    }
}

fn namespace_of(history: &PodHistory) -> &str {
    let refused = || {
        history.observations().iter().find_map(|observation| match &observation.fact {
            Fact::Refused(refusal) => Some(refusal.namespace.as_str()),
            _ => None,
        })
    };
    history.spec().map(|spec| spec.namespace.as_str()).or_else(refused).unwrap_or_default()
}

async fn list(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    filters: Result<extract::Query<Filters>, QueryRejection>,
) -> Result<Response, Problem> {
    let now = api.clock.now();
    let (mut query, limit) = filters?.parse(now)?;
    if let Some([namespace]) = query.namespaces.as_deref() {
        viewer.require(namespace).await?;
    } else if !viewer.sees_all().await? {
        let all = api.run(&api.searches, |api| Ok(api.store.namespaces()?)).await?;
        query.namespaces = Some(viewer.visible(all).await?);
    }
    let turns = if query.name.is_some() { &api.lookups } else { &api.searches };
    api.run(turns, move |api| Ok(Json(page(api, query, limit, now)?).into_response())).await
}

/// Time alone can end a finding, so each pod that the index offers is checked against its timeline.
fn page(api: &Api, mut query: Query, limit: usize, now: Time) -> Result<PodPage, Problem> {
    /// With this many passed over, the page is cut short, so that a request's cost has a bound.
    const MAX_PASSED_OVER: usize = 1000;

    let (mut items, mut passed_over) = (Vec::new(), 0);
    loop {
        let found = api.store.find(&query, limit + 1)?;
        let is_last = found.len() <= limit;
        for (uid, cursor) in found {
            if items.len() == limit || passed_over == MAX_PASSED_OVER {
                return Ok(PodPage { items, as_of: now, next: query.after.map(|after| after.to_string()) });
            }
            query.after = Some(cursor);
            match api.store.load(&uid)?.map(|history| history.timeline(now)).filter(|it| query.matches(it)) {
                Some(timeline) => items.push(timeline.summary()),
                None => passed_over += 1,
            }
        }
        if is_last {
            return Ok(PodPage { items, as_of: now, next: None });
        }
    }
}

async fn timeline(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    uid: Result<Path<String>, PathRejection>,
) -> Result<Response, Problem> {
    let history = api.history(&viewer, &uid?).await?;
    api.run(&api.lookups, move |api| Ok(Json(history.timeline(api.clock.now())).into_response())).await
}

async fn record(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    uid: Result<Path<String>, PathRejection>,
) -> Result<Response, Problem> {
    let history = api.history(&viewer, &uid?).await?;
    let text = recording::write(api.clock.now(), [&history]).map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, JSON_LINES)], text).into_response())
}

async fn report(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    path: Result<Path<(String, String, String)>, PathRejection>,
) -> Result<Response, Problem> {
    let Path((namespace, kind, name)) = path?;
    viewer.require(&namespace).await?;
    let unknown = Problem::new(StatusCode::NOT_FOUND, format!("no pod of {kind}/{name} in {namespace} is known"));
    let (namespaces, workload_kind, workload) = (Some(vec![namespace]), Some(kind), Some(name));
    let query = Query { namespaces, workload_kind, workload, ..Query::default() };
    api.run(&api.searches, move |api| {
        // A pod weighs at least this much, for its timeline.
        const LEAST: usize = 30;
        let mut found = api.store.find(&query, api.report_size / LEAST + 1)?.into_iter();
        let (mut histories, mut size) = (Vec::new(), 0);
        while size < api.report_size
            && let Some((uid, _)) = found.next()
        {
            let history = api.store.load(&uid)?;
            size += history.as_ref().map_or(0, |history| history.observations().len()).max(LEAST);
            histories.extend(history);
        }
        if histories.is_empty() {
            return Err(unknown);
        }
        let report = workload::report(&histories, api.clock.now()).with_partial(found.next().is_some());
        Ok(Json(report).into_response())
    })
    .await
}
