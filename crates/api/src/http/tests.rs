use std::net::SocketAddr;
use std::sync::Arc;

use podvitals_analysis::Analyze;
use podvitals_model::observation::{Delivery, NodeChange, PodSpec, Workload};
use podvitals_model::{Fact, Observation, PodHistory, PodUid, Span, Time, recording};
use podvitals_store::Store;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::server::{GIVE_WAY_AFTER, HEAD_TIMEOUT, MAX_CONNECTIONS, MAX_HEAD_BYTES};
use super::testing::{exchange, get, get_text};
use super::*;

const NOW: Time = Time::from_nanos(1_800_000_000_000_000_000);

/// Serves three pods that came and went one, two and three hours ago. Each one's UID is its name.
fn start() -> SocketAddr {
    let store = Store::in_memory().unwrap();
    let pods = [("shop", "web-1", "web", "a"), ("shop", "web-2", "web", "b"), ("bank", "db-0", "db", "a")];
    for ((namespace, name, app, node), hours) in pods.into_iter().zip(1..) {
        let spec = PodSpec {
            namespace: namespace.into(),
            name: name.into(),
            node: Some(node.into()),
            created: NOW - Span::secs(hours * 3600),
            workload: Workload { kind: "Deployment".into(), name: app.into() },
            labels: [("example.test/app".into(), app.into()), (node.into(), "".into())].into(),
            ..PodSpec::default()
        };
        let mut history = PodHistory::new(PodUid::new(name));
        let (time, facts) = (spec.created, [Fact::Spec(spec.into()), Fact::Removed(Delivery::Watched)]);
        history.extend(facts.map(|fact| Observation::of_pod(time, PodUid::new(name), fact)));
        store.save(&history, &history.timeline(NOW)).unwrap();
    }
    serve_store(store)
}

fn serve_store(store: Store) -> SocketAddr {
    let listener = bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = listener.local_addr().unwrap();
    let routes = Api::for_cluster(store, Clock::Fixed(NOW)).router();
    tokio::spawn(serve(listener, loopback(routes.merge(operations(|_| String::new(), || Err("no watch yet".into()))))));
    address
}

async fn names(address: SocketAddr, query: &str) -> String {
    let (status, page) = get(address, &format!("/api/v1/pods?{query}")).await;
    assert_eq!(status, 200, "{query}: {page}");
    let items = page["items"].as_array().unwrap();
    items.iter().map(|item| item["pod"]["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

async fn send(address: SocketAddr, request: &str) -> u16 {
    exchange(TcpStream::connect(address).await.unwrap(), request.as_bytes()).await.0
}

#[tokio::test]
async fn filters_pick_pods() {
    let address = start();
    let cases = [
        ("namespace=&name=", "web-1 web-2 db-0"),
        ("namespace=bank", "db-0"),
        ("name=web-2", "web-2"),
        ("name=web", ""),
        ("workload=web", "web-1 web-2"),
        ("workload=deployment/web&node=a", "web-1"),
        ("workload=Job/web", ""),
        ("finding=crashed", ""),
        ("since=1h30m", "web-1"),
        ("since=7d", "web-1 web-2 db-0"),
        ("since=2027-01-15T06:30:00+01:00", "web-1 web-2"),
        ("search=SHOP/w", "web-1 web-2"),
        ("search=%25", ""),
        ("search=%27%20OR%201--", ""),
        ("labelSelector=example.test/app%3Ddb", "db-0"),
        ("labelSelector=example.test/app!%3Ddb,a", "web-1"),
        ("labelSelector=example.test/app+in+(db,+web),!a", "web-2"),
        ("labelSelector=tier+notin+(x),b%3D%3D", "web-2"),
    ];
    for (query, expected) in cases {
        assert_eq!(names(address, query).await, expected, "{query}");
    }
}

/// A pod of `shop/web` that was made a day ago, and to which these things happened so many hours ago.
fn old_pod(name: &str, facts: impl IntoIterator<Item = (i64, Fact)>) -> PodHistory {
    let spec = PodSpec {
        namespace: "shop".into(),
        name: name.into(),
        node: Some("a".into()),
        created: NOW - Span::secs(24 * 3600),
        workload: Workload { kind: "Deployment".into(), name: "web".into() },
        ..PodSpec::default()
    };
    let mut history = PodHistory::new(PodUid::new(name));
    for (hours, fact) in [(24, Fact::Spec(spec.into()))].into_iter().chain(facts) {
        history.insert(Observation::of_pod(NOW - Span::secs(hours * 3600), PodUid::new(name), fact));
    }
    history
}

#[tokio::test]
async fn what_goes_on_is_in_every_window_and_what_is_over_only_in_its_own() {
    let (store, removed) = (Store::in_memory().unwrap(), || Fact::Removed(Delivery::Watched));
    let lost = || Fact::Node(NodeChange::Lost);
    for history in [
        old_pod("waits", []),
        old_pod("is-lost", [(20, lost())]),
        old_pod("was-lost", [(12, lost()), (10, removed())]),
        old_pod("just-went", [(0, removed())]),
    ] {
        store.save(&history, &history.timeline(NOW)).unwrap();
    }
    // Its index says that it is still lost.
    store
        .save(&old_pod("stale", [(9, lost()), (8, removed())]), &old_pod("stale", [(9, lost())]).timeline(NOW))
        .unwrap();
    let address = serve_store(store);
    for (query, expected) in [
        ("since=1h", "just-went is-lost waits"),
        ("since=1h&namespace=shop&workload=web", "just-went is-lost waits"),
        ("since=1h&severity=critical&limit=1", "is-lost"),
        ("since=1h&finding=node_lost", "is-lost"),
        ("since=13h&finding=node_lost", "stale was-lost is-lost"),
    ] {
        assert_eq!(names(address, query).await, expected, "{query}");
    }
    let (_, first) = get(address, "/api/v1/pods?since=1h&limit=2").await;
    assert_eq!(names(address, &format!("since=1h&continue={}", first["continue"].as_str().unwrap())).await, "waits");
}

#[tokio::test]
async fn pages_follow_one_another() {
    let address = start();
    let (_, first) = get(address, "/api/v1/pods?limit=2").await;
    assert_eq!(first["items"].as_array().unwrap().len(), 2);
    assert_eq!(names(address, &format!("limit=2&continue={}", first["continue"].as_str().unwrap())).await, "db-0");
    assert!(get(address, "/api/v1/pods?limit=3").await.1["continue"].is_null());
}

#[tokio::test]
async fn a_pod_has_a_timeline_a_recording_and_a_workload() {
    let address = start();
    assert_eq!(get(address, "/api/v1/pods/db-0").await.1["pod"]["namespace"], "bank");
    let recorded = recording::read(&get_text(address, "/api/v1/pods/db-0/recording").await.1).unwrap();
    assert_eq!((recorded.as_of, recorded.pods[0].uid().as_str()), (NOW, "db-0"));
    let (_, report) = get(address, "/api/v1/workloads/shop/Deployment/web").await;
    assert_eq!((report["pods"].as_array().unwrap().len(), report["partial"].as_bool()), (2, Some(false)));
}

#[tokio::test]
async fn errors_are_json_and_name_the_cause() {
    let address = start();
    let cases = [
        ("/api/v1/pods?since=yesterday", 400, "since"),
        ("/api/v1/pods?since=-5m", 400, "since"),
        ("/api/v1/pods?finding=oom", 400, "finding"),
        ("/api/v1/pods?severity=bad", 400, "critical"),
        ("/api/v1/pods?controllers=yes", 400, "controllers"),
        ("/api/v1/pods?limit=0", 400, "limit"),
        ("/api/v1/pods?continue=x", 400, "continue"),
        ("/api/v1/pods?workload=Job/", 400, "workload"),
        ("/api/v1/pods?labelSelector=a+in+(b", 400, "labelSelector"),
        ("/api/v1/pods?labelSelector=!a%3Db", 400, "labelSelector"),
        ("/api/v1/pods?namspace=shop", 400, "namspace"),
        ("/api/v1/pods/%ff", 400, "UTF-8"),
        ("/api/v1/pods/nobody", 404, "nobody"),
        ("/api/v1/workloads/bank/Deployment/web", 404, "Deployment/web"),
        ("/api/v2/pods", 404, "path"),
        ("/readyz", 503, "no watch yet"),
    ];
    for (path, expected, cause) in cases {
        let (status, body) = get(address, path).await;
        assert!(status == expected && body["error"].as_str().unwrap().contains(cause), "{path}: {status} {body}");
    }
}

#[tokio::test]
async fn loopback_answers_only_to_its_own_names() {
    let address = start();
    for (host, expected) in
        [("localhost:1", 200), ("127.0.0.1", 200), ("[::1]:9441", 200), ("localhost.example.test", 403), ("", 403)]
    {
        let request = format!("GET /api/v1/pods HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n");
        assert_eq!(send(address, &request).await, expected, "{host}");
    }
    assert!(loopback_address("0.0.0.0:9441").is_err());
}

#[tokio::test]
async fn oversized_and_malformed_requests_are_refused_unread() {
    let address = start();
    let mut long = String::from("GET /healthz HTTP/1.1\r\nPadding: ");
    long += &"x".repeat(MAX_HEAD_BYTES - long.len());
    let with_body = "/api/v1/pods HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999999999\r\n\r\n";
    assert_eq!(send(address, &long).await, 431);
    assert_eq!(send(address, &format!("GET {with_body}")).await, 413);
    assert_eq!(send(address, &format!("POST {with_body}")).await, 405);
    assert_eq!(send(address, "\0\x16 not http\r\n\r\n").await, 400);
}

#[tokio::test]
async fn a_slow_request_is_dropped() {
    let began = std::time::Instant::now();
    assert_eq!(send(start(), "GET /healthz HTTP/1.1\r\nHost: loc").await, 0);
    assert!(began.elapsed() >= HEAD_TIMEOUT);
}

#[tokio::test]
async fn idle_connections_give_way_to_a_probe() {
    let address = start();
    let mut idle = Vec::new();
    for _ in 0..MAX_CONNECTIONS {
        idle.push(TcpStream::connect(address).await.unwrap());
    }
    tokio::time::sleep(2 * GIVE_WAY_AFTER).await;
    assert_eq!(get_text(address, "/healthz").await.0, 200);
    // The second, which would time out at the same moment, shows that the first was closed to make room.
    assert_eq!(idle[0].read(&mut [0]).await.unwrap(), 0);
    assert_eq!(idle[1].try_read(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}

#[tokio::test]
async fn a_request_that_awaits_its_answer_does_not_give_way() {
    let (gate, listener) = (Arc::new(Semaphore::new(0)), bind("127.0.0.1:0".parse().unwrap()).unwrap());
    let (address, queue) = (listener.local_addr().unwrap(), gate.clone());
    let slow = axum::routing::get(async move || drop(queue.acquire().await));
    tokio::spawn(serve(listener, Router::new().route("/", slow)));
    let ask = move || send(address, "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    let waiting: JoinSet<_> = (0..MAX_CONNECTIONS).map(|_| ask()).collect();
    tokio::time::sleep(2 * GIVE_WAY_AFTER).await;
    assert_eq!(ask().await, 0);
    gate.add_permits(1);
    assert_eq!(waiting.join_all().await, [200; MAX_CONNECTIONS]);
}

#[test]
fn the_published_openapi_document_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");
    let current = format!("{:#}\n", openapi::document());
    if std::env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        std::fs::write(path, &current).unwrap();
    }
    let published = std::fs::read_to_string(path).unwrap();
    assert!(published == current, "docs/openapi.json is stale: run `INSTA_UPDATE=always cargo test openapi`");
}
