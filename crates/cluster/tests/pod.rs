//! What is kept of a whole pod, and what counts as a change to it.

#![cfg(test)]

use k8s_openapi::api::core::v1::Pod;
use podvitals_cluster::{PodChanges, convert};
use podvitals_model::observation::{Action, ContainerKind, Deletion, Delivery};
use podvitals_model::{CommandKey, Fact, ProbeKind, Span, Time};
use serde_json::{Value, json};

const KEY: CommandKey = CommandKey([1; 16]);

/// It has a secret wherever people put them.
fn leaky() -> Value {
    let status = |name: &str, state: Value, last: Value| json!({"name": name, "image": "", "imageID": "", "ready": false, "restartCount": 1, "state": state, "lastState": last});
    let hook_failed = "Exec lifecycle hook ([login hunter2]) failed: command 'login hunter2' exited with 1: hunter2";
    let not_found = "runc create failed: exec: \"/bin/serve --key hunter2\": stat /bin/serve --key hunter2: no such file or directory";
    json!({
        "metadata": {
            "namespace": "shop", "name": "web", "uid": "u1",
            "deletionTimestamp": "2026-01-01T00:00:30Z", "deletionGracePeriodSeconds": 30,
            "annotations": {"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "podvitals/mute": "zombies"},
        },
        "spec": {
            "initContainers": [{"name": "proxy", "restartPolicy": "Always", "command": ["KEY=hunter2 proxy"]}],
            "containers": [{
                "name": "app", "command": ["/bin/serve --key hunter2"], "args": ["hunter2"],
                "env": [{"name": "KEY", "value": "hunter2"}], "ports": [{"name": "http", "containerPort": 8080}],
                "resources": {"limits": {"cpu": "250m", "memory": "1Gi"}},
                "startupProbe": {"exec": {"command": ["$(KEY)"]}},
                "readinessProbe": {"exec": {"command": ["check", "$(KEY)"]}},
                "livenessProbe": {"httpGet": {
                    "port": "http", "path": "/up?key=hunter2", "httpHeaders": [{"name": "key", "value": "hunter2"}],
                }},
                "lifecycle": {"preStop": {"exec": {"command": ["check", "$(KEY)"]}}},
            }],
        },
        "status": {
            "initContainerStatuses": [status(
                "proxy",
                json!({"waiting": {"reason": "PostStartHookError", "message": hook_failed}}),
                json!({"terminated": {"reason": "Error", "exitCode": 1, "message": "logged hunter2"}}),
            )],
            "containerStatuses": [status(
                "app",
                json!({"waiting": {"reason": "CreateContainerConfigError", "message": "secret \"db\" not found"}}),
                json!({"terminated": {"reason": "StartError", "exitCode": 128, "message": not_found}}),
            )],
        },
    })
}

fn pod(value: &Value) -> Pod {
    serde_json::from_value(value.clone()).unwrap()
}

fn apply(changes: &mut PodChanges, value: &Value, delivery: Delivery) -> Vec<Fact> {
    changes.apply(&pod(value), delivery, Time::default()).into_iter().map(|observation| observation.fact).collect()
}

#[test]
fn no_secret_is_kept_and_what_explains_a_failure_is() {
    let kept = serde_json::to_string(&apply(&mut PodChanges::new(KEY), &leaky(), Delivery::Watched)).unwrap();
    assert!(!kept.contains("hunter2"), "{kept}");
    for text in [r#"exec: \"/bin/serve\": no such file"#, r#"secret \"db\" not found"#, "exited with 1", "zombies"] {
        assert!(kept.contains(text), "{text} is not in {kept}");
    }
}

#[test]
fn defaults_are_filled_in_and_commands_get_the_digest_of_what_kubelet_runs() {
    let spec = convert::pod_spec(&pod(&leaky()), &KEY);
    let [proxy, app] = &spec.containers[..] else { panic!("not two containers") };
    assert_eq!(
        (proxy.kind, spec.grace, spec.qos.as_deref()),
        (ContainerKind::Sidecar, Span::secs(30), Some("Burstable"))
    );
    assert_eq!((app.resources.cpu_request, app.resources.memory_limit), (Some(250), Some(1 << 30)));
    let probe = |kind| app.probe(kind).unwrap();
    assert_eq!(probe(ProbeKind::Liveness).action, Action::Http { port: "8080".into(), path: "/up".into() });
    assert_eq!(probe(ProbeKind::Liveness).budget(), Span::secs(30));
    assert_eq!(probe(ProbeKind::Readiness).action.digest(), Some(KEY.of_command(&["check", "hunter2"])));
    assert_eq!(app.pre_stop.as_ref().unwrap().digest(), Some(KEY.of_command(&["check", "$(KEY)"])));
    let deletion = Deletion { requested: "2026-01-01T00:00:00Z".parse().unwrap(), grace: Span::secs(30) };
    assert_eq!(convert::pod_status(&pod(&leaky()), Delivery::Watched).deletion, Some(deletion));
}

#[test]
fn what_the_creator_does_not_own_was_injected() {
    let injected = |value: &Value| {
        let spec = convert::pod_spec(&pod(value), &KEY);
        let containers = spec.containers.iter().filter(|it| it.is_injected).map(|it| &it.name);
        let mounts = spec.containers.iter().flat_map(|it| &it.mounts).filter(|it| it.is_injected).map(|it| &it.path);
        let volumes = spec.volumes.iter().filter(|it| it.is_injected).map(|it| &it.name);
        Vec::from_iter(containers.chain(mounts).chain(volumes).map(ToString::to_string))
    };
    // From a real API server, after a webhook had changed it and someone had then applied an image for `app`.
    let mut value: Value = serde_json::from_str(include_str!("injected-pod.json")).unwrap();
    assert_eq!(injected(&value), ["moved", "proxy", "/certs", "certs"]);

    let entries = value["metadata"]["managedFields"].as_array_mut().unwrap();
    entries.retain(|entry| entry["manager"] != "kube-controller-manager");
    assert_eq!(injected(&value), [""; 0]);
}

#[test]
fn only_what_changed_is_changed() {
    let (mut changes, mut value) = (PodChanges::new(KEY), leaky());
    let first = apply(&mut changes, &value, Delivery::Watched);
    assert!(matches!(first[..], [Fact::Spec(_), Fact::Status(_), Fact::Container(_), Fact::Container(_)]));
    value["metadata"]["annotations"]["unrelated"] = "1".into();
    assert_eq!(apply(&mut changes, &value, Delivery::Listed), []);
    for ready in [true, false] {
        value["status"]["containerStatuses"][0]["ready"] = ready.into();
        let changed = apply(&mut changes, &value, Delivery::Listed);
        assert!(matches!(&changed[..], [Fact::Container(it)] if it.ready == ready && it.delivery == Delivery::Listed));
    }
}

#[test]
fn a_static_pod_goes_by_its_hash_which_cannot_be_another_pods_uid() {
    let mirror = |hash: &str| {
        let metadata =
            json!({"name": "etcd-node1", "uid": "mirror", "annotations": {"kubernetes.io/config.mirror": hash}});
        pod(&json!({"metadata": metadata, "spec": {"nodeName": "node1", "containers": []}}))
    };
    let (hash, spec) = ("5f".repeat(16), convert::pod_spec(&mirror(&"5f".repeat(16)), &KEY));
    assert_eq!(convert::pod_uid(&mirror(&hash)).as_str(), hash);
    assert_eq!((spec.mirror_uid.unwrap().as_str(), spec.workload.name.as_str()), ("mirror", "etcd"));
    assert_eq!(convert::pod_uid(&mirror("0b7e2c1a-dead-4eef-8a11-5c2d9e7f3b60")).as_str(), "mirror");
}

#[test]
fn a_huge_pod_gives_small_observations() {
    let mut value = leaky();
    let long = "é".repeat(50_000);
    value["metadata"]["labels"] = (0..5000).map(|n| (format!("label-{n}"), json!("value"))).collect();
    value["metadata"]["annotations"]["podvitals/mute"] = long.as_str().into();
    value["spec"]["containers"][0]["image"] = long.as_str().into();
    value["status"]["message"] = long.into();
    let kept = serde_json::to_string(&apply(&mut PodChanges::new(KEY), &value, Delivery::Watched)).unwrap();
    assert!(kept.len() < 8192, "{} bytes", kept.len());
}

#[test]
fn only_an_agent_gets_termination_messages_and_each_run_s_once() {
    let id = |digit: &str| format!("containerd://{}", digit.repeat(64));
    let ended = |digit, reason| json!({"terminated": {"containerID": id(digit), "reason": reason, "exitCode": 1, "message": "bye\ntoken=hunter2\n"}});
    let words = |changes: &mut PodChanges, state, last| {
        let mut value = leaky();
        value["status"]["containerStatuses"][0]["state"] = state;
        value["status"]["containerStatuses"][0]["lastState"] = last;
        let observations = changes.apply(&pod(&value), Delivery::Watched, Time::default()).into_iter();
        let words = observations.filter_map(|observation| {
            let Fact::LastWords(words) = observation.fact else { return None };
            Some((observation.container, words.lines.join("|")))
        });
        words.collect::<Vec<_>>()
    };
    let said = |digit| [(podvitals_model::ContainerId::parse(&id(digit)), "bye|token=***".to_owned())];
    let mut changes = PodChanges::new(KEY).with_last_words();
    assert_eq!(words(&mut changes, ended("2", "Error"), ended("1", "StartError")), said("2"));
    assert_eq!(words(&mut changes, ended("3", "Error"), ended("2", "Error")), said("3"));
    assert_eq!(words(&mut PodChanges::new(KEY), ended("3", "Error"), ended("2", "Error")), []);
}
