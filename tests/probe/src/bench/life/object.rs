//! A pod's API object at each step of its life. It is as large as a real one, about 8 kB.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use podvitals_model::{ContainerId, PodUid, Time};
use serde_json::{Value, json};

const CONDITIONS: [&str; 5] = ["PodScheduled", "Initialized", "PodReadyToStartContainers", "ContainersReady", "Ready"];

pub(super) struct PodObject(pub(super) Value);

impl PodObject {
    pub(super) fn scheduled(uid: &PodUid, command: &[&str]) -> Self {
        let name = format!("web-7d4b9c8f6d-{}", &uid.as_str()[31..]);
        let owner = json!({
            "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-7d4b9c8f6d", "uid": "u", "controller": true,
        });
        let mut labels: Value = (0..6).map(|n| (format!("app.kubernetes.io/label-{n}"), json!("a-value"))).collect();
        labels["pod-template-hash"] = json!("7d4b9c8f6d");
        let fields: Value = (0..130).map(|n| (format!("f:some-managed-field-{n}"), json!({".": {}}))).collect();
        let variable = |n| json!({"name": format!("SOME_SETTING_{n}"), "value": "x".repeat(40)});
        let mut pod = Self(json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": {
                "namespace": "shop", "name": name, "uid": uid, "creationTimestamp": time_in(Duration::ZERO),
                "labels": labels, "ownerReferences": [owner],
                "managedFields": [{"manager": "kube-controller-manager", "fieldsV1": fields}],
            },
            "spec": {
                "nodeName": "node1", "restartPolicy": "Always", "terminationGracePeriodSeconds": super::GRACE.as_secs(),
                "containers": [{
                    "name": "app", "image": "shop/web:1", "command": command, "ports": [{"containerPort": 8080}],
                    "env": Value::from_iter((0..15).map(variable)),
                    "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"memory": "256Mi"}},
                    "readinessProbe": {
                        "exec": {"command": Value::from_iter(super::PROBE.split(' '))},
                        "periodSeconds": super::PROBE_PERIOD.as_secs(), "timeoutSeconds": 1,
                    },
                }],
            },
            "status": {"phase": "Pending", "qosClass": "Burstable"},
        }));
        pod.set_conditions(&[true]);
        pod
    }

    pub(super) fn creating(&mut self) -> &Self {
        self.0["status"]["containerStatuses"] = json!([{
            "name": "app", "image": "shop/web:1", "imageID": "", "restartCount": 0, "ready": false, "started": false,
            "state": {"waiting": {"reason": "ContainerCreating"}},
        }]);
        self.set_conditions(&[true, true, false, false, false])
    }

    pub(super) fn running(&mut self, id: ContainerId) -> &Self {
        self.0["status"]["phase"] = json!("Running");
        let container = self.container();
        container["containerID"] = json!(format!("containerd://{:0<64}", id.to_string()));
        container["started"] = json!(true);
        container["state"] = json!({"running": {"startedAt": time_in(Duration::ZERO)}});
        self.set_conditions(&[true, true, true, false, false])
    }

    pub(super) fn ready(&mut self) -> &Self {
        self.container()["ready"] = json!(true);
        self.set_conditions(&[true; 5])
    }

    pub(super) fn deleted(&mut self, grace: Duration) -> &Self {
        self.0["metadata"]["deletionTimestamp"] = json!(time_in(grace));
        self.0["metadata"]["deletionGracePeriodSeconds"] = json!(grace.as_secs());
        self
    }

    pub(super) fn terminated(&mut self, exit_code: i32) -> &Self {
        let (phase, reason) = if exit_code == 0 { ("Succeeded", "Completed") } else { ("Failed", "Error") };
        self.0["status"]["phase"] = json!(phase);
        let container = self.container();
        (container["ready"], container["started"]) = (json!(false), json!(false));
        container["state"] = json!({"terminated": {
            "exitCode": exit_code, "reason": reason, "containerID": container["containerID"],
            "startedAt": container["state"]["running"]["startedAt"], "finishedAt": time_in(Duration::ZERO),
        }});
        self.set_conditions(&[true, true, false, false, false])
    }

    /// Where kubelet keeps its container's logs.
    pub(super) fn log_directory(&self) -> PathBuf {
        let [name, uid] = ["name", "uid"].map(|field| self.0["metadata"][field].as_str().unwrap());
        format!("/var/log/pods/shop_{name}_{uid}/app").into()
    }

    fn container(&mut self) -> &mut Value {
        &mut self.0["status"]["containerStatuses"][0]
    }

    /// Whether each of [`CONDITIONS`] holds. One that is unchanged keeps its time.
    fn set_conditions(&mut self, holds: &[bool]) -> &Self {
        let before = self.0["status"]["conditions"].take();
        let conditions = CONDITIONS.iter().zip(holds).enumerate().map(|(index, (kind, holds))| {
            let status = if *holds { "True" } else { "False" };
            let changed = || json!({"type": kind, "status": status, "lastTransitionTime": time_in(Duration::ZERO)});
            if before[index]["status"] == status { before[index].clone() } else { changed() }
        });
        self.0["status"]["conditions"] = conditions.collect();
        self
    }
}

/// Cut to the second, as the API's times are.
fn time_in(delay: Duration) -> Time {
    let seconds = (SystemTime::now() + delay).duration_since(UNIX_EPOCH).unwrap().as_secs();
    (UNIX_EPOCH + Duration::from_secs(seconds)).into()
}
