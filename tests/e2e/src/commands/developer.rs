//! Developers with rights in one namespace, and the kubeconfigs that they have.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::http::{self, items, text};
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::Run;
use serde_json::{Value, json};

use super::namespace::{Namespace, TIMEOUT_SECONDS, expect};
use super::plugin::while_running;
use crate::fixture::Fixture;

const LAST_WORDS: &str = "page-42-is-corrupt";
const WHY: &str = "vitals why deploy/ledger";
const SERVICES: &str = "/api/v1/namespaces/podvitals/services";
const LEASES: &str = "/apis/coordination.k8s.io/v1/namespaces/podvitals/leases";

/// With a client certificate, a service account's token and an exec plugin; without `pods/log`, and then with it.
pub fn sees_one_namespace(fixture: &Fixture) -> Result<()> {
    let (namespace, dir) = (Namespace::create(fixture, "developer")?, tempfile::tempdir()?);
    let developers = Developer::three(&namespace, dir.path())?;
    // The pod starts meanwhile.
    is_held_to_own_tickets(&developers[0], dir.path())?;
    // Until the hub has them, nothing could leak.
    wait_for("the crash and its last words", TIMEOUT_SECONDS, || {
        let recording = namespace.kubectl("vitals export deploy/ledger --last-words").read()?;
        expect(&mut namespace.kubectl(WHY), 0, &["exited_with_error"])?;
        Ok(recording.contains(LAST_WORDS).then_some(()))
    })?;
    developers.iter().try_for_each(gets_own_answers)?;

    let rule = json!({"apiGroups": [""], "resources": ["pods", "pods/log"], "verbs": ["get", "list"]});
    let role = format!("/apis/rbac.authorization.k8s.io/v1/namespaces/{}/roles/developer", namespace.name);
    namespace.lab.api("PATCH", &role, Some(&json!({"rules": [rule]})))?.text()?;
    for developer in &developers {
        // `why` could have them from kubelet, and `export` only from the hub.
        let export = "vitals export deploy/ledger --last-words";
        wait_for("the new right", 30, || expect(&mut developer.kubectl(export), 0, &[LAST_WORDS]).map(Some))?;
        expect(&mut developer.kubectl(WHY), 0, &[LAST_WORDS])?;
    }
    Ok(())
}

fn gets_own_answers(developer: &Developer) -> Result<()> {
    for (words, part) in [
        (WHY, "exited_with_error"),
        ("vitals list -A", "ledger-"),
        ("vitals rollout deploy/ledger", "ledger"),
        ("vitals advise deploy/ledger", "ledger"),
        ("vitals export deploy/ledger --last-words", "ledger-"),
    ] {
        let printed = expect(&mut developer.kubectl(words), 0, &[part])?;
        ensure!(!printed.contains(LAST_WORDS), "{words} shows last words with no right to pods/log:\n{printed}");
    }
    expect(&mut developer.kubectl("vitals why deploy/podvitals-hub -n podvitals"), 1, &["you may not get pods"])?;
    while_running(&mut developer.kubectl("vitals ui --no-open"), |address| {
        let root = address.split("/#").next().unwrap_or_default().trim_end_matches('/');
        let page = http::get(&format!("{root}/api/v1/pods"))?.json()?;
        let namespaces: Vec<_> = items(&page["items"]).map(|item| text(&item["pod"]["namespace"])).collect();
        ensure!(namespaces == [&developer.namespace.name], "through ui, the API lists pods of {namespaces:?}");
        Ok(())
    })
}

/// What the chart grants to everyone gives nothing by itself.
fn is_held_to_own_tickets(developer: &Developer, dir: &Path) -> Result<()> {
    let hub = format!("{SERVICES}/https:podvitals-hub:9443/proxy");
    let lease = json!({"metadata": {"name": "podvitals-ticket-3-0"}, "spec": {"holderIdentity": "admin"}});
    let file = dir.join("lease.json");
    fs::write(&file, lease.to_string())?;
    let file = file.display();
    for (words, refusal) in [
        (format!("get --raw {hub}/api/v1/pods"), "logged in"),
        (format!("get --raw {hub}/metrics"), "NotFound"),
        (format!("get --raw {SERVICES}/podvitals-hub:9440/proxy/metrics"), "Forbidden"),
        (format!("create --raw {hub}/agent/v1/observations -f {file}"), "Forbidden"),
        (format!("get --raw {LEASES}/podvitals-ticket-3-0"), "Forbidden"),
        (format!("create --raw {LEASES} -f {file}"), "Forbidden"),
        (format!("replace --raw {LEASES}/podvitals-ticket-3-0 -f {file}"), "a ticket must name its author"),
    ] {
        expect(&mut developer.kubectl(&words), 1, &[refusal])?;
    }
    Ok(())
}

struct Developer<'a> {
    namespace: &'a Namespace<'a>,
    kubeconfig: PathBuf,
}

impl<'a> Developer<'a> {
    fn three(namespace: &'a Namespace<'a>, dir: &Path) -> Result<[Self; 3]> {
        let token =
            |account: &str| anyhow::Ok(namespace.kubectl(&format!("create token {account}")).read()?.trim().to_owned());
        let (pem, credential) = (dir.join("dev.pem"), dir.join("credential.json"));
        fs::write(&pem, namespace.lab.client_certificate("/CN=dev/O=ledger-team")?)?;
        let version = "client.authentication.k8s.io/v1";
        let status = json!({"token": token("by-plugin")?});
        fs::write(&credential, json!({"apiVersion": version, "kind": "ExecCredential", "status": status}).to_string())?;
        let exec = json!({"apiVersion": version, "command": "cat", "args": [credential], "interactiveMode": "Never"});

        let admin: Value = serde_json::from_slice(&fs::read(namespace.lab.kubeconfig())?)?;
        let developer = |name: &str, user: Value| {
            let (mut config, kubeconfig) = (admin.clone(), dir.join(name));
            config["users"][0]["user"] = user;
            config["contexts"][0]["context"]["namespace"] = namespace.name.as_str().into();
            fs::write(&kubeconfig, config.to_string())
                .with_context(|| format!("cannot write the kubeconfig {name}"))?;
            anyhow::Ok(Self { namespace, kubeconfig })
        };
        Ok([
            developer("certificate", json!({"client-certificate": pem, "client-key": pem}))?,
            developer("token", json!({"token": token("by-token")?}))?,
            developer("plugin", json!({"exec": exec}))?,
        ])
    }

    fn kubectl(&self, words: &str) -> Command {
        let mut kubectl = self.namespace.anywhere(words);
        kubectl.env("KUBECONFIG", &self.kubeconfig);
        kubectl
    }
}
