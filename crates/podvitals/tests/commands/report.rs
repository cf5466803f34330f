//! The answers about many workloads: `report`, `advise -A`, and the gate of `advise`.

use insta::assert_snapshot;

use crate::run::*;

/// The recordings as the pods of one cluster, each deleted when its recording ended.
fn cluster(names: &[&str]) -> String {
    let ended = |name: &&str| {
        let mut lines = lines(&recordings(&[name]));
        let removed =
            serde_json::json!({"time": lines[0]["asOf"], "pod": lines[1]["pod"], "fact": {"removed": "watched"}});
        if lines.iter().all(|line| line["fact"].get("removed").is_none()) {
            lines.push(removed);
        }
        joined(lines)
    };
    names.iter().map(ended).collect()
}

fn several() -> String {
    cluster(&["crash-loop", "oom-at-limit", "tini-stops-cleanly", "unschedulable"]) + &rollout()
}

fn on_screen(recording: &str, question: &str) -> String {
    feed(podvitals(&format!("replay - {question}")).env("COLUMNS", "110"), recording).answer()
}

#[test]
fn report_ranks_workloads_with_their_causes() {
    assert_snapshot!("report", on_screen(&several(), "report -A"));
    assert_snapshot!("report-markdown", on_screen(&several(), "report -A --group-by app --top 2 -o markdown"));
    let report = replay(several(), "report -A --group-by app -o json").json();
    let groups: Vec<_> = report["groups"].as_array().unwrap().iter().map(|group| group["name"].as_str()).collect();
    assert!(groups.contains(&Some("checkout")) && groups.contains(&None), "{groups:?}");
    assert_eq!(replay(several(), "report deploy/checkout -o json").json()["total"]["forcedStops"], 2);
}

#[test]
fn a_report_on_nothing_is_no_clean_bill() {
    in_order(&replay(recordings(&["tini-stops-cleanly"]), "report").answer(), &["✓ No harm was seen in 1 workload"]);
    replay(several(), "report -n mistyped").says(4, "no pod is known in namespace mistyped");
    replay(several(), "report node/node1").says(2, "a report covers workloads");
    replay(several(), "report --top 0").says(2, "--top");
}

#[test]
fn a_month_old_pod_has_only_the_harm_of_the_window() {
    let pod = file("tests/old-pods/old-deaths-hide-unready.jsonl");
    let item = |flags| replay(&pod, &format!("report -o json {flags}")).json()["items"][0].clone();
    let (week, all) = (item("--since 7d"), item(""));
    assert_eq!([&week["harm"]["deaths"], &all["harm"]["deaths"]], [0, 2]);
    assert_eq!(week["harm"]["noneReadySeconds"].as_f64().map(|seconds| (seconds / 60.0).round()), Some(20.0));
    assert_eq!(week["finding"]["code"], "not_ready");
    assert!(item("--since 7d --until 1h").is_null());
}

#[test]
fn advise_takes_a_namespace_or_all() {
    let pods = cluster(&["oom-at-limit", "tini-stops-cleanly"]) + &rollout();
    assert_snapshot!("advise-all", on_screen(&pods, "advise -A"));
    let count = |flags| replay(&pods, &format!("advise -o json {flags}")).json()["items"].as_array().unwrap().len();
    assert_eq!([count("-A"), count("-n shop")], [3, 1]);
    assert_eq!(replay(&pods, "advise -A --fail-on critical").status, 3);
    replay(&pods, "advise -A -o patch").says(2, "name a workload");
    replay(&pods, "advise -n mistyped --fail-on warning").says(4, "no pod is known");
}

#[test]
fn advise_gates_on_a_manifest() {
    let [sound, flawed] =
        ["sound", "flawed"].map(|name| file(&format!("crates/podvitals/tests/manifests/{name}.yaml")));
    let slip = sound.replace("memory: 1Gi", "memory: 128m");
    let status =
        |flags| [&sound, &flawed, &slip].map(|text| feed(&mut podvitals(&format!("advise -f - {flags}")), text).status);
    assert_eq!(
        [status(""), status("--fail-on warning"), status("--fail-on critical")],
        [[0, 0, 0], [0, 3, 3], [0, 0, 3]]
    );
    let said = feed(&mut podvitals("advise -f -"), &slip).answer();
    in_order(&said, &["✗ resources.requests.memory is 128m, which is 0.128 bytes", "wrong_unit", "meant 128Mi"]);
}
