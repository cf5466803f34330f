//! A stand-in for the API server: watches, objects and lists of any kind, and the two reviews.
//!
//! A token says what it is: `agent.NODE`, `agent-pod.POD` (as before Kubernetes 1.30), `reader.NAMESPACE`, `reader.*`
//! or `no-audience.*`. A reader may get logs too if `/log` follows, and with `/fault` the review of that right fails.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;
use std::net::SocketAddr;
use std::time::Instant;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};
use tokio::sync::watch;

#[derive(Default)]
struct Contents {
    /// By resource and name.
    objects: BTreeMap<(String, String), Value>,
    /// Each change with its resource. Its resource version is its place, counted from 1.
    log: Vec<(String, Value)>,
    /// Each request for an object or a list, other than a watch's, with its time.
    lookups: Vec<(Instant, String)>,
    /// The resources whose look-ups fail, each with its status. With none, no answer comes.
    faults: HashMap<String, Option<StatusCode>>,
}

/// A handle on it.
#[derive(Clone)]
pub struct ApiServer {
    /// Where it listens.
    pub address: SocketAddr,
    contents: watch::Sender<Contents>,
}

impl ApiServer {
    /// Starts one with no objects, on loopback.
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("loopback is there");
        let server = Self { address: listener.local_addr().expect("it is bound"), contents: watch::Sender::default() };
        let routes = Router::new()
            .route("/api/v1/{resource}", get(list_or_watch))
            .route("/api/v1/namespaces/{namespace}/events", get(look_up).post(create_event))
            .route("/api/v1/namespaces/{namespace}/events/{name}", get(get_event).patch(patch_event))
            .fallback(get(look_up))
            .route("/apis/authentication.k8s.io/v1/tokenreviews", post(review_token))
            .route("/apis/authorization.k8s.io/v1/subjectaccessreviews", post(review_access));
        tokio::spawn(axum::serve(listener, routes.with_state(server.clone())).into_future());
        server
    }

    /// The look-ups so far: when each came, and its path and query. The upkeep of tickets is none.
    pub fn lookups(&self) -> Vec<(Instant, String)> {
        self.contents.borrow().lookups.iter().filter(|(_, path)| !path.contains("/leases")).cloned().collect()
    }

    /// All objects of the resource.
    pub fn all(&self, resource: &str) -> Vec<Value> {
        let objects = &self.contents.borrow().objects;
        objects.iter().filter(|((kind, _), _)| kind == resource).map(|(_, object)| object.clone()).collect()
    }

    /// From now on, look-ups of the resource get that status, or with `None` no answer.
    pub fn fail(&self, resource: &str, status: Option<StatusCode>) {
        self.contents.send_modify(|contents| _ = contents.faults.insert(resource.to_owned(), status));
    }

    /// Creates or changes the object of that name, or with `None` deletes it.
    pub fn set(&self, resource: &str, name: &str, object: Option<Value>) {
        self.contents.send_modify(|Contents { objects, log, .. }| {
            let key = (resource.to_owned(), name.to_owned());
            let before = objects.remove(&key).filter(is_selected);
            objects.extend(object.clone().map(|object| (key, object)));
            // An object that stops matching a watch's selector leaves it as a deletion of what it was.
            let (kind, mut object) = match (before, object.filter(is_selected)) {
                (None, Some(object)) => ("ADDED", object),
                (Some(_), Some(object)) => ("MODIFIED", object),
                (Some(before), None) => ("DELETED", before),
                (None, None) => return,
            };
            object["metadata"]["resourceVersion"] = (log.len() + 1).to_string().into();
            log.push((resource.to_owned(), json!({"type": kind, "object": object})));
        });
    }
}

/// The hub's only selector that matters here is the one for pods without a node.
fn is_selected(object: &Value) -> bool {
    object["spec"]["nodeName"].is_null()
}

async fn list_or_watch(
    State(server): State<ApiServer>,
    Path(resource): Path<String>,
    Query(parameters): Query<HashMap<String, String>>,
    uri: Uri,
) -> Response {
    let names_a_node =
        |fields: &String| fields.split(',').any(|it| it.starts_with("spec.nodeName=") && !it.ends_with('='));
    if resource == "persistentvolumes" || parameters.get("fieldSelector").is_some_and(names_a_node) {
        return look_up(State(server), Query(parameters), uri).await;
    }
    assert!(resource != "pods" || parameters["fieldSelector"].split(',').any(|field| field == "spec.nodeName="));
    if !parameters.contains_key("watch") {
        // With a resource version, a real server may ignore the limit and send all of a large cluster at once.
        assert!(parameters.contains_key("limit") && !parameters.contains_key("resourceVersion"), "{parameters:?}");
        let contents = server.contents.borrow();
        let items = contents.objects.iter().filter(|((kind, _), object)| *kind == resource && is_selected(object));
        let items: Vec<_> = items.map(|(_, object)| object).collect();
        let metadata = json!({"resourceVersion": contents.log.len().to_string()});
        return Json(json!({"metadata": metadata, "items": items})).into_response();
    }
    let seen: usize = parameters["resourceVersion"].parse().expect("it came from here");
    let changes = futures::stream::unfold((server.contents.subscribe(), seen), move |(mut contents, seen)| {
        let resource = resource.clone();
        async move {
            let (lines, seen) = {
                let log = &contents.wait_for(|contents| contents.log.len() > seen).await.ok()?.log;
                let changes = log[seen..].iter().filter(|(kind, _)| *kind == resource);
                (changes.map(|(_, change)| format!("{change}\n")).collect::<String>(), log.len())
            };
            Some((Ok::<_, Infallible>(lines), (contents, seen)))
        }
    });
    Body::from_stream(changes).into_response()
}

/// One object, or a list. Selectors may have only `=` and `!=`.
async fn look_up(
    State(server): State<ApiServer>,
    Query(parameters): Query<HashMap<String, String>>,
    uri: Uri,
) -> Response {
    server.contents.send_if_modified(|contents| {
        contents.lookups.push((Instant::now(), uri.to_string()));
        false
    });
    let path: Vec<_> = uri.path().split('/').skip(if uri.path().starts_with("/apis/") { 4 } else { 3 }).collect();
    let (namespace, resource, name) = match path[..] {
        ["namespaces", namespace, resource, ref name @ ..] => (Some(namespace), resource, name.first().copied()),
        [resource, ref name @ ..] => (None, resource, name.first().copied()),
        [] => return failure(StatusCode::NOT_FOUND),
    };
    let fault = server.contents.borrow().faults.get(resource).copied();
    match fault {
        Some(Some(status)) => return failure(status),
        Some(None) => std::future::pending().await,
        None => {}
    }
    let holds = |parameter: &str, value_of: &dyn Fn(&str) -> Option<String>| {
        let mut terms =
            parameters.get(parameter).into_iter().flat_map(|it| it.split(',')).filter_map(|it| it.split_once('='));
        terms.all(|(key, value)| (value_of(key.trim_end_matches('!')).as_deref() == Some(value)) != key.ends_with('!'))
    };
    let matches = |object: &&Value| {
        let text = |value: &Value| value.as_str().map(String::from);
        namespace.is_none_or(|namespace| object["metadata"]["namespace"] == namespace)
            && holds("labelSelector", &|key| text(&object["metadata"]["labels"][key]))
            && holds("fieldSelector", &|key| text(key.split('.').fold(*object, |value, field| &value[field])))
    };
    let objects = &server.contents.borrow().objects;
    match name {
        Some(name) => match objects.get(&(resource.into(), name.into())).filter(matches) {
            Some(object) => Json(object).into_response(),
            None => failure(StatusCode::NOT_FOUND),
        },
        None => {
            let items = objects.iter().filter(|((kind, _), _)| kind == resource).map(|(_, object)| object);
            Json(json!({"metadata": {}, "items": items.filter(matches).collect::<Vec<_>>()})).into_response()
        }
    }
}

async fn create_event(State(server): State<ApiServer>, Json(event): Json<Value>) -> Response {
    if let Some(Some(status)) = server.contents.borrow().faults.get("events") {
        return failure(*status);
    }
    server.set("events", event["metadata"]["name"].as_str().unwrap_or_default(), Some(event.clone()));
    Json(event).into_response()
}

async fn get_event(State(server): State<ApiServer>, Path((_, name)): Path<(String, String)>) -> Response {
    let event = server.contents.borrow().objects.get(&("events".into(), name)).cloned();
    event.map_or_else(|| failure(StatusCode::NOT_FOUND), |event| Json(event).into_response())
}

async fn patch_event(
    State(server): State<ApiServer>,
    Path((_, name)): Path<(String, String)>,
    Json(patch): Json<serde_json::Map<String, Value>>,
) -> Response {
    let event = server.contents.borrow().objects.get(&("events".into(), name.clone())).cloned();
    let Some(mut event) = event else { return failure(StatusCode::NOT_FOUND) };
    patch.into_iter().for_each(|(field, value)| event[field] = value);
    server.set("events", &name, Some(event.clone()));
    Json(event).into_response()
}

fn failure(code: StatusCode) -> Response {
    let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
    (code, Json(json!({"kind": "Status", "status": "Failure", "reason": reason, "code": code.as_u16()})))
        .into_response()
}

async fn review_token(Json(mut review): Json<Value>) -> Json<Value> {
    let agent = |extra| json!({"username": "system:serviceaccount:podvitals:podvitals-agent", "extra": extra});
    let valid = |user| json!({"authenticated": true, "audiences": review["spec"]["audiences"], "user": user});
    let (node_name, pod_name, pod_uid) =
        ["node-name", "pod-name", "pod-uid"].map(|key| format!("authentication.kubernetes.io/{key}")).into();
    review["status"] = match review["spec"]["token"].as_str().and_then(|token| token.split_once('.')) {
        Some(("agent", node)) => valid(agent(json!({node_name: [node]}))),
        Some(("agent-pod", pod)) => valid(agent(json!({pod_name: [pod], pod_uid: [pod]}))),
        // Any pod's token names its node.
        Some(("reader", namespace)) => valid(json!({"username": namespace, "extra": {node_name: ["a"]}})),
        Some(("no-audience", namespace)) => json!({"authenticated": true, "user": {"username": namespace}}),
        _ => json!({"authenticated": false}),
    };
    Json(review)
}

async fn review_access(Json(mut review): Json<Value>) -> Result<Json<Value>, StatusCode> {
    let (user, asked) = (review["spec"]["user"].as_str().unwrap_or_default(), &review["spec"]["resourceAttributes"]);
    let (namespace, subresource) = user.split_once('/').unwrap_or((user, ""));
    if asked["subresource"].is_string() && subresource == "fault" {
        return Err(StatusCode::INTERNAL_SERVER_ERROR);
    }
    let is_granted =
        asked["resource"] == "pods" && (asked["subresource"].is_null() || asked["subresource"] == subresource);
    let allowed = asked["verb"] == "get" && is_granted && (namespace == "*" || asked["namespace"] == namespace);
    review["status"] = json!({"allowed": allowed});
    Ok(Json(review))
}
