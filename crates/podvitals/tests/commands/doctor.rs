//! `doctor`, against a stand-in for the API server.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::release::Servers;

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/subjectaccessreviews";

/// One pod, which passes for both the agent and the hub.
fn installed(flags: &[&str]) -> Servers {
    let servers = Servers::start();
    let spec = json!({"serviceAccountName": "podvitals-hub", "containers": [{"name": "hub", "args": flags}]});
    let pod = json!({"metadata": {"name": "hub", "namespace": "podvitals"}, "spec": spec});
    servers.set("/api/v1/namespaces/podvitals/pods", json!({"items": [pod]}));
    servers.set("/version", json!({"gitVersion": "v1.32.0"}));
    servers
}

/// The outcomes of the checks of the hub's rights, and all that was printed.
fn hubs_rights(servers: &Servers) -> ([Value; 3], String) {
    let printed = servers.run("doctor -o json").stdout;
    let report: Value = serde_json::from_str(&printed).expect("JSON");
    let outcome = |name: &str| {
        let mut checks = report["checks"].as_array().into_iter().flatten();
        checks.find(|check| check["name"] == name).map(|check| check["outcome"].clone()).unwrap_or_default()
    };
    (["hub's RBAC", "look-ups", "Events"].map(outcome), printed)
}

#[test]
fn the_hubs_rights_are_checked_for_each_feature() {
    let servers = installed(&[]);
    servers.set(REVIEWS, json!({"status": {"allowed": true}}));
    assert_eq!(hubs_rights(&servers).0, ["pass"; 3]);

    servers.set(REVIEWS, json!({"status": {"allowed": false}}));
    let (outcomes, printed) = hubs_rights(&servers);
    assert_eq!(outcomes, ["fail", "warn", "warn"]);
    assert!(printed.contains("podvitals-hub may not get events, create events, patch events, so"), "{printed}");

    servers.fail(REVIEWS, StatusCode::FORBIDDEN);
    assert_eq!(hubs_rights(&servers).0, [json!("warn"), Value::Null, Value::Null]);
}

#[test]
fn a_hub_that_writes_no_events_needs_no_right_to() {
    let servers = installed(&["hub", "--no-events"]);
    servers.set(REVIEWS, json!({"status": {"allowed": false}}));
    assert_eq!(hubs_rights(&servers).0, [json!("fail"), json!("warn"), Value::Null]);
}
