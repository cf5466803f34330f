use axum::http::StatusCode;
use podvitals_model::observation::{LastWords, WordsSource};
use podvitals_model::{ContainerId, Time};
use podvitals_telemetry::otlp::Exporter;

use super::*;
use crate::notify::Options;

const MARKER: &str = "only-for-log-readers";

#[derive(Parser)]
struct NotifyFlags {
    #[command(flatten)]
    options: Options,
}

impl TestCluster {
    /// Restarts the hub with Events on, these flags, and OTLP's logs going to `collector`.
    async fn notify(&mut self, flags: &[&str], collector: Option<&str>) {
        if self.running.is_some() {
            self.kill_hub().await;
        }
        let config = kube::Config::new(format!("http://{}", self.api.address).parse().unwrap());
        let args = Args { notify: NotifyFlags::parse_from(["hub"].iter().chain(flags)).options, ..self.args() };
        let mut hub = Hub::new(&args, config.try_into().unwrap()).unwrap();
        let variable = |name: &str| collector.filter(|_| name == "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT").map(String::from);
        let exporter = Exporter::new(&variable, &hub.metrics).unwrap();
        Arc::get_mut(&mut hub).unwrap().exporter = exporter;
        let (serving, listener) = (hub.clone(), http::bind(self.address).unwrap());
        let task = tokio::spawn(async move { serving.serve(listener, &args.listeners).await.unwrap() });
        self.running = Some((hub, task));
    }

    /// Each as `Kind/uid reason count`, once the hub has no more to write.
    async fn events(&self, expected: &[&str]) -> Vec<Value> {
        let shown = || {
            let show = |event: &Value| {
                let object = &event["involvedObject"];
                format!("{}/{} {} {}", object["kind"], object["uid"], event["reason"], event["count"]).replace('"', "")
            };
            let mut shown: Vec<_> = self.api.all("events").iter().map(show).collect();
            shown.sort();
            shown
        };
        let is_idle = || self.metric(&["notifications_waiting", "events"]) == 0.0;
        until(&format!("the Events are {expected:?}"), || shown() == expected && is_idle()).await;
        self.api.all("events")
    }

    fn set_owner(&self, resource: &str, name: &str, owner: Option<Value>) {
        let owners = Vec::from_iter(owner);
        let metadata =
            json!({"namespace": "shop", "name": name, "uid": format!("{name}-uid"), "ownerReferences": owners});
        self.api.set(resource, name, Some(json!({"metadata": metadata})));
    }
}

fn owner(version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": version, "kind": kind, "name": name, "uid": format!("{name}-uid"), "controller": true})
}

/// A pod of the Deployment `web` that exited with an error at `time`, for good.
fn failed(name: &str, time: Time) -> Value {
    let mut pod = pod("shop", name, Some("a"));
    pod["metadata"]["creationTimestamp"] = json!(time - Span::secs(10));
    pod["metadata"]["labels"] = json!({"pod-template-hash": "7d9f8b6c5"});
    pod["metadata"]["ownerReferences"] = json!([owner("apps/v1", "ReplicaSet", "web-7d9f8b6c5")]);
    (pod["spec"]["restartPolicy"], pod["status"]["phase"]) = ("Never".into(), "Failed".into());
    pod["status"]["conditions"] = json!([]);
    let status = &mut pod["status"]["containerStatuses"][0];
    let ended = json!({
        "containerID": status["containerID"], "exitCode": 1, "reason": "Error",
        "startedAt": time - Span::secs(5), "finishedAt": time,
    });
    (status["state"], status["ready"]) = (json!({"terminated": ended}), false.into());
    pod
}

/// What its agent saw of it, at the time.
fn seen(pod: &Value, time: Time) -> Vec<Observation> {
    let uid = pod["metadata"]["uid"].as_str().unwrap();
    let words = LastWords { source: WordsSource::Log, lines: vec![MARKER.into()], written: None };
    let words = Observation::of_pod(time, PodUid::new(uid), Fact::LastWords(words.into()));
    let pod = serde_json::from_value(pod.clone()).unwrap();
    let mut seen = PodChanges::new(CommandKey([0; 16])).apply(&pod, Delivery::Watched, time);
    seen.push(Observation { container: Some(ContainerId::from(0xaa)), ..words });
    seen
}

fn failure(name: &str, time: Time) -> Vec<Observation> {
    seen(&failed(name, time), time)
}

#[tokio::test]
async fn an_agents_finding_is_an_event_on_its_pod_and_a_count_on_its_workload_across_restarts() {
    let mut cluster = TestCluster::new().await;
    cluster.notify(&[], None).await;
    cluster.set_owner("deployments", "web", None);
    cluster.run_pod("shop", "well", "a").await;
    cluster.post("agent.a", &[failure("web-a", earlier()), failure("web-b", earlier())].concat()).await;
    let pods = ["Pod/web-a ExitedWithError 1", "Pod/web-b ExitedWithError 1", "Pod/web-c ExitedWithError 1"];
    let events = cluster.events(&["Deployment/web-uid ExitedWithError 2", pods[0], pods[1]]).await;
    let finding = cluster.timeline("web-a").await["findings"][0].take();
    for event in events {
        let note = event["message"].as_str().unwrap();
        assert!(note.contains("app exited 1") && note.ends_with(finding["fix"].as_str().unwrap()), "{note}");
        assert!(event["reportingComponent"] == "podvitals" && !event.to_string().contains(MARKER), "{event}");
    }

    cluster.notify(&[], None).await;
    cluster.post("agent.a", &[vec![about("web-a", Fact::Created)], failure("web-c", earlier())].concat()).await;
    cluster.events(&["Deployment/web-uid ExitedWithError 3", pods[0], pods[1], pods[2]]).await;
}

#[tokio::test]
async fn a_day_of_history_that_is_sent_again_makes_no_event_and_no_incident() {
    let mut cluster = TestCluster::new().await;
    cluster.kill_hub().await;
    fs::remove_dir_all(cluster.path("state")).unwrap();
    // Nothing is posted before an incident has gathered for 30 s.
    fs::write(cluster.path("url"), format!("http://{}/hook", cluster.api.address)).unwrap();
    cluster.notify(&[&format!("--webhook-url-file={}", cluster.path("url"))], None).await;
    let old = (1..24).flat_map(|hours| failure(&format!("web-{hours}"), now() - Span::secs(hours * 3600 - 3000)));
    cluster.post("agent.a", &old.chain(failure("web-new", earlier())).collect::<Vec<_>>()).await;
    cluster.events(&["Pod/web-new ExitedWithError 1"]).await;

    let saved = fs::read_to_string(cluster.path("state/webhook.json")).unwrap();
    let open: Vec<_> =
        serde_json::from_str::<Value>(&saved).unwrap()["open"].as_object().unwrap().values().cloned().collect();
    assert_eq!((open.len(), &open[0]["pods"]), (1, &json!(["shop/web-new"])));
    assert!(!saved.contains(MARKER) && !saved.contains("/hook"));
}

#[tokio::test]
async fn a_generated_job_and_a_custom_resource_are_found_through_their_pods() {
    let mut cluster = TestCluster::new().await;
    cluster.notify(&[], None).await;
    cluster.set_owner("jobs", "migrate", None);
    cluster.set_owner("replicasets", "shop-7d9f", Some(owner("argoproj.io/v1alpha1", "Rollout", "shop")));
    for (name, owner, labels) in [
        (
            "job",
            owner("batch/v1", "Job", "migrate-x7k2p"),
            json!({"batch.kubernetes.io/controller-uid": "migrate-x7k2p-uid"}),
        ),
        ("canary", owner("apps/v1", "ReplicaSet", "shop-7d9f"), json!({"rollouts-pod-template-hash": "7d9f"})),
    ] {
        let mut pod = failed(name, earlier());
        (pod["metadata"]["ownerReferences"], pod["metadata"]["labels"]) = (json!([owner]), labels);
        cluster.api.set("pods", name, Some(pod.clone()));
        cluster.post("agent.a", &seen(&pod, earlier())).await;
    }
    let expected = ["Job/migrate-x7k2p-uid", "Pod/canary", "Pod/job", "Rollout/shop-uid"];
    let expected = expected.map(|object| format!("{object} ExitedWithError 1"));
    cluster.events(&expected.each_ref().map(String::as_str)).await;
}

#[tokio::test]
async fn a_finding_without_a_pod_is_an_event_on_its_own_job() {
    let mut cluster = TestCluster::new().await;
    cluster.notify(&[], None).await;
    cluster.set_owner("jobs", "migrate", None);
    let refusal = json!({
        "metadata": {"namespace": "shop", "name": "refusal"},
        "involvedObject": owner("batch/v1", "Job", "migrate-x7k2p"),
        "reason": "FailedCreate", "count": 5, "firstTimestamp": earlier(), "lastTimestamp": now(),
        "message": "Error creating: pods \"migrate-x7k2p-a\" is forbidden: exceeded quota: small",
    });
    cluster.api.set("events", "refusal", Some(refusal));
    cluster.events(&["Job/migrate-x7k2p-uid FailedCreate 5", "Job/migrate-x7k2p-uid QuotaExceeded 1"]).await;
}

#[tokio::test]
async fn an_event_that_is_refused_is_counted_and_holds_up_no_other() {
    let mut cluster = TestCluster::new().await;
    cluster.notify(&[], None).await;
    cluster.api.fail("deployments", Some(StatusCode::FORBIDDEN));
    cluster.post("agent.a", &failure("web-a", earlier())).await;
    cluster.events(&["Pod/web-a ExitedWithError 1"]).await;
    cluster.api.fail("events", Some(StatusCode::FORBIDDEN));
    cluster.post("agent.a", &failure("web-b", earlier())).await;
    until("all three are counted", || cluster.metric(&["kube_events_rejected"]) == 3.0).await;
}

#[tokio::test]
async fn the_hub_exports_its_own_findings_once_and_none_of_an_agents() {
    let received = Arc::new(std::sync::Mutex::new(String::new()));
    let kept = received.clone();
    let take = async move |body: bytes::Bytes| kept.lock().unwrap().push_str(&String::from_utf8_lossy(&body));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(take)).into_future());
    let times = |text: &str| received.lock().unwrap().matches(text).count();

    let mut cluster = TestCluster::new().await;
    for (node, pod, records) in [("a", "web", 1), ("b", "db", 2)] {
        cluster.notify(&["--no-events"], Some(&url)).await;
        cluster.post("agent.a", &failure(&format!("{pod}-a"), earlier())).await;
        cluster.run_pod("shop", pod, node).await;
        cluster.set_node(node, "Unknown");
        until("the loss is exported", || times("podvitals.finding.code") >= records).await;
    }
    assert_eq!((times("podvitals.finding.code"), times("exited_with_error")), (2, 0));
    assert!(times("node_lost") >= 2 && cluster.api.all("events").is_empty());
}
