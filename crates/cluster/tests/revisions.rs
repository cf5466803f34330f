//! What is kept of the difference between two revisions.

use podvitals_cluster::revisions::{Controller, RevisionObject};
use podvitals_cluster::template;
use podvitals_model::observation::Difference;
use serde_json::{Value, json};

fn of_app(mut app: Value) -> Value {
    app["name"] = json!("app");
    json!({"spec": {"containers": [app]}})
}

fn difference(old: &Value, new: &Value) -> Difference {
    template::read(new).since(&template::read(old))
}

fn fields(old: &Value, new: &Value) -> Vec<String> {
    let changes = difference(old, new).changes.into_iter();
    changes.map(|change| format!("{} {} {}", change.field, change.action, change.to.unwrap_or_default())).collect()
}

#[test]
fn every_change_is_named_and_no_secret_is_kept() {
    let with = |secret: &str, number: u32| {
        let http = json!({"path": format!("/up?key={secret}"), "port": number, "httpHeaders": [{"value": secret}]});
        let mut template = of_app(json!({
            "image": format!("web:{number}"), "args": [secret], "env": [{"name": "KEY", "value": secret}],
            "readinessProbe": {"httpGet": http}, "lifecycle": {"preStop": {"exec": {"command": [secret]}}},
            "resources": {"limits": {"memory": format!("{number}Gi")}}, "securityContext": {"runAsUser": number},
        }));
        template["spec"]["volumes"] = json!([{"name": "v", "csi": {"volumeAttributes": {"key": secret}}}]);
        template["metadata"] = json!({"annotations": {"note": secret}});
        template
    };
    let (old, new) = (with("hunter1", 1), with("hunter2", 2));
    let expected = [
        "image changed web:2",
        "args changed ",
        "env[KEY] changed ",
        "readinessProbe.httpGet.httpHeaders changed ",
        "readinessProbe.httpGet.path changed ",
        "readinessProbe.httpGet.port changed 2",
        "resources.limits.memory changed 2Gi",
        "volumes[v] changed ",
        "securityContext.runAsUser changed 2",
        "lifecycle.preStop.exec.command changed ",
        "annotations[note] changed ",
    ];
    assert_eq!(fields(&old, &new), expected);
    assert!(!format!("{:?}", difference(&old, &new)).contains("hunter"));
    assert_eq!(difference(&old, &old), Difference { changes: Vec::new(), is_complete: true });
}

#[test]
fn a_new_probe_or_container_is_one_change_and_a_flood_is_cut() {
    let (bare, probed) = (of_app(json!({})), of_app(json!({"startupProbe": {"tcpSocket": {"port": 1}}})));
    assert_eq!(fields(&bare, &probed), ["startupProbe added "]);
    assert_eq!(fields(&json!(null), &probed), [" added "]);
    let variables = |count| (0..count).map(|n| json!({"name": format!("V{n}")})).collect::<Vec<_>>();
    for count in [100, 5000] {
        let cut = difference(&bare, &of_app(json!({"env": variables(count)})));
        assert!(!cut.is_complete && cut.changes.len() <= 32);
    }
}

#[test]
fn a_change_cause_loses_its_values_and_counts_only_for_the_revision_that_set_it() {
    let set = |owner: &str, number: u32, cause: &str| {
        let annotations =
            json!({"deployment.kubernetes.io/revision": number.to_string(), "kubernetes.io/change-cause": cause});
        let (owners, labels) =
            (json!([{"uid": owner, "controller": true}]), json!({"pod-template-hash": format!("r{number}")}));
        RevisionObject::from(
            json!({"metadata": {"annotations": annotations, "ownerReferences": owners, "labels": labels}}),
        )
    };
    let recorded = "kubectl set env deploy/web MODE=hunter2";
    let sets = [set("web", 9, "first"), set("web", 10, recorded), set("web", 11, recorded), set("other", 12, "")];
    let history = Controller::from(json!({"metadata": {"uid": "web"}})).history(&sets);
    assert_eq!(history.compare(Some("r10")).unwrap().own.change_cause.unwrap(), "kubectl set env deploy/web MODE=…");
    let latest = history.compare(None).unwrap();
    assert_eq!((latest.own.number, latest.own.change_cause, latest.earlier.len()), (Some(11), None, 2));
}
