//! Who may read and write through the hub's TLS port, with tokens and roles from the real API server.

use std::io::Write;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::{Lab, images};
use podvitals_lab::http::{self, Response, items, text};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::fixture::Fixture;
use crate::pod::own_pod;

const HOST: &str = "podvitals-hub.podvitals.svc:9443";
const AUDIENCE: &str = "podvitals";
/// What a tenant's pod logs. Its command computes the number, so only the log holds it.
const LAST_WORDS: &str = "ledger-42-is-corrupt";
const INTAKE: &str = "/agent/v1/observations";

/// Two tenants see their own pods, and learn nothing of each other's.
pub fn tenants_are_apart(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let (port, ours, theirs) = (Port::find(lab)?, Tenant::create(lab, "ours")?, Tenant::create(lab, "theirs")?);
    for tenant in [&ours, &theirs] {
        wait_for("a tenant to see its own pod's finding", 180, || {
            let page = port.get(&tenant.token, "/api/v1/pods?finding=exited_with_error")?.json()?;
            Ok((page["items"][0]["pod"]["uid"] == tenant.uid).then_some(()))
        })?;
    }
    // Events arrive in order, so once the second shows, the first has been judged.
    theirs.write_event(&ours.uid)?;
    ours.write_event(&ours.uid)?;
    let recording = format!("/api/v1/pods/{}/recording", ours.uid);
    wait_for("a tenant's own Event", 60, || {
        Ok(port.get(&ours.token, &recording)?.text()?.contains(&format!("from {}", ours.namespace)).then_some(()))
    })?;

    let lists = ["", "name=web", "workload=web", "node=node1", "labelSelector=app=web", "search=e", "severity=info"];
    for query in lists {
        let page = port.get(&ours.token, &format!("/api/v1/pods?{query}"))?.json()?;
        let uids: Vec<_> = items(&page["items"]).map(|item| text(&item["pod"]["uid"])).collect();
        ensure!(uids == [&ours.uid], "?{query} lists {uids:?}");
    }
    for (path, (hidden, refusal)) in ours.paths().into_iter().zip(theirs.paths().into_iter().zip([403, 403, 404, 404]))
    {
        let answer = port.get(&ours.token, &path)?.text()?;
        ensure!(!answer.contains(&theirs.namespace) && !answer.contains(&theirs.uid), "{path} says {answer}");
        let statuses = [port.get(&ours.token, &hidden)?.status, port.get(&theirs.token, &hidden)?.status];
        ensure!(statuses == [refusal, 200], "{hidden} gives a stranger and its owner {statuses:?}");
    }
    for token in ["", "nonsense", &issue_token(lab, &ours.namespace, "reader", json!({}))?] {
        let statuses = [port.get(token, "/api/v1/pods")?.status, port.get(token, &recording)?.status];
        ensure!(statuses == [401; 2], "no valid token for the audience {AUDIENCE} gives {statuses:?}");
    }
    last_words_need_the_log(&port, &ours, &theirs)
}

/// Only the right to `pods/log` in the pod's own namespace shows its last words.
fn last_words_need_the_log(port: &Port, ours: &Tenant, theirs: &Tenant) -> Result<()> {
    let [list, workload, pod, recording] = ours.paths();
    let with_words = format!("{recording}?lastWords=true");
    let shows = |token: &str, path: &str| anyhow::Ok(port.get(token, path)?.body.contains(LAST_WORDS));
    // Until the hub has them, nothing could leak.
    for path in [&pod, &with_words] {
        wait_for(&format!("last words at {path}"), 60, || Ok(shows(&ours.log_token, path)?.then_some(())))?;
        ensure!(!shows(&ours.token, path)?, "{path} shows last words with no right to pods/log");
        ensure!(!shows(&theirs.log_token, path)?, "{path} shows last words to another namespace's reader of logs");
    }
    for path in [&list, &workload, &recording] {
        let answer = port.get(&ours.log_token, path)?.text()?;
        ensure!(!answer.contains(LAST_WORDS), "{path} holds last words that nobody asked for");
    }

    let lab = port.lab;
    for url in [lab.agent_url(), lab.url()?] {
        ensure!(!http::get(&format!("{url}/metrics"))?.text()?.contains(LAST_WORDS), "{url}/metrics holds last words");
    }
    let logs = ["logs", "--namespace=podvitals", "--selector=app.kubernetes.io/component", "--tail=-1"];
    let log = wait_for("the finding to be logged", 60, || {
        let log = lab.kubectl().args(logs).read()?;
        Ok(log.lines().any(|line| line.contains(&ours.uid) && line.contains("exited_with_error")).then_some(log))
    })?;
    ensure!(!log.contains(LAST_WORDS), "the log of the agent or the hub holds last words");
    Ok(())
}

/// The lab has one node, so the other agent is a pod that is bound to a node which does not exist.
pub fn agents_write_only_their_own(Fixture { lab, .. }: &Fixture) -> Result<()> {
    let (port, victim) = (Port::find(lab)?, own_pod(lab, "hub")?["metadata"].take());
    let recording = || http::get(&format!("{}/api/v1/pods/{}/recording", lab.url()?, text(&victim["uid"])))?.text();
    wait_for("the hub to know its own pod", 120, || Ok(recording()?.contains("\"node\":\"node1\"").then_some(())))?;

    let containers = json!([{"name": "agent", "image": images::reference("pause")}]);
    let spec = json!({"nodeName": "elsewhere", "serviceAccountName": "podvitals-agent", "containers": containers});
    let pod = json!({"metadata": {"generateName": "other-agent-"}, "spec": spec});
    let other = Created::new(lab, "/api/v1/namespaces/podvitals/pods", &pod)?;
    let bound = json!({"audiences": [AUDIENCE], "boundObjectRef": {"kind": "Pod", "name": other.metadata["name"]}});
    let token = issue_token(lab, "podvitals", "podvitals-agent", bound)?;

    let now = jiff::Timestamp::now();
    let batch = |pod: &Value| {
        let spec = json!({"namespace": "podvitals", "name": pod["name"], "node": "elsewhere", "created": now});
        let facts = [json!({"spec": spec}), json!({"removed": "watched"})];
        facts.map(|fact| format!("{}\n", json!({"time": now, "pod": pod["uid"], "fact": fact}))).concat()
    };
    let ship = |token: &str, after: u32, pod: &Value| {
        let path = format!("{INTAKE}?epoch={}&after={after}&through={}", now.as_second(), after + 1);
        port.send("POST", token, &path, Some(&batch(pod)))
    };
    let refused = [ship(&token, 0, &other.metadata)?.json()?, ship(&token, 1, &victim)?.json()?];
    ensure!(refused[0]["refused"] == 0 && refused[1]["refused"] == 2, "its own pod and another's gave {refused:?}");

    let audience = json!({"audiences": [AUDIENCE]});
    for account in ["podvitals-agent", "podvitals-hub"] {
        let status = ship(&issue_token(lab, "podvitals", account, audience.clone())?, 0, &victim)?.status;
        ensure!(status == 403, "a token of {account} that is bound to no pod gives {status}");
    }
    ensure!(!recording()?.contains("elsewhere") && !recording()?.contains("\"removed\""), "the pod was written to");
    Ok(())
}

/// The hub's TLS port, checked against the authority that agents are given.
struct Port<'a> {
    lab: &'a Lab,
    address: String,
    authority: NamedTempFile,
}

impl<'a> Port<'a> {
    fn find(lab: &'a Lab) -> Result<Self> {
        let public = lab.api("GET", "/api/v1/namespaces/podvitals/configmaps/podvitals-hub", None)?.json()?;
        let mut authority = NamedTempFile::new()?;
        authority.write_all(text(&public["data"]["ca.crt"]).as_bytes())?;
        Ok(Self { lab, address: text(&own_pod(lab, "hub")?["status"]["podIP"]).into(), authority })
    }

    fn get(&self, token: &str, path: &str) -> Result<Response> {
        self.send("GET", token, path, None)
    }

    fn send(&self, method: &str, token: &str, path: &str, body: Option<&str>) -> Result<Response> {
        let mut curl = self.lab.inside("curl");
        curl.args(http::request(method, &format!("https://{HOST}{path}")).get_args());
        curl.args(["--resolve", &format!("{HOST}:{}", self.address), "--cacert"]).arg(self.authority.path());
        if !token.is_empty() {
            curl.args(["--oauth2-bearer", token]);
        }
        http::send(&mut curl, body)
    }
}

/// A namespace with one failing pod named `web`, and a token that may get pods there.
struct Tenant<'a> {
    created: Created<'a>,
    namespace: String,
    uid: String,
    token: String,
    /// This one may get `pods/log` too.
    log_token: String,
}

impl<'a> Tenant<'a> {
    fn create(lab: &'a Lab, prefix: &str) -> Result<Self> {
        let namespace = format!("{prefix}-{:x}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
        let created = Created::new(lab, "/api/v1/namespaces", &json!({"metadata": {"name": namespace}}))?;
        let create = |group: &str, resource: &str, name: &str, mut object: Value| {
            object["metadata"] = json!({"name": name, "labels": {"app": name}});
            lab.api("POST", &format!("{group}/namespaces/{namespace}/{resource}"), Some(&object))?.json()
        };
        let rbac = "/apis/rbac.authorization.k8s.io/v1";
        for (name, resources) in [("reader", &["pods"][..]), ("log-reader", &["pods", "pods/log"])] {
            let rule = json!({"apiGroups": [""], "resources": resources, "verbs": ["get"]});
            let (role, account) =
                (json!({"kind": "Role", "name": name}), json!({"kind": "ServiceAccount", "name": name}));
            create(rbac, "roles", name, json!({"rules": [rule]}))?;
            create(rbac, "rolebindings", name, json!({"roleRef": role, "subjects": [account]}))?;
            create("/api/v1", "serviceaccounts", name, json!({"automountServiceAccountToken": false}))?;
        }
        let command = ["sh", "-c", "echo ledger-$((40 + 2))-is-corrupt; exit 1"];
        let container = json!({"name": "app", "image": images::reference("busybox"), "command": command});
        let spec = json!({"serviceAccountName": "reader", "restartPolicy": "Never", "containers": [container]});
        let uid = text(&create("/api/v1", "pods", "web", json!({"spec": spec}))?["metadata"]["uid"]).into();
        let issue = |account| issue_token(lab, &namespace, account, json!({"audiences": [AUDIENCE]}));
        let (token, log_token) = (issue("reader")?, issue("log-reader")?);
        Ok(Self { created, namespace, uid, token, log_token })
    }

    /// Its list, its workload, its pod and its pod's recording.
    fn paths(&self) -> [String; 4] {
        let Self { namespace, uid, .. } = self;
        let paths = [
            format!("pods?namespace={namespace}"),
            format!("workloads/{namespace}/Pod/web"),
            format!("pods/{uid}"),
            format!("pods/{uid}/recording"),
        ];
        paths.map(|path| format!("/api/v1/{path}"))
    }

    /// The API server does not check an Event's UID.
    fn write_event(&self, uid: &str) -> Result<()> {
        let namespace = &self.namespace;
        let event = json!({
            "metadata": {"name": "mount"}, "reason": "FailedMount", "message": format!("from {namespace}"),
            "involvedObject": {"kind": "Pod", "namespace": namespace, "name": "web", "uid": uid},
        });
        self.created.lab.api("POST", &format!("{}/events", self.created.path), Some(&event))?.text().map(drop)
    }
}

/// An object that is deleted when this is dropped.
struct Created<'a> {
    lab: &'a Lab,
    path: String,
    metadata: Value,
}

impl<'a> Created<'a> {
    fn new(lab: &'a Lab, collection: &str, object: &Value) -> Result<Self> {
        let metadata = lab.api("POST", collection, Some(object))?.json()?["metadata"].take();
        Ok(Self { lab, path: format!("{collection}/{}", text(&metadata["name"])), metadata })
    }
}

impl Drop for Created<'_> {
    fn drop(&mut self) {
        self.lab.api("DELETE", &format!("{}?gracePeriodSeconds=0", self.path), None).ok();
    }
}

fn issue_token(lab: &Lab, namespace: &str, account: &str, spec: Value) -> Result<String> {
    let path = format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token");
    let request = lab.api("POST", &path, Some(&json!({"spec": spec})))?.json()?;
    request["status"]["token"].as_str().map(String::from).context("the API server issued no token")
}
