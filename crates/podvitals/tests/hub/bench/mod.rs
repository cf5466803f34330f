//! The hub of a cluster at Kubernetes' limits, fed with recordings from the lab.

mod agent;
mod history;
mod load;
mod lookups;
mod pod;
mod script;
mod week;

use std::time::{Duration, Instant, SystemTime};

use podvitals_hub::testing::ApiServer;
use podvitals_model::{Span, Time};
use serde_json::json;

use crate::process::Hub;
use pod::{NODES, Pod, WORKLOADS};

const CPU: &str = "process_cpu_seconds_total";
const STORE_BYTES: &str = "podvitals_store_bytes";
/// After a healthy pod's end, the hub waits this long to reduce it.
const KEPT_WHOLE: Span = Span::secs(3600);

/// A size that the environment may set, to try a benchmark small.
fn size(variable: &str, full: usize) -> usize {
    std::env::var(variable).map_or(full, |count| count.parse().unwrap())
}

/// A stand-in for the API server with every node, and a Service for each workload.
async fn api_server() -> ApiServer {
    let api = ApiServer::start().await;
    for name in (0..*NODES).map(pod::node_name) {
        let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        api.set("nodes", &name, Some(json!({"metadata": {"name": name}, "spec": {}, "status": ready})));
    }
    for pod in (0..*WORKLOADS).map(Pod::new) {
        let metadata = json!({"namespace": pod.namespace, "name": pod.workload});
        let spec = json!({"selector": {"app.kubernetes.io/name": pod.workload}});
        api.set("services", &pod.workload, Some(json!({"metadata": metadata, "spec": spec})));
    }
    api
}

/// The milliseconds that an answer of the API takes, and the answer.
fn timed(hub: &Hub, path: &str) -> (f64, String) {
    let asked = Instant::now();
    let (status, body) = hub.get(&format!("/api/v1/{path}"));
    assert_eq!(status, 200, "{path}: {body}");
    (asked.elapsed().as_secs_f64() * 1000.0, body)
}

fn print_percentiles(what: &str, mut millis: Vec<f64>) {
    millis.sort_by(f64::total_cmp);
    let [median, p99] = [50, 99].map(|percent| millis[millis.len() * percent / 100]);
    println!("  {what}, of {}: median {median:.1} ms, p99 {p99:.1} ms", millis.len());
}

fn now() -> Time {
    SystemTime::now().into()
}

fn duration(span: Span) -> Duration {
    Duration::try_from_secs_f64(span.as_secs()).unwrap_or_default()
}
