//! A dependency that takes its clients down.

use serde_json::json;

use crate::run::*;

/// A copy of a pod that exited when a peer on its loopback refused it.
fn copy(name: &str) -> String {
    let pod = recordings(&["python-is-refused"]);
    let uid = replay(&pod, "-o json").json()["pod"]["uid"].take();
    pod.replace(uid.as_str().expect("a UID"), name).replace("\"python-is-refused\"", &format!("\"{name}\""))
}

/// The same with the Service `db` for its peer, whose pod had exited.
fn client(name: &str) -> String {
    let mut lines = lines(&copy(name).replace("127.0.0.1:5432", "10.96.0.7:5432"));
    let calls = lines.iter().rev().find_map(|line| line["fact"]["failedCalls"]["calls"].as_array()).expect("calls");
    let time = calls.iter().find(|call| call["call"] == "connect").expect("a connect")["last"].clone();
    let trouble = json!({"code": "exited_with_error", "cause": null, "pods": 1});
    let down = json!({"workload": {"kind": "Pod", "name": "postgres"}, "pods": 1, "trouble": trouble});
    let answer = json!({"peer": {"service": "db", "fault": {"down": down}}});
    let question = json!({"peer": [{"address": "10.96.0.7:5432"}, time]});
    lines.push(json!({"time": time, "pod": name, "fact": {"lookup": {"question": question, "answer": answer}}}));
    joined(lines)
}

#[test]
fn the_origin_leads_its_incident_and_a_client_names_it() {
    let pods = [client("api"), client("cart"), copy("postgres")].concat();
    let all = replay(&pods, "why -A").answer();
    assert_eq!(all.matches("One incident").count(), 1, "{all}");
    in_order(&all, &["One incident", "Pod/postgres", "/postgres: ", "/api: "]);
    in_order(&all, &["/postgres: ", "/cart: "]);
    let one = replay(&pods, "why cart").answer().split_whitespace().collect::<Vec<_>>().join(" ");
    in_order(&one, &["The Service db had no ready pod", "Pod/postgres exited with an error", "Other pods too"]);
    replay(&pods, "why svc/absent").says(4, "no pod behind svc/absent is known");
}
