//! The report, and `until`, on the lab's recordings.

use std::net::SocketAddr;
use std::path::Path;

use podvitals_analysis::Analyze;
use podvitals_model::{Span, Time, recording};
use podvitals_store::{Limits, Store};
use serde_json::Value;

use super::testing::get;
use super::*;

const SCENARIOS: [&str; 4] = ["crash-loop", "oom-at-limit", "pid1-no-handler", "tini-stops-cleanly"];

fn checkout() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."))
}

/// Each scenario's pod, indexed as finished, and the time of the last recording.
fn recorded() -> (Store, Time) {
    let (store, mut now) = (Store::in_memory().unwrap(), Time::default());
    for name in SCENARIOS {
        let text = std::fs::read_to_string(checkout().join(format!("tests/recordings/{name}.jsonl"))).unwrap();
        let recording = recording::read(&text).unwrap();
        for history in &recording.pods {
            let outline = history.outline(recording.as_of);
            store.save(history, &outline).unwrap();
            store.index_as(history.uid(), &outline, true).unwrap();
        }
        now = now.max(recording.as_of);
    }
    (store, now)
}

/// To a viewer who may see the namespaces that start with `prefix`.
fn serve_to((store, now): (Store, Time), prefix: &'static str) -> SocketAddr {
    let listener = bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = listener.local_addr().unwrap();
    let viewer = Viewer::new(move |_, namespace| async move { Ok(namespace.unwrap_or_default().starts_with(prefix)) });
    tokio::spawn(serve(listener, Api::for_cluster(store, Clock::Fixed(now)).router().layer(Extension(viewer))));
    address
}

async fn report(address: SocketAddr, query: &str) -> Value {
    let (status, report) = get(address, &format!("/api/v1/report?{query}")).await;
    assert_eq!(status, 200, "{query}: {report}");
    report
}

fn causes(report: &Value) -> Vec<&str> {
    report["items"].as_array().unwrap().iter().filter_map(|item| item["finding"]["code"].as_str()).collect()
}

#[tokio::test]
async fn the_worst_come_first_and_the_sums_are_of_all() {
    let address = serve_to(recorded(), "");
    let all = report(address, "").await;
    assert_eq!(causes(&all), ["exited_with_error", "oom_limit", "stop_signal_ignored"]);
    assert_eq!([&all["workloads"], &all["total"]["deaths"], &all["total"]["forcedStops"]], [4, 4, 1]);
    let first = report(address, "limit=1&groupBy=team").await;
    assert_eq!((causes(&first), &first["total"]), (vec!["exited_with_error"], &all["total"]));
    assert!(first["groups"][0]["name"].is_null() && first["groups"][0]["harm"] == all["total"]);
    assert_eq!(causes(&report(address, "workload=pod/oom-at-limit").await), ["oom_limit"]);
    assert_eq!(report(address, "labelSelector=team%3Dnone").await["workloads"], 0);
}

#[tokio::test]
async fn a_tenant_gets_nothing_of_other_namespaces_not_even_in_a_sum() {
    let address = serve_to(recorded(), "oom-at-limit");
    let own = report(address, "").await;
    assert_eq!((causes(&own), own["groups"].as_array().unwrap().len()), (vec!["oom_limit"], 1));
    assert_eq!([&own["workloads"], &own["total"]["deaths"], &own["total"]["forcedStops"]], [1, 1, 0]);
    assert_eq!(get(address, "/api/v1/report?namespace=other").await.0, 403);
}

#[tokio::test]
async fn until_gives_the_answer_of_that_time_on_every_route() {
    let address = serve_to(recorded(), "oom-at-limit");
    let item = report(address, "").await["items"][0].take();
    let death: Time = item["finding"]["time"].as_str().unwrap().parse().unwrap();
    let (pod, namespace) = (item["pod"]["uid"].as_str().unwrap(), item["namespace"].as_str().unwrap());
    let workload = format!("workloads/{namespace}/Pod/oom-at-limit");
    for route in ["pods", "report", &format!("pods/{pod}"), &workload] {
        for (until, has_died) in [(death - Span::secs(2), false), (death + Span::millis(500), true)] {
            let (status, answer) = get(address, &format!("/api/v1/{route}?until={until}")).await;
            assert_eq!((status, answer["asOf"].as_str()), (200, Some(&*until.to_string())), "{route}");
            assert_eq!(answer.to_string().contains("oom_limit"), has_died, "{route} {until}");
        }
    }
    assert_eq!(get(address, &format!("/api/v1/pods/{pod}?until={}", death - Span::secs(3600))).await.0, 404);
}

#[tokio::test]
async fn a_wrong_parameter_is_named() {
    let address = serve_to(recorded(), "");
    for (path, cause) in [
        ("report?until=noon", "until"),
        ("pods/a?until=noon", "until"),
        ("report?since=2200-01-01T00:00:00Z", "since"),
        ("report?groupBy=a%3Db", "groupBy"),
        ("report?node=a", "node"),
    ] {
        let (status, body) = get(address, &format!("/api/v1/{path}")).await;
        assert!(status == 400 && body["error"].as_str().unwrap().contains(cause), "{path}: {body}");
    }
}

#[tokio::test]
async fn the_pods_of_a_store_of_format_1_count() {
    let directory = tempfile::tempdir().unwrap();
    let fixture = checkout().join("crates/store/tests/fixtures/format-1.db");
    std::fs::copy(fixture, directory.path().join("podvitals.db")).unwrap();
    let store = Store::open(directory.path(), Limits::AGENT).unwrap();
    let written = store.last_heartbeat().unwrap().unwrap();
    let report = report(serve_to((store, written), ""), "").await;
    for code in ["oom_limit", "stop_signal_ignored", "liveness_failed", "image_pull_failed", "unschedulable"] {
        assert!(causes(&report).contains(&code), "{code}: {report}");
    }
    assert_eq!(report["uncountedPods"], 0);
}
