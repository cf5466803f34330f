//! The real hub and the real shipper, over TLS on loopback, with a stand-in for the API server.

mod access;
mod controllers;
mod facts;
mod fuzz;
mod import;
mod last_words;
mod notify;
mod peers;
mod revisions;
mod shipping;
mod status;
mod tickets;
mod waits;

use std::fs;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use clap::Parser;
use podvitals_cluster::PodChanges;
use podvitals_model::observation::Delivery;
use podvitals_model::{CommandKey, Fact, Observation, PodUid, Span};
use podvitals_store::Store;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use super::{Args, Hub, now};
use crate::testing::ApiServer;
use podvitals_agent::ship::{self, Shipper};
use podvitals_api::http::{self, testing};
use podvitals_api::protocol;
use podvitals_telemetry::metrics::{Metrics, Role};

#[derive(Parser)]
struct Flags {
    #[command(flatten)]
    args: Args,
}

struct TestCluster {
    api: ApiServer,
    files: TempDir,
    address: SocketAddr,
    running: Option<(Arc<Hub>, JoinHandle<()>)>,
}

impl TestCluster {
    /// A cluster with the nodes `a` and `b`, and a hub that is watching it.
    async fn new() -> Self {
        let (api, files) = (ApiServer::start().await, TempDir::new().unwrap());
        let mut cluster = Self { api, files, address: "127.0.0.1:0".parse().unwrap(), running: None };
        cluster.issue_certificate();
        ["a", "b"].into_iter().for_each(|node| cluster.set_node(node, "True"));
        cluster.start_hub().await;
        cluster
    }

    fn path(&self, name: &str) -> String {
        self.files.path().join(name).to_str().unwrap().to_owned()
    }

    /// Saved as an editor on Windows would.
    fn issue_certificate(&self) {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        for (name, pem) in [("tls.crt", issued.cert.pem()), ("tls.key", issued.signing_key.serialize_pem())] {
            fs::write(self.path(name), pem.replace('\n', "\r\n")).unwrap();
        }
    }

    fn args(&self) -> Args {
        let files = [("state-dir", "state"), ("tls-cert", "tls.crt"), ("tls-key", "tls.key")];
        let files = files.map(|(flag, name)| format!("--{flag}={}", self.path(name)));
        let others = ["hub", "--metrics-address=127.0.0.1:0", "--api-address=127.0.0.1:0", "--scrape-interval=1ms"];
        // One test's history begins a month ago.
        let others = others.into_iter().chain(["--retention=60d"]);
        // Events take look-ups, which other tests count.
        let others = others.chain(["--no-events"]);
        Flags::parse_from(others.map(String::from).chain(files)).args
    }

    async fn start_hub(&mut self) {
        let config = kube::Config::new(format!("http://{}", self.api.address).parse().unwrap());
        let (args, listener) = (self.args(), http::bind(self.address).unwrap());
        let hub = Hub::new(&args, config.try_into().unwrap()).unwrap();
        self.address = listener.local_addr().unwrap();
        let serving = hub.clone();
        self.running =
            Some((hub, tokio::spawn(async move { serving.serve(listener, &args.listeners).await.unwrap() })));
        let has_listed = |resource: &&str| self.hub().cluster.has_listed(resource);
        until("the hub has listed", || podvitals_cluster::Cluster::RESOURCES.iter().all(has_listed)).await;
    }

    async fn kill_hub(&mut self) {
        let (hub, task) = self.running.take().unwrap();
        task.abort();
        until("the hub is gone", || Arc::strong_count(&hub) == 1).await;
    }

    fn hub(&self) -> &Hub {
        &self.running.as_ref().unwrap().0
    }

    fn set_node(&self, name: &str, ready: &str) {
        let status = json!({"conditions": [{"type": "Ready", "status": ready, "lastTransitionTime": now()}]});
        self.api.set("nodes", name, Some(json!({"metadata": {"name": name}, "spec": {}, "status": status})));
    }

    /// Ships `store` as the node's agent would, until the task is aborted.
    fn start_agent(&self, node: &str, store: &Store) -> JoinHandle<()> {
        fs::write(self.path(node), format!("agent.{node}\n")).unwrap();
        let options = ship::Options {
            hub_url: Some(format!("https://{}", self.address).parse().unwrap()),
            hub_ca: Some(self.path("tls.crt").into()),
            hub_token_file: Some(self.path(node).into()),
        };
        let mut shipper = Shipper::new(options, store.clone(), Metrics::new(Role::Agent, self.args().metrics));
        tokio::spawn(async move { shipper.run().await })
    }

    /// Sends a request over TLS. `line` is its first line without the version.
    async fn send(&self, token: &str, line: &str, length: usize, body: &str) -> (u16, Value) {
        use rustls::pki_types::{CertificateDer, pem::PemObject};
        let (mut roots, pem) = (rustls::RootCertStore::empty(), fs::read(self.path("tls.crt")).unwrap());
        roots.add(CertificateDer::from_pem_slice(&pem).unwrap()).unwrap();
        let config = rustls::ClientConfig::builder_with_provider(podvitals_api::crypto::provider())
            .with_safe_default_protocol_versions();
        let config = config.unwrap().with_root_certificates(roots).with_no_client_auth();
        let stream = TcpStream::connect(self.address).await.unwrap();
        let stream = tokio_rustls::TlsConnector::from(Arc::new(config)).connect(self.address.ip().into(), stream);
        let token = if token.is_empty() { String::new() } else { format!("Authorization: Bearer {token}\r\n") };
        let head = format!("{line} HTTP/1.1\r\nHost: hub\r\n{token}Content-Length: {length}\r\nConnection: close");
        let (status, body) = testing::exchange(stream.await.unwrap(), format!("{head}\r\n\r\n{body}").as_bytes()).await;
        (status, serde_json::from_str(&body).unwrap_or(body.into()))
    }

    async fn get(&self, token: &str, path: &str) -> (u16, Value) {
        self.send(token, &format!("GET {path}"), 0, "").await
    }

    async fn post_text(&self, token: &str, query: &str, lines: &str) -> (u16, Value) {
        self.send(token, &format!("POST {}?{query}", protocol::PATH), lines.len(), lines).await
    }

    /// Sends the observations as the next of the node's store.
    async fn post(&self, token: &str, observations: &[Observation]) -> (u16, Value) {
        let after = self.post_text(token, "epoch=1&after=0&through=0", "").await.1["sequence"].as_i64().unwrap_or(0);
        self.post_text(token, &format!("epoch=1&after={after}&through={}", after + 1), &lines(observations)).await
    }

    /// Puts a running pod on the node, and waits until the hub has it in its index.
    async fn run_pod(&self, namespace: &str, name: &str, node: &str) {
        let pod = pod(namespace, name, Some(node));
        self.api.set("pods", name, Some(pod.clone()));
        let (status, answer) = self.post(&format!("agent.{node}"), &observed(&pod)).await;
        assert_eq!((status, answer["refused"].as_u64()), (200, Some(0)), "{answer}");
        self.until_indexed(name).await;
    }

    async fn until_indexed(&self, name: &str) {
        let known = || self.hub().store.entry(&PodUid::new(name)).unwrap();
        until("the pod is indexed", || known().is_some_and(|known| !known.namespace.is_empty())).await;
    }

    async fn until_looked_up(&self, uid: &str) {
        until("it is looked up", || self.facts(uid).iter().any(|fact| matches!(fact, Fact::Lookup(_)))).await;
    }

    fn history(&self, uid: &str) -> Vec<Observation> {
        let history = self.hub().store.load(&PodUid::new(uid)).unwrap();
        history.map(|history| history.observations().to_vec()).unwrap_or_default()
    }

    /// The facts that the hub lays over the stored ones.
    fn derived(&self, uid: &str) -> Vec<Fact> {
        let pod = self.hub().store.load_pod(&PodUid::new(uid)).unwrap().unwrap();
        let stored = pod.history.clone();
        let all = http::Host::history(self.hub(), pod);
        all.observations().iter().filter(|seen| !stored.contains(seen)).map(|seen| seen.fact.clone()).collect()
    }

    async fn timeline(&self, uid: &str) -> Value {
        self.get("reader.*", &format!("/api/v1/pods/{uid}")).await.1
    }

    fn facts(&self, uid: &str) -> Vec<Fact> {
        self.history(uid).into_iter().map(|observation| observation.fact).collect()
    }

    /// The sum of the series that have all these words.
    fn metric(&self, words: &[&str]) -> f64 {
        let text = self.hub().metrics.render();
        let series = text.lines().filter(|line| !line.starts_with('#') && words.iter().all(|word| line.contains(word)));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }
}

async fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(90), "never true: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// A pod whose UID is its name: ready if it has a node, and unschedulable if not.
fn pod(namespace: &str, name: &str, node: Option<&str>) -> Value {
    let time = now();
    let condition = |kind| json!({"type": kind, "status": "True", "lastTransitionTime": time});
    let status = match node {
        Some(_) => json!({
            "phase": "Running",
            "conditions": (["PodScheduled", "PodReadyToStartContainers", "Initialized", "ContainersReady", "Ready"].map(condition)),
            "containerStatuses": [{
                "name": "app", "image": "app", "imageID": "", "containerID": "containerd://00000000000000aa",
                "ready": true, "started": true, "restartCount": 0, "state": {"running": {"startedAt": time}},
            }],
        }),
        None => json!({"phase": "Pending", "conditions": [{
            "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": time,
            "message": "0/2 nodes are available: 2 Insufficient cpu.",
        }]}),
    };
    json!({
        "metadata": {
            "namespace": namespace, "name": name, "uid": name, "creationTimestamp": time, "labels": {"app": name},
            "generateName": name.strip_suffix(|last: char| last.is_ascii_digit()),
        },
        "spec": {"nodeName": node, "containers": [{"name": "app", "image": "app"}]},
        "status": status,
    })
}

/// What an agent makes of the pod.
fn observed(pod: &Value) -> Vec<Observation> {
    PodChanges::new(CommandKey([0; 16])).apply(&serde_json::from_value(pod.clone()).unwrap(), Delivery::Watched, now())
}

fn lines(observations: &[Observation]) -> String {
    observations.iter().map(|observation| serde_json::to_string(observation).unwrap() + "\n").collect()
}

fn about(uid: &str, fact: Fact) -> Observation {
    Observation::of_pod(now(), PodUid::new(uid), fact)
}

/// A minute before now.
fn earlier() -> podvitals_model::Time {
    now() - Span::secs(60)
}
