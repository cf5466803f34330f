//! What each command says. After a change of wording or a new recording: `INSTA_UPDATE=always cargo test`.

use insta::assert_snapshot;
use serde_json::Value;

use crate::run::*;

const SEVERAL: [&str; 5] = ["shell-swallows-term", "oom-at-limit", "crash-loop", "tini-stops-cleanly", "unschedulable"];

fn on_screen(recording: &str, question: &str) -> String {
    feed(podvitals(&format!("replay - {question}")).env("COLUMNS", "100"), recording).answer()
}

#[test]
fn why_answers_first() {
    for name in SEVERAL {
        assert_snapshot!(format!("why-{name}"), on_screen(&recordings(&[name]), "why"));
    }
    assert_snapshot!("why-several", on_screen(&recordings(&SEVERAL), "why"));
    assert_snapshot!("why-workload", on_screen(&rollout(), "why deploy/checkout"));
}

#[test]
fn timeline_draws_a_waterfall() {
    for name in ["shell-swallows-term", "crash-loop"] {
        assert_snapshot!(format!("timeline-{name}"), on_screen(&recordings(&[name]), "timeline"));
    }
}

#[test]
fn list_shows_trouble_and_gates_on_it() {
    let pods = recordings(&SEVERAL);
    assert_snapshot!("list", on_screen(&pods, "list"));
    assert_eq!(replay(&pods, "list --all -o json").json()["items"].as_array().unwrap().len(), SEVERAL.len());
    assert_eq!(replay(&pods, "list --fail-on warning").status, 3);
    assert_eq!(replay(&pods, "list shell-swallows-term --fail-on critical").status, 0);
    replay(&pods, "list tini-stops-cleanly --fail-on warning").says(0, "nothing is wrong");
    for question in ["list -n mistyped --fail-on warning", "why -n mistyped"] {
        replay(&pods, question).says(4, "no pod is known in namespace mistyped");
    }
}

#[test]
fn a_workload_that_a_quota_keeps_from_having_a_pod_is_not_well() {
    let pods = recordings(&["quota-refuses", "tini-stops-cleanly"]);
    for question in ["why", "why deploy/web", "list"] {
        assert!(replay(&pods, question).answer().contains("quota_exceeded"), "{question}");
    }
    assert_eq!(replay(&pods, "list --fail-on critical").status, 3);
}

#[test]
fn rollout_and_advise_sum_up_a_workload() {
    assert_snapshot!("rollout", on_screen(&rollout(), "rollout"));
    assert_snapshot!("rollout-compared", on_screen(&rollout(), "rollout --revision previous"));
    assert_snapshot!("advise", on_screen(&rollout(), "advise -l app=checkout"));
    let all = on_screen(&rollout(), "rollout");
    assert_eq!(on_screen(&rollout(), "rollout --since 1s"), all, "the old pods were serving, however long ago");
    replay(rollout(), "rollout --revision nothing").says(4, "no earlier rollout");
}

#[test]
fn a_killed_run_gives_a_patch_and_calls_it_a_lower_bound() {
    let pod = recordings(&["oom-at-limit"]);
    let patch = replay(&pod, "advise -o patch").json();
    assert_eq!(patch["spec"]["containers"][0]["resources"]["limits"]["memory"], "96Mi");
    assert!(replay(&pod, "advise").answer().contains("only a lower bound"));
}

#[test]
fn advise_finds_every_flaw_of_a_manifest_and_quotes_no_secret() {
    let flawed = file("crates/podvitals/tests/manifests/flawed.yaml");
    let advice = feed(podvitals("advise -f -").env("COLUMNS", "100"), flawed).answer();
    assert!(!advice.contains("hunter2"));
    assert_snapshot!("advise-manifest", advice);
}

#[test]
fn yaml_says_what_json_says() {
    for question in ["why", "timeline", "list", "advise", "rollout"] {
        let yaml = replay(rollout(), &format!("{question} -o yaml")).answer();
        let json = replay(rollout(), &format!("{question} -o json")).json();
        assert_eq!(serde_saphyr::from_str::<Value>(&yaml).unwrap(), json, "{question}");
    }
}

#[test]
fn a_mistyped_name_gets_the_nearest() {
    replay(recordings(&SEVERAL), "why oom-at-limt").says(4, "Did you mean:\n  oom-at-limit\n");
    replay(rollout(), "why sts/checkout").says(4, "Did you mean:\n  Deployment/checkout\n");
    replay(rollout(), "why deploy/checkout -n elsewhere").says(4, "Deployment/checkout -n shop");
}

#[test]
fn a_reused_name_means_the_latest_pod_and_mentions_the_other() {
    let mut pods = ["oom-at-limit", "segfault"].map(|name| {
        let text = recordings(&[name]);
        let pod = replay(&text, "-o json").json()["pod"].take();
        let text = text.replace(pod["namespace"].as_str().unwrap(), "shop").replace(name, "db-0");
        (text, pod["uid"].as_str().unwrap().to_owned())
    });
    pods[1].0 = pods[1].0.replace("\"20", "\"21");
    let [(first, first_uid), (latest, _)] = pods;
    let answer = replay(format!("{first}{latest}"), "why db-0").answer();
    assert!(answer.contains("crashed") && answer.contains(&format!("uid/{first_uid}")), "{answer}");
    assert!(replay(format!("{first}{latest}"), &format!("why uid/{first_uid}")).answer().contains("oom_limit"));
}

#[test]
fn workloads_of_one_node_are_one_incident_only_if_something_outside_them_struck() {
    let copies = |scenario: &str| {
        let pod = recordings(&[scenario]);
        let uid = replay(&pod, "-o json").json()["pod"]["uid"].take();
        let copy =
            |name| pod.replace(uid.as_str().unwrap(), name).replace(&format!("\"{scenario}\""), &format!("\"{name}\""));
        ["api", "cart", "web"].map(copy).concat()
    };
    for (question, lead) in [("why node/node1", "One incident"), ("why cart", "Other pods too")] {
        let answer = replay(copies("killed-from-the-node"), question).answer();
        assert!(answer.contains(lead) && answer.contains("3 pods on node1 were killed by another process"), "{answer}");
        let answer = replay(copies("liveness-kills"), question).answer();
        assert!(answer.contains("liveness_failed") && !answer.contains(lead), "{answer}");
    }
}

#[test]
fn a_service_stands_for_the_pods_that_it_selected() {
    let pods = recordings(&["exit-before-drain", "liveness-kills"]);
    let service = replay(&pods, "why exit-before-drain -o json").json()["pod"]["services"][0].take();
    let answer = replay(&pods, &format!("why svc/{}", service.as_str().unwrap())).answer();
    assert!(answer.contains("exit_before_drain") && !answer.contains("liveness_failed"), "{answer}");
}

#[test]
fn since_leaves_out_the_pods_that_were_over() {
    let (head, rest) = rollout().split_once('\n').map(|(head, rest)| (head.to_owned(), rest.to_owned())).unwrap();
    let a_century_later = format!("{}\n{rest}", head.replace("\"20", "\"21"));
    let pods = |flags| replay(&a_century_later, &format!("why deploy/checkout -o json {flags}")).json()["pods"].take();
    assert_eq!([pods(""), pods("--since 1h")].map(|pods| pods.as_array().unwrap().len()), [4, 2]);
}

#[test]
fn export_cuts_a_recording_down_and_keeps_its_answer() {
    let pods = recordings(&SEVERAL);
    let one = replay(&pods, "export crash-loop").answer();
    assert_eq!(replay(one, "why").answer(), replay(&pods, "why crash-loop").answer());
}

#[test]
fn a_wrong_command_line_or_no_cluster_gets_a_clear_error() {
    feed(&mut podvitals("why web"), "").says(1, "no cluster to ask");
    feed(&mut podvitals("why web --server localhost:9441"), "").says(2, "--server needs a URL");
    feed(&mut podvitals("why web --since yesterday"), "").says(2, "expected a positive duration");
    feed(&mut podvitals("advise -f - -o patch"), "").says(2, "a patch needs measurements");
    replay(recordings(&SEVERAL), "rollout").says(2, "name a workload");
}
