//! `rollout --wait` and `--fail-on`, and what `why` adds with the caller's rights.

use axum::http::StatusCode;
use serde_json::{Value, json};

use crate::release::Life::*;
use crate::release::*;
use crate::run::*;

const WAIT: &str = "rollout deploy/web --wait --fail-on warning --stable-for 1s --timeout 60s";
const HURRY: &str = "rollout deploy/web --wait --fail-on warning --stable-for 0s --timeout 1s";

fn counts(present: u32, updated: u32, available: u32) -> Value {
    json!({"observedGeneration": 2, "replicas": present, "updatedReplicas": updated, "availableReplicas": available})
}

fn deploy(servers: &Servers, spec: Value, status: Value) {
    servers.set(&format!("{APPS}/deployments/web"), object("Deployment", spec, status));
}

/// A Deployment that goes from `aaa` to `bbb`, which has another password.
fn rolling(status: Value, pods: &[Pod]) -> Servers {
    let servers = Servers::start();
    let both = [("aaa", template("hunter1")), ("bbb", template("hunter2"))];
    servers.set(&format!("{APPS}/replicasets"), revisions("Deployment", &both));
    deploy(&servers, json!({}), status);
    servers.hub("Deployment", pods);
    servers.live(&[("new", 0)]);
    servers
}

fn config(servers: &Servers, written: &str) {
    let write = |time: &str, field: &str| json!({"time": time, "fieldsV1": {field: {}}});
    let writes = [write(written, "f:data"), write(&at(19, 0), "f:metadata")];
    let metadata = json!({"creationTimestamp": at(0, 0), "managedFields": writes});
    servers.set(&format!("{CORE}/configmaps/settings"), json!({"metadata": metadata}));
    servers.fail(&format!("{CORE}/secrets/keys"), StatusCode::FORBIDDEN);
}

/// The hub knows these pods, and a refusal that has lasted since minute 20.
fn refused(servers: &Servers, kind: &str, code: &str, pods: &[Pod]) {
    let mut report = servers.hub(kind, pods);
    report["findings"] = json!([{
        "id": "q", "code": code, "severity": "critical", "confidence": "observed", "time": at(20, 0),
        "active": true, "settled": true, "fromHub": true, "summary": "A quota refuses", "evidence": [], "fix": "",
    }]);
    servers.set(&format!("/api/v1/workloads/shop/{kind}/web"), report);
}

#[track_caller]
fn ends(outcome: Outcome, status: i32, parts: &[&str]) {
    assert_eq!(outcome.status, status, "{outcome:#?}");
    in_order(&outcome.stdout, parts);
    assert!(!format!("{outcome:?}").contains("hunter"), "{outcome:#?}");
}

#[test]
fn it_follows_a_good_release_from_the_apply_and_never_judges_the_old_revision() {
    let old = ("old", "aaa", 1, Crashes);
    let servers =
        rolling(json!({"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "availableReplicas": 1}), &[old]);
    let mut gate = servers.spawn(WAIT);
    gate.says("has not observed the new spec");
    deploy(&servers, json!({}), counts(2, 1, 1));
    gate.says("1 of 1 pod updated, 1 old");
    deploy(&servers, json!({}), counts(1, 1, 1));
    gate.says("podvitals is not up to date on new");
    servers.hub("Deployment", &[old, ("new", "bbb", 20, Well)]);
    gate.says("watching 1 new pod for 1s");
    ends(gate.end(), 0, &["revision 2 (bbb)", "✓ Passed", "app: variable PASSWORD changed", "MEDIAN POD", "start"]);
}

#[test]
fn a_bad_release_fails_with_its_cause_and_the_way_back() {
    let servers = rolling(counts(2, 1, 1), &[("old", "aaa", 1, Well), ("new", "bbb", 20, Crashes)]);
    config(&servers, &at(0, 30));
    let undo = "kubectl rollout undo deployment/web -n shop --to-revision=1";
    let parts = [
        "exited_with_error",
        "revision 2",
        "variable PASSWORD changed",
        "may not get Secret keys",
        "should help",
        undo,
    ];
    for question in [WAIT, "rollout deploy/web --fail-on critical"] {
        ends(servers.run(question), 3, &parts);
    }
    ends(servers.run("why deploy/web"), 0, &parts);
    ends(servers.run(&format!("{WAIT} -o json")), 3, &[r#""verdict": "failed""#, r#""rollback": "helps""#]);
}

#[test]
fn why_says_that_a_rollback_leaves_a_config_map_as_it_is() {
    let servers = rolling(counts(2, 2, 1), &[("first", "bbb", 1, Well), ("new", "bbb", 20, Crashes)]);
    config(&servers, &at(18, 0));
    for question in ["why deploy/web", "why new"] {
        ends(servers.run(question), 0, &["ConfigMap settings changed 12m0s ago", "A rollback will not help"]);
    }
    // Its labels were written later, and its data before the first pod started.
    config(&servers, &at(0, 30));
    assert!(!servers.run("why deploy/web").answer().contains("ConfigMap settings"));
}

#[test]
fn a_config_map_is_not_blamed_for_a_write_that_may_only_have_named_the_release() {
    let why = |old: &'static str, label: &str| {
        let servers = rolling(counts(2, 1, 1), &[("first", old, 1, Well), ("new", "bbb", 20, Crashes)]);
        let write = json!({"time": at(18, 0), "fieldsV1": {"f:data": {}, "f:metadata": {"f:labels": {label: {}}}}});
        config(&servers, &at(0, 30));
        let metadata = json!({"creationTimestamp": at(0, 0), "managedFields": [write]});
        servers.set(&format!("{CORE}/configmaps/settings"), json!({"metadata": metadata}));
        servers.run("why deploy/web")
    };
    let written = "ConfigMap settings was written 12m0s ago, maybe only in its labels";
    ends(why("aaa", "f:helm.sh/chart"), 0, &[written, "should help, unless the data of ConfigMap settings changed"]);
    ends(why("bbb", "f:helm.sh/chart"), 0, &["nothing in the template", written]);
    ends(why("bbb", "f:app"), 0, &["ConfigMap settings changed", "A rollback will not help"]);
}

#[test]
fn a_pod_that_never_gets_ready_fails_only_by_the_timeout_or_the_deadline() {
    let servers = rolling(counts(2, 1, 1), &[("old", "aaa", 1, Well), ("new", "bbb", 20, NeverReady)]);
    ends(servers.run(HURRY), 3, &["Timed out after 1s", "new waits for", "not_ready"]);
    ends(servers.run("rollout deploy/web --fail-on warning"), 1, &["Too early to tell"]);
    for (set, ending) in [("web-aaa", "Timed out"), ("web-bbb", "progressDeadlineSeconds ran out")] {
        let mut status = counts(2, 1, 1);
        status["conditions"] = json!([{"type": "Progressing", "reason": "ProgressDeadlineExceeded", "message": set}]);
        deploy(&servers, json!({}), status);
        ends(servers.run(HURRY), 3, &[ending]);
    }
}

#[test]
fn a_refusal_fails_a_rollout_that_it_holds_and_not_one_that_is_complete() {
    let servers = rolling(counts(1, 0, 1), &[("old", "aaa", 1, Well)]);
    refused(&servers, "Deployment", "quota_exceeded", &[("old", "aaa", 1, Well)]);
    ends(servers.run(WAIT), 3, &["Failed: it has the finding quota_exceeded", "A quota refuses"]);
    refused(&servers, "Deployment", "quota_exceeded", &[("new", "bbb", 20, Well)]);
    deploy(&servers, json!({}), counts(1, 1, 1));
    ends(servers.run(HURRY), 0, &["Passed"]);
}

#[test]
fn a_refusal_of_the_revision_before_is_not_held_against_the_new_one() {
    let servers = rolling(counts(2, 1, 1), &[("old", "aaa", 1, Well)]);
    refused(&servers, "Deployment", "create_refused", &[("old", "aaa", 1, Well), ("new", "bbb", 25, NeverReady)]);
    for (made, is_blamed) in [(20, true), (25, false)] {
        let mut sets = revisions("Deployment", &[("aaa", template("hunter1")), ("bbb", template("hunter2"))]);
        sets["items"][1]["metadata"]["creationTimestamp"] = json!(at(made, 0));
        servers.set(&format!("{APPS}/replicasets"), sets);
        let outcome = servers.run(&format!("{} -o json", HURRY.replace("warning", "critical")));
        let answer: Value = serde_json::from_str(&outcome.stdout).unwrap();
        assert_eq!(answer["finding"]["code"] == "create_refused", is_blamed, "{outcome:#?}");
    }
}

#[test]
fn a_job_that_may_not_create_more_pods_goes_on_while_one_runs() {
    let servers = Servers::start();
    servers.set("/apis/batch/v1/namespaces/shop/jobs/web", object("Job", json!({}), json!({"active": 1})));
    for (life, ending) in [(Well, "Timed out"), (Succeeds, "it has the finding create_refused")] {
        refused(&servers, "Job", "create_refused", &[("new", "first", 20, life)]);
        ends(servers.run("rollout job/web --wait --timeout 9s"), 3, &[ending]);
    }
}

#[test]
fn it_never_passes_what_it_cannot_see() {
    let servers = rolling(counts(1, 1, 1), &[("new", "bbb", 20, Well)]);
    ends(servers.run(HURRY), 0, &["Passed"]);
    servers.live(&[("new", 1)]);
    ends(servers.run(HURRY), 1, &["Not judged", "not up to date on new"]);

    let mut gate = servers.spawn(WAIT);
    gate.says("not up to date");
    servers.fail("/api/v1/status", StatusCode::SERVICE_UNAVAILABLE);
    gate.says("503");
    servers.fall_behind();
    servers.live(&[("new", 0)]);
    gate.says("cannot judge it yet: the hub is still catching up");
    ends(servers.run(HURRY), 1, &["Not judged", "catching up"]);
    servers.fail("/api/v1/status", StatusCode::NOT_FOUND);
    ends(gate.end(), 0, &["Passed"]);
}

#[test]
fn no_command_passes_a_workload_while_the_hub_is_behind() {
    let servers = rolling(counts(1, 1, 1), &[("new", "bbb", 20, Well)]);
    let questions = ["list", "advise"].map(|command| format!("{command} deploy/web --fail-on critical"));
    questions.iter().for_each(|question| servers.run(question).says(0, ""));
    servers.fall_behind();
    questions.iter().for_each(|question| servers.run(question).says(1, "cannot confirm"));
}

#[test]
fn a_crash_while_it_must_stay_well_fails_it() {
    let servers = rolling(counts(1, 1, 1), &[("new", "bbb", 29, Well)]);
    let mut gate = servers.spawn("rollout deploy/web --wait --stable-for 60s");
    gate.says("watching");
    servers.hub("Deployment", &[("new", "bbb", 29, Crashes)]);
    ends(gate.end(), 3, &["Failed: pod new", "exited_with_error"]);
}

#[test]
fn a_paused_a_superseded_and_an_empty_rollout_each_get_their_answer() {
    let servers = rolling(counts(2, 1, 1), &[("new", "bbb", 20, Well)]);
    let mut gate = servers.spawn(WAIT);
    gate.says("1 old");
    deploy(&servers, json!({"paused": true, "template": template("hunter3")}), counts(1, 0, 1));
    ends(gate.end(), 1, &["Not judged: another release"]);
    ends(servers.run(HURRY), 3, &["Timed out", "paused before the new revision"]);

    deploy(&servers, json!({"replicas": 0}), json!({"observedGeneration": 2}));
    servers.live(&[]);
    ends(servers.run(WAIT), 0, &["none was judged"]);
}

#[test]
fn a_stateful_set_and_a_daemon_set_are_complete_by_their_own_strategies() {
    let servers = Servers::start();
    let both = [("aaa", template("hunter1")), ("bbb", template("hunter2"))];
    let check = |kind: &str, spec: Value, mut status: Value, (exit, text)| {
        (status["updateRevision"], status["observedGeneration"]) = (json!("bbb"), json!(2));
        servers.set(&format!("{APPS}/controllerrevisions"), revisions(kind, &both));
        servers.set(&format!("{APPS}/{}s/web", kind.to_lowercase()), object(kind, spec, status));
        servers.hub(kind, &[("old", "aaa", 1, Crashes), ("new", "bbb", 20, Well)]);
        ends(servers.run(&HURRY.replace("deploy", kind)), exit, &[text]);
    };
    servers.live(&[("new", 0)]);
    let partitioned =
        json!({"replicas": 2, "minReadySeconds": 2, "updateStrategy": {"rollingUpdate": {"partition": 1}}});
    check("StatefulSet", partitioned, counts(2, 1, 1), (0, "1 new pod stayed healthy for 2s"));
    check("StatefulSet", json!({"replicas": 2}), counts(2, 1, 2), (3, "1 of 2 pods updated"));
    check("StatefulSet", json!({"updateStrategy": {"type": "OnDelete"}}), counts(1, 0, 1), (3, "someone deletes it"));
    let nodes =
        |available| json!({"desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberAvailable": available});
    check("DaemonSet", json!({"minReadySeconds": 9}), nodes(0), (3, "0 available (minReadySeconds 9s)"));
    check("DaemonSet", json!({}), nodes(1), (0, "variable PASSWORD changed"));
}

#[test]
fn a_job_is_judged_by_its_own_pods_and_not_by_an_earlier_run() {
    let servers = Servers::start();
    let check = |condition: &str, life, (exit, text)| {
        let status = json!({"conditions": [{"type": condition, "status": "True", "reason": "DeadlineExceeded"}]});
        let job = object("Job", json!({"selector": {"matchLabels": {"run": "second"}}}), status);
        servers.set("/apis/batch/v1/namespaces/shop/jobs/web", job);
        servers.hub("Job", &[("old", "first", 1, Crashes), ("new", "second", 20, life)]);
        ends(servers.run(&HURRY.replace("deploy", "job")), exit, &[text]);
    };
    check("Complete", Succeeds, (0, "the Job is complete"));
    check("Failed", Well, (3, "it gave up (DeadlineExceeded)"));
    check("Failed", Crashes, (3, "exited_with_error"));
    check("None", Crashes, (3, "Timed out"));
    check("Complete", Crashes, (0, "complete, after a failed attempt (exited_with_error)"));
    check("None", LacksConfig, (3, "pod new has the finding config_missing"));
}

#[test]
fn what_it_cannot_follow_is_refused_at_once() {
    let servers = Servers::start();
    servers.run(WAIT).says(4, "there is no Deployment/web in shop");
    servers.fail(&format!("{APPS}/deployments/web"), StatusCode::FORBIDDEN);
    servers.run(WAIT).says(1, "Forbidden");
    servers.run("rollout cj/web --wait").says(2, "name a Deployment");
    servers.run("rollout deploy/web --timeout 5m").says(2, "--wait");
    replay(rollout(), "rollout --wait").says(2, "not a recording");
}
