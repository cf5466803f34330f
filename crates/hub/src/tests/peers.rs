//! From a client's failed connection to the Service and the pods behind it.

use axum::http::StatusCode;
use podvitals_model::observation::{Role, *};
use podvitals_model::{Errno, Time};

use super::*;

fn ago(seconds: i64) -> Time {
    now() - Span::secs(seconds)
}

fn service(cluster: &TestCluster, (namespace, name): (&str, &str), address: &str, selector: Value, target: Value) {
    let metadata = json!({"namespace": namespace, "name": name, "creationTimestamp": ago(600)});
    let spec = json!({"clusterIP": address, "selector": selector, "ports": [{"port": 80, "targetPort": target}]});
    cluster.api.set("services", name, Some(json!({"metadata": metadata, "spec": spec})));
}

async fn until_watched(cluster: &TestCluster, count: usize) {
    until("the Services are seen", || cluster.hub().cluster.read_services(|all| all.all().count()) == Some(count))
        .await;
}

/// A pod that has been ready for two minutes, and what its agent has seen.
struct Running {
    object: Value,
    seen: Vec<Observation>,
    init: Process,
}

impl Running {
    fn new(name: &str, labels: Value) -> Self {
        let (started, fresh) = (ago(120), pod("shop", name, Some("a")));
        let text =
            fresh.to_string().replace(fresh["metadata"]["creationTimestamp"].as_str().unwrap(), &started.to_string());
        let mut object: Value = serde_json::from_str(&text).unwrap();
        object["metadata"]["labels"] = labels;
        let init = Process { pid: 7, inner_pid: 1, name: "server".into(), role: Role::Init, started };
        let (process, program) = (init.clone(), init.name.clone());
        let exec = Exec { process, program, loaded: None, digest: None, arguments: None, score_adjust: None };
        let pod = Self { object, seen: Vec::new(), init }.report(started);
        pod.trace(started, Fact::Created)
            .trace(started, Fact::Named("app".into()))
            .trace(started, Fact::Exec(exec.into()))
    }

    fn server(name: &str, app: &str, address: &str) -> Self {
        let address: SocketAddr = address.parse().unwrap();
        let listener = Listener { port: address.port(), address: address.ip() };
        Self::new(name, json!({"app": app})).trace(ago(110), Fact::Listening(listener))
    }

    /// It could not reach the peer at `time`, exited, and is over.
    fn client(name: &str, peer: &str, time: Time) -> Self {
        let (call, errno, target) = match peer.parse() {
            Ok(address) => (Call::Connect, Errno::CONNREFUSED, Target::Address(address)),
            Err(_) => (Call::Resolve, Errno::NOENT, Target::Host(peer.into())),
        };
        let call = json!({
            "call": call, "errno": errno, "target": target, "program": "server", "pid": 7, "role": Role::Init,
            "user": 0, "first": time, "last": time, "count": 1, "workAfter": 0,
        });
        let calls =
            FailedCalls { since: Some(ago(120)), calls: vec![serde_json::from_value(call).unwrap()], pid_limit: None };
        let mut pod = Self::new(name, json!({})).trace(time, Fact::FailedCalls(calls.into()));
        pod.object["status"]["phase"] = json!("Failed");
        pod.ends(time, WaitStatus::Exited(1), "Error")
    }

    fn trace(mut self, time: Time, fact: Fact) -> Self {
        let uid = PodUid::new(self.object["metadata"]["uid"].as_str().unwrap());
        self.seen.push(Observation::of_container(time, uid, 0xaa.into(), fact));
        self
    }

    fn report(mut self, time: Time) -> Self {
        self.seen.extend(observed(&self.object).into_iter().map(|seen| Observation { time, ..seen }));
        self
    }

    fn ends(mut self, time: Time, status: WaitStatus, reason: &str) -> Self {
        let end = json!({
            "exitCode": status.exit_code(), "reason": reason, "startedAt": self.init.started, "finishedAt": time,
            "containerID": "containerd://00000000000000aa",
        });
        let container = &mut self.object["status"]["containerStatuses"][0];
        (container["state"], container["ready"]) = (json!({"terminated": end}), json!(false));
        let exit = Exit { process: self.init.clone(), status, parent: "runc".into(), session: None };
        self.trace(time, Fact::Exit(exit.into())).ready(time, "False")
    }

    fn oom(self, time: Time) -> Self {
        let (victim, scope, limit) = (self.init.clone(), OomScope::Container, Some(64 << 20));
        let kill = OomKill { victim, scope, limit, rss: None, charged: None, score_adjust: 0, curve: Vec::new() };
        self.trace(time, Fact::Oom(kill.into())).ends(
            time,
            WaitStatus::Signaled(podvitals_model::Signal::KILL),
            "OOMKilled",
        )
    }

    fn ready(mut self, time: Time, status: &str) -> Self {
        self.object["status"]["conditions"][4] = json!({"type": "Ready", "status": status, "lastTransitionTime": time});
        self.report(time)
    }

    async fn add(self, cluster: &TestCluster) {
        let name = self.object["metadata"]["name"].as_str().unwrap();
        cluster.api.set("pods", name, Some(self.object.clone()));
        assert_eq!(cluster.post("agent.a", &self.seen).await.0, 200);
        cluster.until_indexed(name).await;
    }
}

/// The finding of a new client that failed at that time, once the hub has looked.
async fn finding(cluster: &TestCluster, peer: &str, time: Time) -> Value {
    let name = format!("client-{}-x", now().as_nanos());
    Running::client(&name, peer, time).add(cluster).await;
    until("it is looked up", || cluster.facts(&name).iter().any(|fact| matches!(fact, Fact::Lookup(_)))).await;
    cluster.timeline(&name).await["findings"][0].take()
}

async fn check(cluster: &TestCluster, cases: &[(&str, &str, &str)]) {
    for (peer, cause, words) in cases {
        let finding = finding(cluster, peer, ago(20)).await;
        assert_eq!(finding["cause"]["code"], *cause, "{finding:#}");
        assert!(format!("{} {}", finding["summary"], finding["fix"]).contains(words), "{finding:#}");
    }
}

#[tokio::test]
async fn a_services_own_mistake_is_named_with_the_right_value() {
    let cluster = TestCluster::new().await;
    Running::server("planner", "planner", "0.0.0.0:9290").add(&cluster).await;
    Running::server("shy", "shy", "127.0.0.1:80").add(&cluster).await;
    let services = [
        ("stale", "10.96.0.1", json!({"app": "planner"}), json!(9190)),
        ("sound", "10.96.0.2", json!({"app": "planner"}), json!(9290)),
        ("orders", "10.96.0.3", json!({"app": "planner", "role": "leader"}), json!(9290)),
        ("named", "10.96.0.4", json!({"app": "planner"}), json!("http")),
        ("shy", "10.96.0.5", json!({"app": "shy"}), json!(80)),
        ("idle", "10.96.0.6", json!({"app": "planner", "tier": "idle"}), json!(80)),
        ("manual", "10.96.0.7", json!({}), json!(80)),
    ];
    for (name, address, selector, target) in services {
        service(&cluster, ("shop", name), address, selector, target);
    }
    let spec = json!({"replicas": 0, "template": {"metadata": {"labels": {"app": "planner", "tier": "idle"}}}});
    cluster.api.set(
        "deployments",
        "idle",
        Some(json!({"metadata": {"namespace": "shop", "name": "idle"}, "spec": spec})),
    );
    until_watched(&cluster, 7).await;
    let cases = [
        ("10.96.0.1:80", "port_not_served", "Set the targetPort of the Service stale to 9290"),
        ("10.96.0.2:80", "connection_refused", "10.96.0.2:80 (svc/sound)"),
        ("10.96.0.2:9290", "service_port_missing", "has port 80, and not 9290"),
        ("10.96.0.3:80", "service_selects_nothing", "the nearest is Pod/planner with app=planner"),
        ("10.96.0.4:80", "port_not_served", "targetPort http, and its one pod names no port"),
        ("10.96.0.5:80", "port_not_served", "only on loopback"),
        ("10.96.0.6:80", "backend_scaled_to_zero", "Deployment/idle"),
        ("10.96.0.7:80", "connection_refused", "(svc/manual)"),
        ("ordres", "service_missing", "Change ordres to orders"),
        ("orders.prod.svc.cluster.local", "name_not_found", "orders.shop"),
        ("orders", "name_not_found", "(svc/orders)"),
    ];
    check(&cluster, &cases).await;
}

#[tokio::test]
async fn a_client_is_told_how_the_pods_stood_when_it_failed_and_not_how_they_stand_now() {
    let cluster = TestCluster::new().await;
    for name in ["db-0", "db-1"] {
        let mut pod = Running::server(name, "db", "0.0.0.0:80").oom(ago(60));
        pod.object["status"]["podIP"] = json!(name.replace("db-", "10.244.0.1"));
        pod.add(&cluster).await;
    }
    let recovered = Running::server("cache", "cache", "0.0.0.0:80").ready(ago(100), "False").ready(ago(15), "True");
    recovered.add(&cluster).await;
    service(&cluster, ("shop", "db"), "10.96.0.1", json!({"app": "db"}), json!(80));
    service(&cluster, ("shop", "members"), "None", json!({"app": "db"}), json!(80));
    service(&cluster, ("shop", "cache"), "10.96.0.2", json!({"app": "cache"}), json!(80));
    until_watched(&cluster, 3).await;

    let down = finding(&cluster, "10.96.0.1:80", ago(20)).await;
    assert!(down["summary"].as_str().unwrap().ends_with("the 2 pods of Pod/db were OOM-killed"), "{down:#}");
    let workload = json!({"kind": "Pod", "name": "db"});
    assert_eq!(
        down["origin"],
        json!({"namespace": "shop", "service": "db", "workload": workload, "code": "oom_limit"})
    );
    let before = finding(&cluster, "10.96.0.1:80", ago(80)).await;
    assert_eq!((&before["cause"]["code"], &before["origin"]), (&json!("connection_refused"), &Value::Null));
    assert_eq!(finding(&cluster, "10.96.0.2:80", ago(40)).await["cause"]["code"], "backend_down");
    assert_eq!(finding(&cluster, "10.96.0.2:80", now()).await["cause"]["code"], "connection_refused");
    let cases = [
        ("members", "backend_down", "The headless Service members had no ready pod"),
        ("db-1.members", "backend_down", "the pod db-1 of the Service members, which was OOM-killed"),
        ("10.244.0.10:80", "backend_down", "the pod db-0 of the Service members, which was OOM-killed"),
    ];
    check(&cluster, &cases).await;

    // What a Service became after the failure did not cause it.
    service(&cluster, ("shop", "cache"), "10.96.0.2", json!({"app": "other"}), json!(80));
    cluster.api.set("services", "db", None);
    until_watched(&cluster, 2).await;
    assert_eq!(finding(&cluster, "10.96.0.2:80", ago(10)).await["cause"]["code"], "connection_refused");
    assert_eq!(finding(&cluster, "10.96.0.1:80", ago(10)).await["cause"]["code"], "connection_refused");
    assert_eq!(finding(&cluster, "10.96.0.1:80", now()).await["cause"]["code"], "service_missing");
}

#[tokio::test]
async fn a_tenant_learns_nothing_of_another_namespaces_service() {
    let cluster = TestCluster::new().await;
    service(&cluster, ("bank", "ledger"), "10.96.0.1", json!({"app": "ledger"}), json!(80));
    until_watched(&cluster, 1).await;
    for (peer, hidden) in
        [("10.96.0.1:80", "ledger"), ("10.96.0.1:81", "ledger"), ("ledgre", "ledger"), ("ledger", "bank")]
    {
        let finding = finding(&cluster, peer, ago(20)).await.to_string();
        assert!(!finding.contains(hidden) && !finding.contains("svc/"), "{finding}");
    }
    assert_eq!(cluster.api.lookups().len(), 0);
    for (reader, query, count) in
        [("shop", "address=10.96.0.1", 0), ("shop", "name=ledger", 0), ("bank", "address=10.96.0.1", 1)]
    {
        let (_, list) = cluster.get(&format!("reader.{reader}"), &format!("/api/v1/services?{query}")).await;
        assert_eq!(list["items"].as_array().unwrap().len(), count, "{reader} {query}");
    }
    assert_eq!(cluster.get("reader.shop", "/api/v1/services?namespace=bank").await.0, 403);
    assert_eq!(cluster.get("reader.shop", "/api/v1/services").await.0, 400);
}

#[tokio::test]
async fn a_refused_look_up_leaves_the_plain_cause_and_says_so() {
    let cluster = TestCluster::new().await;
    service(&cluster, ("shop", "db"), "10.96.0.1", json!({"app": "db"}), json!(80));
    until_watched(&cluster, 1).await;
    cluster.api.fail("pods", Some(StatusCode::FORBIDDEN));
    let finding = finding(&cluster, "10.96.0.1:80", ago(20)).await;
    assert_eq!(finding["cause"]["code"], "connection_refused");
    assert!(
        finding["evidence"].to_string().contains("could not look up the Service or pod that it tried to reach"),
        "{finding:#}"
    );
}

#[tokio::test]
async fn a_services_pods_are_those_that_it_selects_and_those_that_it_had() {
    let cluster = TestCluster::new().await;
    service(&cluster, ("shop", "web"), "10.96.0.1", json!({"app": "blue"}), json!(80));
    until_watched(&cluster, 1).await;
    Running::new("blue", json!({"app": "blue"})).add(&cluster).await;
    Running::new("green", json!({"app": "green", "tier": "web"})).add(&cluster).await;
    let mut old = Running::new("old", json!({"app": "blue"})).ends(ago(90), WaitStatus::Exited(0), "Completed");
    old.seen.push(Observation::of_pod(ago(80), PodUid::new("old"), Fact::Removed(Delivery::Watched)));
    old.add(&cluster).await;
    let names = async |count| {
        until_watched(&cluster, count).await;
        let (_, page) = cluster.get("reader.shop", "/api/v1/pods?namespace=shop&service=web").await;
        let mut names: Vec<_> =
            page["items"].as_array().unwrap().iter().map(|it| it["pod"]["name"].to_string()).collect();
        names.sort();
        names.join(" ").replace('"', "")
    };
    assert_eq!(names(1).await, "blue old");
    service(&cluster, ("shop", "web"), "10.96.0.1", json!({"app": "green"}), json!(80));
    service(&cluster, ("shop", "later"), "10.96.0.2", json!({}), json!(80));
    assert_eq!(names(2).await, "green old");
    cluster.api.set("services", "web", None);
    assert!(names(1).await.contains("old"));
}
