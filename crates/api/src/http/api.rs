//! `/api/v1`.

use std::sync::Arc;
use std::time::SystemTime;

use axum::body::Bytes;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{self, FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Extension, Json, Router};
use podvitals_model::service::ServiceList;
use podvitals_model::{PodHistory, PodUid, Time, recording};
use podvitals_store::{Query, Store};
use tokio::sync::Semaphore;

use super::answers::{Answers, Host};
use super::filters::{Filters, RecordingOptions, ReportOptions, ServiceFilters};
use super::in_flight::InFlight;
use super::paths::{JSON, JSON_LINES, OPENAPI, POD, PODS, RECORDING, REPORT, SERVICES, STATUS, WORKLOAD};
use super::problem::Problem;
use super::viewer::Viewer;
use super::workload::Budget;
use super::{as_of, openapi};

const MAX_SERVICES: usize = 500;

/// The time that answers are for.
#[derive(Clone, Copy)]
pub enum Clock {
    /// Now.
    Live,
    /// When a recording was made.
    Fixed(Time),
}

impl Clock {
    /// The time that it shows.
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
    answers: Answers,
    clock: Clock,
    /// Apart, so that slow searches never keep the answer about one pod waiting.
    lookups: Arc<Semaphore>,
    searches: Arc<Semaphore>,
    /// One workload's report at a time, so that its memory is needed once.
    reports: Arc<Semaphore>,
    report_budget: Budget,
    reports_in_flight: Arc<InFlight<Uri, Result<Bytes, Problem>>>,
}

impl Api {
    /// Within an agent's memory.
    pub fn for_node(store: Store) -> Self {
        let api = Self::new(store, Clock::Live, 1, Budget { bytes: 4 << 20, threads: 1 });
        // An agent has two threads for answers, and one stays free for those about one pod.
        Self { reports: api.searches.clone(), ..api }
    }

    /// For the hub, or a recording.
    pub fn for_cluster(store: Store, clock: Clock) -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(2);
        Self::new(store, clock, 2, Budget { bytes: 40 << 20, threads })
    }

    fn new(store: Store, clock: Clock, at_once: usize, report_budget: Budget) -> Self {
        let turns = || Arc::new(Semaphore::new(at_once));
        Self {
            answers: Answers::new(store),
            clock,
            lookups: turns(),
            searches: turns(),
            reports: Arc::new(Semaphore::new(1)),
            report_budget,
            reports_in_flight: Arc::new(InFlight::new()),
        }
    }

    /// Lets the process add to histories, and count faults.
    pub fn with_host(self, host: Arc<dyn Host>) -> Self {
        Self { answers: self.answers.with_host(host), ..self }
    }

    /// Its routes, which need a [`Viewer`] from the listener.
    pub fn router(self) -> Router {
        Router::new()
            .route(PODS, get(list))
            .route(POD, get(timeline))
            .route(RECORDING, get(record))
            .route(SERVICES, get(services))
            .route(WORKLOAD, get(report))
            .route(STATUS, get(status))
            .route(REPORT, get(fleet))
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

    /// Keeps a query to the namespaces that the viewer may see.
    async fn confine(&self, query: &mut Query, viewer: &Viewer) -> Result<(), Problem> {
        if let Some([namespace]) = query.namespaces.as_deref() {
            viewer.require(namespace).await?;
        } else if !viewer.sees_all().await? {
            let all = self.run(&self.searches, |api| Ok(api.answers.store.namespaces()?)).await?;
            query.namespaces = Some(viewer.visible(all).await?);
        }
        Ok(())
    }

    /// A pod that the viewer may not see is no different from one that does not exist.
    async fn history(&self, viewer: &Viewer, uid: &str) -> Result<PodHistory, Problem> {
        let wanted = PodUid::new(uid);
        match self.run(&self.lookups, move |api| Ok(api.answers.history(&wanted)?)).await? {
            Some(history) if viewer.sees(namespace_of(&history)).await? => Ok(history),
            _ => Err(Problem::new(StatusCode::NOT_FOUND, format!("no pod with UID {uid:?} is known"))),
        }
    }
}

/// A handler that takes the API itself gets it as of the request's `until`.
impl FromRequestParts<Self> for Api {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, api: &Self) -> Result<Self, Problem> {
        let mut api = api.clone();
        if let Some(until) = as_of::until(&request.uri, api.clock.now())? {
            (api.clock, api.answers.until) = (Clock::Fixed(until), Some(until));
        }
        Ok(api)
    }
}

fn namespace_of(history: &PodHistory) -> &str {
    let of_controller = || Some(history.observations().iter().find_map(|seen| seen.fact.of_controller())?.0);
    history.spec().map(|spec| &spec.namespace).or_else(of_controller).map_or("", |namespace| namespace.as_str())
}

fn has_last_words(history: &PodHistory) -> bool {
    history.observations().iter().any(|observation| observation.fact.is_log())
}

/// The API server is asked only about a pod that has any.
async fn shows_last_words(viewer: &Viewer, history: &PodHistory) -> bool {
    has_last_words(history) && viewer.reads_logs(namespace_of(history)).await
}

async fn status(State(api): State<Api>) -> Result<Response, Problem> {
    let status = api.run(&api.lookups, |api| Ok(api.answers.status()?)).await?;
    Ok(Json(status.ok_or_else(|| Problem::new(StatusCode::NOT_FOUND, "only a hub has a status"))?).into_response())
}

async fn list(
    api: Api,
    Extension(viewer): Extension<Viewer>,
    filters: Result<extract::Query<Filters>, QueryRejection>,
) -> Result<Response, Problem> {
    let now = api.clock.now();
    let (mut query, limit) = filters?.parse(now)?;
    api.confine(&mut query, &viewer).await?;
    let turns = if query.name.is_some() { &api.lookups } else { &api.searches };
    api.run(turns, move |api| Ok(Json(api.answers.page(query, limit, now)?).into_response())).await
}

async fn services(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    filters: Result<extract::Query<ServiceFilters>, QueryRejection>,
) -> Result<Json<ServiceList>, Problem> {
    let extract::Query(filters) = filters?;
    match &filters.namespace {
        Some(namespace) => viewer.require(namespace).await?,
        None if filters.name.is_some() || filters.address.is_some() => {}
        None => return Err(Problem::bad_request("set `namespace`, `name` or `address`")),
    }
    let unwatched = || Problem::new(StatusCode::NOT_FOUND, "only the hub knows Services, once it has listed them");
    let mut items = api.answers.services(&filters).ok_or_else(unwatched)?;
    if filters.namespace.is_none() && !viewer.sees_all().await? {
        let visible = viewer.visible(items.iter().map(|service| service.namespace.to_string()).collect()).await?;
        items.retain(|service| visible.iter().any(|namespace| service.namespace == *namespace));
    }
    items.truncate(MAX_SERVICES);
    Ok(Json(ServiceList { items }))
}

/// It reads whole histories whatever its `until`, as the index was made from those.
async fn fleet(
    State(api): State<Api>,
    Extension(viewer): Extension<Viewer>,
    options: Result<extract::Query<ReportOptions>, QueryRejection>,
) -> Result<Response, Problem> {
    let now = api.clock.now();
    let (mut scope, until) = options?.0.parse(now)?;
    api.confine(&mut scope.query, &viewer).await?;
    api.run(&api.searches, move |api| {
        let namespaces = scope.query.namespaces.clone().map_or_else(|| api.answers.store.namespaces(), Ok)?;
        Ok(Json(api.answers.fleet(&namespaces, &scope, until, now)?).into_response())
    })
    .await
}

async fn timeline(
    api: Api,
    Extension(viewer): Extension<Viewer>,
    uid: Result<Path<String>, PathRejection>,
) -> Result<Response, Problem> {
    let history = api.history(&viewer, &uid?).await?;
    let is_shown = shows_last_words(&viewer, &history).await;
    let derive = if is_shown { Answers::timeline_with_last_words } else { Answers::timeline };
    api.run(&api.lookups, move |api| {
        let timeline = derive(&api.answers, &history, api.clock.now());
        let mut timeline = timeline.ok_or_else(|| Problem::internal("a rule failed on this pod"))?;
        timeline.last_words_withheld = !is_shown && has_last_words(&history);
        Ok(Json(timeline).into_response())
    })
    .await
}

async fn record(
    api: Api,
    Extension(viewer): Extension<Viewer>,
    uid: Result<Path<String>, PathRejection>,
    options: Result<extract::Query<RecordingOptions>, QueryRejection>,
) -> Result<Response, Problem> {
    let is_asked_for = options?.last_words;
    let mut history = api.history(&viewer, &uid?).await?;
    if !(is_asked_for && shows_last_words(&viewer, &history).await) {
        history.retain(|observation| !observation.fact.is_log());
    }
    let text = recording::write(api.clock.now(), [&history]).map_err(Problem::internal)?;
    Ok(([(header::CONTENT_TYPE, JSON_LINES)], text).into_response())
}

/// A report is the same for all who may see its namespace, since it holds no last words. So they can share one.
async fn report(
    api: Api,
    State(Api { clock: present, reports_in_flight, .. }): State<Api>,
    uri: Uri,
    Extension(viewer): Extension<Viewer>,
    path: Result<Path<(String, String, String)>, PathRejection>,
) -> Result<Response, Problem> {
    let Path((namespace, kind, name)) = path?;
    viewer.require(&namespace).await?;
    let unknown = Problem::new(StatusCode::NOT_FOUND, format!("no pod of {kind}/{name} in {namespace} is known"));
    let (namespaces, workload_kind, workload) = (Some(vec![namespace]), Some(kind), Some(name));
    let query = Query { namespaces, workload_kind, workload, until: api.answers.until, ..Query::default() };
    let body = reports_in_flight.join(uri, |start| async move {
        api.run(&api.reports, move |api| {
            start.mark();
            // First, or a store that is complete only from now on would be so only after the answer's time.
            let now = present.now();
            let report = api.answers.report(&query, api.report_budget, api.clock.now(), now)?.ok_or(unknown)?;
            serde_json::to_vec(&report).map(Bytes::from).map_err(Problem::internal)
        })
        .await
    });
    Ok(([(header::CONTENT_TYPE, JSON)], body.await?).into_response())
}
