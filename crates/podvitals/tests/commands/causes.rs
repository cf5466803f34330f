//! Causes, their patches and last words, wherever a finding is shown.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::release::{APPS, Life, Servers, object};
use crate::run::*;

const CODES: &str = "exited_with_error/read_only_filesystem";
const MARKER: &str = "only-for-log-readers";

/// The lab's crash loop as a pod of this kind of workload, whose last two runs could not write to their root.
fn read_only(kind: &str) -> String {
    let mut lines = lines(&recordings(&["crash-loop"]));
    for spec in lines.iter_mut().filter_map(|line| line.pointer_mut("/fact/spec")) {
        spec["workload"]["kind"] = kind.into();
        spec["containers"][0]["readOnlyRoot"] = true.into();
    }
    let exits: Vec<_> = lines.iter().filter(|line| line["fact"]["exit"].is_object()).skip(1).cloned().collect();
    for mut line in exits {
        let call = json!({
            "call": "create", "errno": 30, "target": {"path": "/var/cache/app/a"}, "program": "sh", "role": "init", "user": 0,
            "pid": line["fact"]["exit"]["process"]["pid"], "first": line["time"], "last": line["time"], "count": 1,
            "workAfter": 0,
        });
        let said = (1..=7).map(|n| format!("line {n} {MARKER}"));
        let said: Vec<_> =
            said.chain([format!("{MARKER}: /var/cache/app/a: Read-only file system \u{1b}[2J")]).collect();
        let calls = json!({"since": line["fact"]["exit"]["process"]["started"], "calls": [call]});
        for fact in [json!({"failedCalls": calls}), json!({"lastWords": {"source": "log", "lines": said}})] {
            line["fact"] = fact;
            lines.push(line.clone());
        }
    }
    joined(lines)
}

#[test]
fn why_shows_the_cause_its_last_words_and_that_there_is_a_patch() {
    let pods = read_only("Deployment") + &recordings(&["tini-stops-cleanly"]);
    for question in ["why crash-loop", "why deploy/crash-loop", "why"] {
        let answer = replay(&pods, question).answer();
        in_order(&answer, &[CODES, "2 times", "Last words:", "3 more", "line 4", "line 7", "Fix:", "-o patch` prints"]);
        assert!(!answer.contains("line 3") && !answer.contains('\u{1b}'), "{answer}");
        assert!(answer.contains("   exited_with_error\n") || answer.contains("   exited_with_error "), "{answer}");
        assert!(replay(&pods, &format!("{question} -o wide")).answer().contains("line 1"), "{question}");
        assert!(!replay(&pods, &format!("{question} --tail 0")).answer().contains(MARKER), "{question}");
    }
}

#[test]
fn other_answers_have_the_cause_and_no_last_words() {
    let pods = read_only("Deployment");
    for question in ["list", "timeline", "list -o json", "why deploy/crash-loop -o json"] {
        let answer = replay(&pods, question).answer();
        assert!(answer.contains("read_only_filesystem") && !answer.contains(MARKER), "{question}: {answer}");
    }
}

#[test]
fn an_export_has_last_words_only_if_asked() {
    let pods = read_only("Pod");
    let plain = replay(&pods, "export").answer();
    assert!(plain.contains("failedCalls") && !plain.contains(MARKER));
    assert!(replay(replay(&pods, "export --last-words").answer(), "").answer().contains(MARKER));
    replay(plain, "export --last-words").says(0, "it has no last words");
}

#[test]
fn a_patch_is_wrapped_for_the_kind_of_workload() {
    let bare = replay(read_only("Pod"), "why -o patch");
    bare.says(0, "recreate it");
    let pod: Value = bare.json();
    assert_eq!(pod["spec"]["containers"][0]["volumeMounts"][0]["mountPath"], "/var/cache/app");
    assert_eq!(pod["spec"]["volumes"].as_array().map(Vec::len), Some(1));
    for target in ["crash-loop", "deploy/crash-loop"] {
        let patch = replay(read_only("Deployment"), &format!("why {target} -o patch")).json();
        assert_eq!(patch, json!({"spec": {"template": pod}}));
    }
    let patch = replay(read_only("CronJob"), "why cj/crash-loop -o patch").json();
    assert_eq!(patch["spec"]["jobTemplate"]["spec"]["template"], pod);
}

#[test]
fn with_no_patch_nothing_is_printed() {
    let none = replay(recordings(&["crash-loop"]), "why -o patch");
    none.says(1, "there is no patch");
    assert_eq!(none.stdout, "");
    replay(read_only("Pod"), "why node/node1 -o patch").says(2, "one pod or workload");
}

#[test]
fn a_patch_leaves_out_what_a_webhook_injected() {
    let servers = Servers::start();
    let report = servers.hub("Deployment", &[("web-1", "aaa", 20, Life::Crashes)]);
    let deployment = format!("{APPS}/deployments/web");
    servers.set(&deployment, object("Deployment", json!({}), json!({})));
    let ask = |patches: &[&Value]| {
        let mut report = report.clone();
        let findings = &mut report["pods"][0]["findings"];
        let with = |patch: &&Value| {
            let mut finding = findings[0].clone();
            finding["patch"] = (*patch).clone();
            finding
        };
        *findings = patches.iter().map(with).collect();
        servers.set("/api/v1/workloads/shop/Deployment/web", report);
        servers.run("why deploy/web -o patch")
    };
    let own = json!({
        "containers": [{"name": "app", "volumeMounts": [{"name": "app-tmp", "mountPath": "/tmp"}]}],
        "volumes": [{"name": "app-tmp", "emptyDir": {}}],
    });
    for (injected, part) in [
        (json!({"containers": [{"name": "istio-proxy", "workingDir": "/"}]}), "container istio-proxy"),
        (json!({"initContainers": [{"name": "app", "workingDir": "/"}]}), "container app"),
        (json!({"volumes": [{"name": "certs", "secret": {"defaultMode": 493}}]}), "volume certs"),
        (json!({"containers": [{"name": "app", "volumeMounts": [{"mountPath": "/vault"}]}]}), "volumeMount /vault"),
    ] {
        let both = ask(&[&injected, &own]);
        both.says(0, &format!("has no {part},"));
        assert_eq!(both.json(), json!({"spec": {"template": {"spec": own}}}));
        let alone = ask(&[&injected]);
        alone.says(1, "there is no patch");
        assert_eq!(alone.stdout, "");
    }
    servers.fail(&deployment, StatusCode::FORBIDDEN);
    ask(&[&own]).says(0, "was not checked against the template");
}
