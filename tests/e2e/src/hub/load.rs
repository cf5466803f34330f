//! What agent and hub put on Prometheus and on the API server.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http::text;
use podvitals_lab::progress::wait_for;
use serde_json::Value;

use crate::fixture::Fixture;
use crate::pod::own_pod;

/// The hub holds all that the agent does, so it could count all of it again.
pub fn nothing_is_counted_twice(fixture: &Fixture) -> Result<()> {
    let cases = [
        ("pid1-no-handler", r#"findings_total{code="stop_signal_ignored""#, "agent"),
        ("pid1-no-handler", r#"container_ends_total{container="app""#, "agent"),
        ("pid1-no-handler", r#"stages_total{stage="scheduling""#, "agent"),
        ("unschedulable", r#"findings_total{code="unschedulable""#, "hub"),
    ];
    let [stopped, unschedulable] = ["pid1-no-handler", "unschedulable"].map(|name| fixture.outcome(name));
    let namespaces = BTreeMap::from([stopped?, unschedulable?].map(|outcome| (outcome.name, outcome.namespace)));
    for (scenario, series, component) in cases {
        // Series expire, and the scenario may have been one of the first.
        let latest = format!(r#"last_over_time(podvitals_{series},namespace="{}"}}[1h])"#, namespaces[scenario]);
        let query = format!("sum by (component) ({latest}) > 0");
        let sums = wait_for(&query, 90, || Ok(Some(fixture.lab.query(&query)?).filter(|sums| !sums.is_empty())))?;
        let is_once = sums.len() == 1 && sums[0]["metric"]["component"] == component && sums[0]["value"][1] == "1";
        ensure!(is_once, "{query} should be the {component}'s 1, and is {sums:?}");
    }
    for strays in [
        r#"{component="hub",workload!="",__name__!~"podvitals_findings_.*",stage!="scheduling"}"#,
        r#"podvitals_pods{component="agent",stage="scheduling"}"#,
    ] {
        let found = fixture.lab.query(&format!("last_over_time({strays}[1h])"))?;
        ensure!(found.is_empty(), "these are the other's to count: {found:?}");
    }
    Ok(())
}

/// Checks every request of the present agent and hub in the audit log, so it must come before any fault.
pub fn only_watch_the_api_server(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let agent = requests_with_watches_on(lab, "agent", &["pods"])?;
    for request in &agent {
        ensure!(uri(request).contains("fieldSelector=spec.nodeName%3Dnode1"), "the agent asked for {}", uri(request));
    }
    let steady = agent.iter().skip_while(|request| request["verb"] != "watch");
    let others: Vec<_> = steady.clone().filter(|request| request["verb"] != "watch").map(uri).collect();
    ensure!(others.is_empty(), "besides its watch, the agent asked for {others:?}");
    // A watch lasts four minutes, or if bookmarks are late, 75 s.
    let first: jiff::Timestamp = text(&agent[0]["requestReceivedTimestamp"]).parse()?;
    let (watches, minutes) = (steady.count(), jiff::Timestamp::now().duration_since(first).as_mins());
    ensure!(watches as i64 <= minutes + 2, "the agent opened {watches} watches in {minutes} minutes");

    for request in requests_with_watches_on(lab, "hub", &["events", "nodes", "pods", "services"])? {
        let reads_many_pods = request["objectRef"]["resource"] == "pods" && request["verb"] != "get";
        let has = |wanted: &dyn Fn(&str) -> bool| uri(&request).split(['?', '&']).any(wanted);
        let is_unscheduled_only = has(&|part| part == "fieldSelector=spec.nodeName%3D");
        // A look-up reads one page of a namespace, or one node's pods from the API server's cache.
        let is_page = request["objectRef"]["namespace"].is_string() && has(&|part| part == "limit=500");
        let is_of_node =
            has(&|part| part.contains("spec.nodeName%3Dnode1")) && has(&|part| part == "resourceVersion=0");
        let is_lookup = request["verb"] == "list" && (is_page || is_of_node);
        ensure!(!reads_many_pods || is_unscheduled_only || is_lookup, "the hub asked for {}", uri(&request));
        let is_private = ["secrets", "configmaps"].contains(&text(&request["objectRef"]["resource"]));
        ensure!(!is_private || request["verb"] == "patch", "the hub read {}", uri(&request));
    }
    Ok(())
}

/// The requests of the component's pod in their order, once its open watches are just those.
fn requests_with_watches_on(lab: &Lab, component: &str, resources: &[&str]) -> Result<Vec<Value>> {
    let uid = own_pod(lab, component)?["metadata"]["uid"].take();
    wait_for(&format!("the {component} to hold one watch on each of {resources:?}"), 60, || {
        let log = fs::read_to_string(lab.audit_log())?;
        let events = log.lines().filter(|line| line.contains(text(&uid))).flat_map(serde_json::from_str::<Value>);
        let events = events.filter(|event| event["user"]["extra"]["authentication.kubernetes.io/pod-uid"][0] == uid);
        // A watch is logged as it starts and again as it ends.
        let key = |event: &Value| ["requestReceivedTimestamp", "auditID"].map(|field| event[field].to_string());
        let requests: BTreeMap<_, _> = events.map(|event| (key(&event), event)).collect();
        let open = requests.values().filter(|request| request["stage"] == "ResponseStarted");
        let mut watched: Vec<_> = open.map(|request| text(&request["objectRef"]["resource"])).collect();
        watched.sort_unstable();
        ensure!(watched == resources, "it watches {watched:?}");
        Ok(Some(requests.into_values().collect()))
    })
}

fn uri(request: &Value) -> &str {
    text(&request["requestURI"])
}
