//! Workloads with more pods than one page of the API holds.

use serde_json::Value;

use crate::run::*;

/// `times` copies of the pods of a recording, each with a name and a UID of its own.
fn multiplied(recording: &str, times: usize) -> Vec<Value> {
    // What the kernel saw changes no rollout, and is most of the file.
    let mut of_api = lines(recording);
    of_api.retain(|line| line.get("container").is_none() && line["fact"].get("event").is_none());
    let copy = |number: usize| {
        of_api[1..].iter().cloned().map(move |mut line| {
            line["pod"] = format!("{number}-{}", line["pod"].as_str().expect("a UID")).into();
            if let Some(name) = line.pointer_mut("/fact/spec/name") {
                *name = format!("{}-{number}", name.as_str().expect("a name")).into();
            }
            line
        })
    };
    of_api[..1].iter().cloned().chain((0..times).flat_map(copy)).collect()
}

fn fewest_available(recording: &str, flags: &str) -> Value {
    replay(recording, &format!("rollout deploy/checkout -o json {flags}")).json()["rollout"]["lowestAvailable"].take()
}

#[test]
fn a_rollout_of_300_pods_has_no_dip_through_export_or_since() {
    let pods = joined(multiplied(&rollout(), 150));
    let exported = replay(&pods, "export deploy/checkout");
    assert_eq!(exported.stderr, "");
    assert_eq!([fewest_available(&exported.stdout, ""), fewest_available(&pods, "--since 1h")], [300, 300]);
}

#[test]
fn a_window_that_opens_within_a_rollout_keeps_all_of_its_pods() {
    // The first old pod was gone by then.
    assert_eq!(fewest_available(&rollout(), "--since 15s"), 2);
    assert_eq!(fewest_available(&replay(rollout(), "export --since 15s").answer(), ""), 2);
}

#[test]
fn live_pods_are_found_behind_600_that_changed_later() {
    let mut pods = multiplied(&file("tests/old-pods/workers-then-quiet.jsonl"), 603);
    let is_rejected =
        |line: &Value| line["pod"].as_str().is_some_and(|uid| uid.as_bytes()[0] > b'2' || uid.as_bytes()[1] != b'-');
    pods.retain(|line| !is_rejected(line) || line["fact"].get("container").is_none());
    for line in pods.iter_mut().filter(|line| is_rejected(line) && line["fact"].get("status").is_some()) {
        line["time"] = "2026-11-30T23:59:00Z".into();
        line["fact"]["status"] = serde_json::json!({"delivery": "watched", "phase": "Failed", "reason": "OutOfcpu"});
    }
    let pods = joined(pods);
    for flags in ["", "--since 1h"] {
        in_order(&replay(&pods, &format!("why deploy/web {flags}")).answer(), &["3 of 3 pods ready, 600 over"]);
    }
}
