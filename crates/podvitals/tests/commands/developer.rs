//! Someone with rights in one namespace, and a stand-in for an API server that has the hub behind its proxy.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::SystemTime;

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::routing::any;
use axum::{Json, Router};
use podvitals_api::{http, ticket};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::run::*;

const PROXY: &str = "/api/v1/namespaces/watchers/services/https:podvitals-hub:9443/proxy";
const LONG_AGO: &str = "2020-01-01T00:00:00Z";

#[derive(Default)]
struct Cluster {
    has_no_policy: bool,
    is_hub_away: bool,
    agents_awaited: u32,
    is_store_new: bool,
    /// By name. The hub takes each until it is removed.
    leases: BTreeMap<String, Value>,
}

struct Developer {
    cluster: Arc<Mutex<Cluster>>,
    home: TempDir,
    runtime: Runtime,
}

impl Developer {
    fn of(cluster: Cluster) -> Self {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime");
        let (cluster, home) = (Arc::new(Mutex::new(cluster)), tempfile::tempdir().expect("a directory"));
        let listener = runtime.block_on(async { http::bind(([127, 0, 0, 1], 0).into()) }).expect("loopback");
        let server = format!("http://{}", listener.local_addr().expect("it is bound"));
        runtime.spawn(http::serve(listener, Router::new().route("/{*path}", any(answer)).with_state(cluster.clone())));
        let kubeconfig = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "shop"}}],
            "clusters": [{"name": "c", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        });
        fs::write(home.path().join("config"), kubeconfig.to_string()).expect("it is written");
        Self { cluster, home, runtime }
    }

    fn command(&self, words: &str) -> Command {
        let mut command = podvitals(words);
        command.env("KUBECONFIG", self.home.path().join("config"));
        command
    }

    /// The stand-in serves while `work` runs.
    fn meanwhile<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> T {
        self.runtime.block_on(self.runtime.spawn_blocking(work)).expect("it does not panic")
    }

    fn asks(&self, words: &str) -> Outcome {
        let mut command = self.command(words);
        self.meanwhile(move || feed(&mut command, ""))
    }

    fn cluster(&self) -> MutexGuard<'_, Cluster> {
        self.cluster.lock().expect("nothing panicked")
    }
}

async fn answer(
    State(cluster): State<Arc<Mutex<Cluster>>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> (StatusCode, Json<Value>) {
    let failure =
        |code: StatusCode, why: &str| (code, Json(json!({"kind": "Status", "code": code.as_u16(), "message": why})));
    let (mut cluster, path) = (cluster.lock().expect("nothing panicked"), uri.path());
    let now = jiff::Timestamp::try_from(SystemTime::now()).expect("it is in range").to_string();
    let shown = headers.get(ticket::HEADER).and_then(|shown| shown.to_str().ok()?.split_once('.'));
    let holder = shown.and_then(|(name, secret)| {
        serde_json::from_value::<ticket::Ticket>(cluster.leases.get(name)?.clone()).ok()?.holder(secret)
    });
    let body = match (path.strip_prefix(PROXY), path.strip_prefix(&(ticket::collection("watchers") + "/"))) {
        (Some(_), _) if cluster.is_hub_away => {
            return failure(StatusCode::SERVICE_UNAVAILABLE, "no endpoints available for service \"podvitals-hub\"");
        }
        (Some(_), _) if holder.is_none_or(|holder| holder.groups != ["team"]) => {
            return (StatusCode::UNAUTHORIZED, Json(json!({"error": "the ticket is not known"})));
        }
        (Some("/api/v1/status"), _) => json!({
            "asOf": now, "unwatched": [], "agentsAwaited": cluster.agents_awaited, "agentsResending": 0,
            "storeSince": if cluster.is_store_new { &now } else { LONG_AGO },
            "retentionSeconds": 604_800, "ephemeralStore": true,
        }),
        (Some("/api/v1/pods"), _) => json!({"items": [], "asOf": now}),
        (Some(_), _) => return (StatusCode::NOT_FOUND, Json(json!({"error": "it is not known"}))),
        (_, Some(name)) if cluster.leases.contains_key(name) => {
            return failure(StatusCode::UNPROCESSABLE_ENTITY, "taken");
        }
        (_, Some(name)) if method == Method::PUT => {
            let mut lease: Value = serde_json::from_str(&body).expect("JSON");
            (lease["metadata"]["uid"], lease["metadata"]["creationTimestamp"]) = (name.into(), now.into());
            cluster.leases.entry(name.into()).or_insert(lease).clone()
        }
        _ if path == ticket::BINDING && !cluster.has_no_policy => {
            json!({"metadata": {"annotations": {"podvitals/namespace": "watchers"}}})
        }
        _ if path.ends_with("/selfsubjectreviews") => {
            json!({"status": {"userInfo": {"username": "dev", "groups": ["team"]}}})
        }
        _ => return failure(StatusCode::FORBIDDEN, "forbidden"),
    };
    (StatusCode::OK, Json(body))
}

#[test]
fn a_hub_that_has_caught_up_answers_with_no_notice() {
    let developer = Developer::of(Cluster::default());
    let listed = developer.asks("list -o json");
    assert_eq!((listed.status, listed.stderr.as_str()), (0, "note: no pod is known in namespace shop\n"));
    // The first ticket's name is still taken.
    developer.asks("why web").says(4, "nothing is known of");
    assert_eq!(developer.cluster().leases.len(), 2);
    assert!(developer.asks("doctor").answer().contains("the API answers"));
}

#[test]
fn a_hub_that_is_behind_is_named_by_every_command_and_none_says_that_nothing_is_known() {
    let developer = Developer::of(Cluster { agents_awaited: 2, is_store_new: true, ..Cluster::default() });
    let notices = ["note: the hub is still catching up", "not heard from 2 nodes", "note: the hub has no volume"];
    let listed = developer.asks("list -o json");
    in_order(&listed.stderr, &notices);
    listed.json();
    developer.asks("list").says(0, "no trouble is seen so far");
    developer.asks("list --fail-on warning").says(1, "cannot confirm");
    for words in ["why web", "why uid/1", "timeline web", "rollout deploy/web", "advise deploy/web", "export web"] {
        developer.cluster().leases.clear();
        let outcome = developer.asks(words);
        in_order(&outcome.stderr, &notices);
        outcome.says(1, "error: cannot tell about");
    }
}

#[test]
fn no_ticket_is_written_without_a_hub_or_without_the_policy() {
    for (cluster, reason) in [
        (Cluster { is_hub_away: true, ..Cluster::default() }, "cannot reach the hub: it is not ready"),
        (Cluster { has_no_policy: true, ..Cluster::default() }, "needs Kubernetes 1.30"),
    ] {
        let developer = Developer::of(cluster);
        developer.asks("why web").says(1, reason);
        assert!(developer.cluster().leases.is_empty());
    }
}

#[test]
fn ui_outlives_its_ticket() {
    let developer = Developer::of(Cluster::default());
    let mut ui = developer.command("ui --no-open").stdout(Stdio::piped()).spawn().unwrap();
    let output = BufReader::new(ui.stdout.take().unwrap());
    let url = developer.meanwhile(|| output.lines().next().and_then(Result::ok)).unwrap_or_default();
    let statuses = url.split('/').nth(2).and_then(|address| address.parse().ok()).map(|address| {
        ["/api/v1/pods", "/api/v1/pods", "/api/../../../../secrets"].map(|path| {
            developer.cluster().leases.clear();
            developer.runtime.block_on(http::testing::get_text(address, path)).0
        })
    });
    ui.kill().unwrap();
    ui.wait().unwrap();
    assert_eq!(statuses, Some([200, 200, 502]));
}
