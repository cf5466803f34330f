//! A server on loopback that stands in for the API server and the hub, with a workload `web` in `shop`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::runtime::Builder;

use crate::run::*;

pub(crate) const APPS: &str = "/apis/apps/v1/namespaces/shop";
pub(crate) const CORE: &str = "/api/v1/namespaces/shop";

/// So many minutes and seconds into the hour. Answers are for minute 30.
pub(crate) fn at(minute: u32, second: u32) -> String {
    format!("2026-12-01T00:{minute:02}:{second:02}Z")
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Life {
    Well,
    Crashes,
    NeverReady,
    Succeeds,
    /// It names the ConfigMap `setings`.
    LacksConfig,
}

/// A pod's name, its revision, the minute of its creation, and how it does.
pub(crate) type Pod = (&'static str, &'static str, u32, Life);

pub(crate) struct Servers {
    answers: Arc<Mutex<HashMap<String, (StatusCode, Value)>>>,
    address: String,
    kubeconfig: NamedTempFile,
}

pub(crate) struct Running(Child, BufReader<ChildStderr>);

impl Servers {
    pub(crate) fn start() -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let answers = Arc::<Mutex<HashMap<String, (StatusCode, Value)>>>::default();
        let known = answers.clone();
        let answer = move |uri: Uri, headers: HeaderMap| {
            let is_config = uri.path().contains("/secrets") || uri.path().contains("/configmaps");
            assert!(!is_config || headers["accept"].to_str().unwrap().contains("PartialObjectMetadata"));
            let known = known.lock().unwrap();
            let found = known.get(&uri.to_string()).or(known.get(uri.path())).cloned();
            let (status, body) = found.unwrap_or_else(|| failure(StatusCode::NOT_FOUND));
            std::future::ready((status, Json(body)))
        };
        std::thread::spawn(move || {
            Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                let listener = tokio::net::TcpListener::from_std(listener).unwrap();
                axum::serve(listener, axum::Router::new().fallback(answer)).await
            })
        });
        let config = json!({
            "current-context": "c",
            "contexts": [{"name": "c", "context": {"cluster": "c", "namespace": "shop"}}],
            "clusters": [{"name": "c", "cluster": {"server": address}}],
        });
        let kubeconfig = NamedTempFile::new().unwrap();
        std::fs::write(&kubeconfig, config.to_string()).unwrap();
        let servers = Self { answers, address, kubeconfig };
        servers.set("/api/v1/pods", json!({"items": []}));
        servers.set(&format!("{CORE}/pods"), json!({"items": []}));
        servers
    }

    /// A path with a query goes before the same path alone.
    pub(crate) fn set(&self, path: &str, body: Value) {
        self.answers.lock().unwrap().insert(path.to_owned(), (StatusCode::OK, body));
    }

    pub(crate) fn fail(&self, path: &str, status: StatusCode) {
        self.answers.lock().unwrap().insert(path.to_owned(), failure(status));
    }

    /// The hub still waits for an agent.
    pub(crate) fn fall_behind(&self) {
        let status = json!({
            "asOf": at(30, 0), "unwatched": [], "agentsAwaited": 1, "agentsResending": 0, "storeSince": at(0, 0),
            "retentionSeconds": 600.0, "ephemeralStore": false,
        });
        self.set("/api/v1/status", status);
    }

    /// What the hub knows. Its answers are those that a replay of these pods gives.
    pub(crate) fn hub(&self, kind: &str, pods: &[Pod]) -> Value {
        let lines = [json!({"podvitalsRecording": 1, "asOf": at(30, 0)})].into_iter();
        let recording = joined(lines.chain(pods.iter().flat_map(|pod| observations(kind, pod))).collect());
        for (name, ..) in pods {
            self.set(&format!("/api/v1/pods/{name}"), replay(&recording, &format!("why {name} -o json")).json());
        }
        let report = replay(&recording, &format!("why {kind}/web -o json")).json();
        self.set(&format!("/api/v1/workloads/shop/{kind}/web"), report.clone());
        self.set("/api/v1/pods", json!({"items": report["pods"]}));
        report
    }

    /// The API server's list of the new pods, all ready, each with its restarts.
    pub(crate) fn live(&self, pods: &[(&str, u32)]) {
        let pod = |(name, restarts): &(&str, u32)| {
            let ready = json!({"type": "Ready", "status": "True"});
            let status = json!({"conditions": [ready], "containerStatuses": [{"restartCount": restarts}]});
            json!({"metadata": {"name": name, "uid": name}, "status": status})
        };
        self.set(&format!("{CORE}/pods"), json!({"items": pods.iter().map(pod).collect::<Vec<_>>()}));
    }

    fn command(&self, words: &str) -> Command {
        let mut command = podvitals(words);
        command.args(["--server", &self.address, "--kubeconfig"]).arg(self.kubeconfig.path());
        command
    }

    pub(crate) fn run(&self, words: &str) -> Outcome {
        feed(&mut self.command(words), "")
    }

    pub(crate) fn spawn(&self, words: &str) -> Running {
        let mut child = self.command(words).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let stderr = BufReader::new(child.stderr.take().unwrap());
        Running(child, stderr)
    }
}

impl Running {
    /// Waits for a line of progress.
    #[track_caller]
    pub(crate) fn says(&mut self, text: &str) {
        let mut said = String::new();
        while !said.contains(text) {
            assert_ne!(self.1.read_line(&mut said).unwrap(), 0, "it ended before it said {text:?}:\n{said}");
        }
    }

    pub(crate) fn end(mut self) -> Outcome {
        let mut stderr = String::new();
        self.1.read_to_string(&mut stderr).unwrap();
        let output = self.0.wait_with_output().unwrap();
        Outcome { status: output.status.code().unwrap(), stdout: String::from_utf8(output.stdout).unwrap(), stderr }
    }
}

fn failure(status: StatusCode) -> (StatusCode, Value) {
    (status, json!({"kind": "Status", "status": "Failure", "code": status.as_u16(), "message": status.to_string()}))
}

fn observations(kind: &str, &(name, revision, minute, life): &Pod) -> Vec<Value> {
    let seen = |second, fact: Value| json!({"time": at(minute, second), "pod": name, "fact": fact});
    let probe = json!({
        "kind": "readiness", "action": {"tcp": {"port": "80"}},
        "initialDelay": 0.0, "period": 10.0, "timeout": 1.0, "failureThreshold": 3,
    });
    let spec = json!({
        "namespace": "shop", "name": name, "node": "node1", "created": at(minute, 0), "grace": 30.0,
        "workload": {"kind": kind, "name": "web"}, "revision": (kind != "Job").then_some(revision),
        "labels": {"app": "web", "run": revision}, "restartPolicy": if kind == "Job" { "never" } else { "always" },
        "containers": [{"name": "app", "image": "web:1", "probes": [probe]}],
    });
    let (id, is_ready) = ("357fd876bb9ffabe", life == Life::Well);
    let status = |phase| json!({"status": {"phase": phase, "conditions": [{"kind": "Ready", "holds": is_ready, "since": at(minute, 2)}]}});
    let container = |state| {
        json!({"container": {
            "delivery": "watched", "name": "app", "id": id, "restarts": 0, "ready": is_ready, "started": true,
            "state": state,
        }})
    };
    let exit = |code, reason| {
        let end =
            json!({"id": id, "exitCode": code, "reason": reason, "started": at(minute, 1), "finished": at(minute, 5)});
        seen(5, container(json!({"terminated": end})))
    };
    let running = container(json!({"running": at(minute, 1)}));
    let mut all = vec![seen(0, json!({"spec": spec})), seen(2, status("Running")), seen(2, running)];
    match life {
        Life::Crashes => all.push(exit(1, "Error")),
        Life::Succeeds => all.extend([exit(0, "Completed"), seen(6, status("Succeeded"))]),
        Life::LacksConfig => {
            let error = json!({"reason": "CreateContainerConfigError", "message": "configmap \"setings\" not found"});
            let mut waiting = container(json!({"waiting": error}));
            (waiting["container"]["id"], waiting["container"]["started"]) = (Value::Null, json!(false));
            all.splice(1.., [seen(2, status("Pending")), seen(2, waiting)]);
        }
        Life::Well | Life::NeverReady => {}
    }
    all
}

/// A template whose variable `PASSWORD` has that value.
pub(crate) fn template(password: &str) -> Value {
    let env = [json!({"name": "PASSWORD", "value": password}), json!({"name": "SAME", "value": "1"})];
    let sources = [json!({"configMapRef": {"name": "settings"}}), json!({"secretRef": {"name": "keys"}})];
    let app = json!({"name": "app", "image": "web:1", "env": env, "envFrom": sources});
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [app]}})
}

/// The workload at its second generation, with one replica unless `spec` says otherwise.
pub(crate) fn object(kind: &str, mut spec: Value, status: Value) -> Value {
    for (key, usual) in [("template", template("hunter2")), ("selector", json!({"matchLabels": {"app": "web"}}))] {
        spec.as_object_mut().unwrap().entry(key).or_insert(usual);
    }
    let metadata = json!({"uid": "web", "generation": 2, "creationTimestamp": at(0, 0)});
    json!({"kind": kind, "metadata": metadata, "spec": spec, "status": status})
}

/// Its revisions from the first on, each with its hash and its template.
pub(crate) fn revisions(kind: &str, all: &[(&str, Value)]) -> Value {
    let item = |((hash, template), number): (&(&str, Value), u32)| {
        let mut metadata = json!({
            "name": hash, "ownerReferences": [{"kind": kind, "uid": "web", "controller": true}],
            "labels": {"pod-template-hash": hash, "controller-revision-hash": hash},
        });
        if kind != "Deployment" {
            return json!({"metadata": metadata, "revision": number, "data": {"spec": {"template": template}}});
        }
        let mut template = template.clone();
        template["metadata"]["labels"]["pod-template-hash"] = json!(hash);
        metadata["annotations"] = json!({"deployment.kubernetes.io/revision": number.to_string()});
        json!({"metadata": metadata, "spec": {"template": template}})
    };
    json!({"items": all.iter().zip(1..).map(item).collect::<Vec<_>>()})
}
