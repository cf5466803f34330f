//! Pods that are weeks old: the rows of `tests/old-pods/README.md`, and what a gap does to an answer.

use serde_json::{Value, json};

use crate::run::*;

const GATE: &str = "list -A --since 1h --fail-on warning";
/// One pod, asked about as itself, its workload, its node and its namespace.
const WHY: [&str; 4] = ["why web-1", "why deploy/web", "why node/node1", "why -n shop"];

fn old(name: &str) -> String {
    file(&format!("tests/old-pods/{name}.jsonl"))
}

/// With a pod of another workload beside it, so that a namespace is not taken for its one pod.
fn with_neighbour(recording: &str) -> String {
    let calm = calm().replace("web", "other");
    let uid = lines(&calm)[1]["pod"].take();
    let as_of = lines(recording)[0]["asOf"].take();
    let mut calm = lines(&calm.replace(uid.as_str().expect("a UID"), "other"));
    calm[0]["asOf"] = as_of;
    format!("{recording}{}", joined(calm))
}

/// A pod that started on 1 November and has been well for 30 days.
fn calm() -> String {
    let is_calm = |line: &Value| line["fact"].get("exit").or(line["fact"].get("totals")).is_none();
    joined(lines(&old("workers-then-quiet")).into_iter().filter(is_calm).collect())
}

fn with_fact(recording: &str, time: &str, fact: Value) -> String {
    let mut lines = lines(recording);
    lines.push(json!({"time": time, "pod": lines[1]["pod"], "fact": fact}));
    joined(lines)
}

fn with_gap(reason: &str, start: &str, end: Option<&str>) -> String {
    with_fact(&calm(), end.unwrap_or(start), json!({"gap": {"start": start, "end": end, "reason": reason}}))
}

/// What follows the heading.
fn verdict(recording: &str, question: &str) -> String {
    let answer = replay(with_neighbour(recording), question).answer();
    answer.lines().skip(1).find(|line| !line.is_empty()).unwrap_or_default().to_owned()
}

#[track_caller]
fn leads_with(recording: &str, parts: &[&str]) {
    for question in WHY.iter().chain(&["timeline web-1"]) {
        in_order(&verdict(recording, question), parts);
    }
}

#[track_caller]
fn gate(recording: &str, status: i32, parts: &[&str]) {
    let outcome = replay(recording, GATE);
    assert_eq!(outcome.status, status, "{outcome:#?}");
    in_order(&(outcome.stdout + &outcome.stderr), parts);
}

#[test]
fn ten_calm_days_do_not_hide_two_hours_of_throttling() {
    let pod = old("calm-then-throttled");
    leads_with(&pod, &["✗", "cpu_throttled"]);
    gate(&pod, 3, &["web-1", "now, for ", "warning", "cpu_throttled"]);
    let chart = replay(&pod, "timeline").answer();
    in_order(&chart, &["Nov 01 00:00:00Z", "░░░░░", "Nov 11 01:55:00Z"]);
}

#[test]
fn workers_that_died_a_month_ago_are_over() {
    let pod = old("workers-then-quiet");
    leads_with(&pod, &["✓", " now"]);
    for question in WHY {
        in_order(
            &replay(with_neighbour(&pod), question).answer(),
            &["Earlier, and over", "worker_crashing", "29d ago"],
        );
    }
    in_order(&replay(&pod, "list").answer(), &["ready", "29d ago", "over: worker_crashing"]);
    gate(&pod, 0, &["nothing is wrong"]);
    assert_eq!(replay(&pod, "list --since 31d --fail-on warning").status, 3);
    assert!(!replay(&pod, "why --since 1d").answer().contains("worker_crashing"));
}

#[test]
fn readiness_that_flaps_is_a_warning() {
    let pod = old("flapping-readiness");
    leads_with(&pod, &["✗", "readiness"]);
    gate(&pod, 3, &["web-1", "warning"]);
}

#[test]
fn old_deaths_follow_what_is_wrong_now() {
    let pod = old("old-deaths-hide-unready");
    leads_with(&pod, &["✗", "not_ready"]);
    for question in WHY {
        let parts = [
            "not_ready\n",
            "now, for 20m",
            "Fix: ",
            "Earlier, and over",
            "exited_with_error",
            "29d ago",
            "oom_limit",
            "29d ago",
        ];
        in_order(&replay(with_neighbour(&pod), question).answer(), &parts);
    }
    in_order(&replay(&pod, "list").answer(), &["now, for 20m", "not_ready; over: exited_with_error,oom_limit"]);
    gate(&pod, 3, &["not_ready\n"]);
}

#[test]
fn thirty_good_days_do_not_dilute_a_probes_timeouts() {
    let advice = replay(old("probe-advice-diluted"), "advise -o patch").json();
    let container = &advice["spec"]["template"]["spec"]["containers"][0];
    let timeouts = ["livenessProbe", "readinessProbe"].map(|probe| container[probe]["timeoutSeconds"].as_u64());
    assert!(timeouts.iter().any(|timeout| *timeout > Some(1)), "{advice}");
    gate(&old("probe-advice-diluted"), 3, &["probe_timeout"]);
}

#[test]
fn a_streak_does_not_reach_across_runs_that_are_only_counted() {
    in_order(&replay(old("streak-across-elided"), "why").answer(), &["ended 3 times in a row"]);
    gate(&old("streak-across-elided"), 3, &["crash_loop"]);
}

#[test]
fn a_long_pull_is_listed_whatever_the_window() {
    for window in ["1h", "1m"] {
        let answer = replay(old("pulling-for-30m"), &format!("list -A --since {window}")).answer();
        in_order(&answer, &["image_pull", "now, for ", "waiting for"]);
    }
    gate(&old("pulling-for-30m"), 0, &["waiting for the image"]);
}

#[test]
fn a_sidecars_old_throttling_does_not_hide_the_apps() {
    let pod = old("sidecar-hides-app");
    leads_with(&pod, &["✗", "app ", "cpu_throttled"]);
    gate(&pod, 3, &["web-1", "now, for ", "cpu_throttled"]);
}

#[test]
fn a_pod_that_is_gone_is_answered_by_how_it_ended_however_long_ago() {
    let mut pod = lines(&recordings(&["oom-at-limit"]));
    pod[0]["asOf"] = "2100-01-01T00:00:00Z".into();
    for question in ["why", "why --since 1h", "timeline"] {
        let answer = replay(joined(pod.clone()), question).answer();
        assert!(answer.contains("✗ app was OOM-killed") && !answer.contains(['✓', '?']), "{answer}");
    }
}

#[test]
fn a_gap_that_could_hide_trouble_is_never_all_clear() {
    let cases = [
        (
            with_gap("agent_down", "2026-11-30T23:30:00Z", Some("2026-11-30T23:40:00Z")),
            "the agent was down for 10m0s, 30m ago",
        ),
        (with_gap("no_probe", "2026-11-01T00:00:00Z", None), "the eBPF probe is not loaded since 30d ago"),
    ];
    for (pod, blind) in cases {
        leads_with(&pod, &["? No trouble was seen"]);
        for question in WHY {
            in_order(&replay(with_neighbour(&pod), question).answer(), &[blind]);
        }
        gate(&pod, 0, &["web-1", "not seen: ", blind]);
    }
}

#[test]
fn a_restart_of_the_agent_or_a_gap_before_the_window_lists_no_pod() {
    let restart = with_gap("agent_down", "2026-11-30T23:30:00Z", Some("2026-11-30T23:30:08Z"));
    leads_with(&restart, &["✓ Nothing is wrong"]);
    gate(&restart, 0, &["nothing is wrong"]);
    let long_ago = with_gap("agent_down", "2026-11-02T00:00:00Z", Some("2026-11-03T00:00:00Z"));
    leads_with(&long_ago, &["? No trouble was seen"]);
    gate(&long_ago, 0, &["nothing is wrong"]);
}

#[test]
fn an_exit_137_that_nobody_saw_is_never_all_clear() {
    let status = |id: &str, restarts, state| json!({"container": {"delivery": "watched", "name": "app", "id": id, "restarts": restarts, "ready": restarts == 1, "started": true, "state": state}});
    let ended = json!({"terminated": {"id": "357fd876bb9ffabe", "exitCode": 137, "reason": "Error", "started": "2026-11-01T00:00:01Z", "finished": "2026-11-30T23:50:00Z"}});
    let pod = with_fact(&calm(), "2026-11-30T23:50:01Z", status("357fd876bb9ffabe", 0, ended));
    let pod = with_fact(
        &pod,
        "2026-11-30T23:50:04Z",
        status("00000000000000aa", 1, json!({"running": "2026-11-30T23:50:03Z"})),
    );
    leads_with(&pod, &["? No trouble is seen now, but"]);
    for question in WHY {
        in_order(&replay(with_neighbour(&pod), question).answer(), &["137", "unexplained_exit"]);
    }
    gate(&pod, 3, &["web-1", "unexplained_exit"]);
}

#[test]
fn every_answer_gives_the_same_count() {
    let pod = recordings(&["crash-loop"]);
    let pods = format!("{pod}{}", recordings(&["tini-stops-cleanly"]));
    for question in ["why crash-loop", "why node/node1", "why -A"] {
        in_order(&replay(&pods, question).answer(), &["exited_with_error", "When: 3 times"]);
    }
}

#[test]
fn findings_that_are_kept_as_a_count_are_added_up() {
    let past = |container| {
        json!({"start": "2026-11-02T00:00:00Z", "end": "2026-11-03T00:00:00Z", "active": false, "code": "oom_limit",
            "container": container, "attempt": null, "severity": "critical", "confidence": "observed", "count": 299})
    };
    let fact = json!({"past": {"fromHub": false, "findings": [past("app")]}});
    let pod = with_neighbour(&with_fact(&old("old-deaths-hide-unready"), "2026-11-04T00:00:00Z", fact));
    for question in WHY {
        in_order(&replay(&pod, question).answer(), &["oom_limit", "300 times"]);
    }
}
