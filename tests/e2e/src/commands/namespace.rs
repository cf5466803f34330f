//! A namespace of a check's own, and a kubectl that has the plugin.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout;
use podvitals_lab::cluster::Lab;
use podvitals_lab::progress::wait_for;
use podvitals_lab::shell::{Run, path_with};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::fixture::Fixture;

/// How many seconds an emulated node gets for any one step.
pub(super) const TIMEOUT_SECONDS: u64 = 240;

pub(super) struct Namespace<'a> {
    pub(super) lab: &'a Lab,
    pub(super) name: String,
    plugins: TempDir,
}

impl<'a> Namespace<'a> {
    /// Applies `tests/e2e/manifests/MANIFEST.yaml` in a fresh namespace, which is deleted when this is dropped.
    pub(super) fn create(fixture: &'a Fixture, manifest: &str) -> Result<Self> {
        let plugins = tempfile::tempdir()?;
        symlink(fixture.binary.with_file_name("kubectl-vitals"), plugins.path().join("kubectl-vitals"))?;
        let name = format!("{manifest}-{:04x}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs() % 0x1_0000);
        fixture.lab.api("POST", "/api/v1/namespaces", Some(&json!({"metadata": {"name": name}})))?.text()?;
        let namespace = Self { lab: &fixture.lab, name, plugins };
        wait_for("the default service account", 60, || namespace.get("/serviceaccounts/default").map(Some))?;
        let manifest = fs::read(checkout::root().join(format!("tests/e2e/manifests/{manifest}.yaml")))?;
        namespace.kubectl("create --validate=false --filename=-").feed(&manifest)?;
        Ok(namespace)
    }

    /// kubectl with these words, in the namespace.
    pub(super) fn kubectl(&self, words: &str) -> Command {
        let mut kubectl = self.anywhere(words);
        kubectl.args(["--namespace", &self.name]);
        kubectl
    }

    pub(super) fn anywhere(&self, words: &str) -> Command {
        let mut kubectl = self.lab.kubectl();
        kubectl
            .env("PATH", path_with(self.plugins.path()))
            .env_remove("PODVITALS_SERVER")
            .env_remove("COLUMNS")
            .args(words.split(' '));
        kubectl
    }

    /// The plugin's answer with `-o json`.
    pub(super) fn ask(&self, question: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.kubectl(&format!("vitals {question} -o json")).read()?)?)
    }

    /// An object of the namespace, by the rest of its path.
    pub(super) fn get(&self, path: &str) -> Result<Value> {
        self.lab.api("GET", &format!("/api/v1/namespaces/{}{path}", self.name), None)?.json()
    }

    /// The pods of the Deployment `app`, those that are being deleted too.
    pub(super) fn pods(&self, app: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(&format!("/pods?labelSelector=app={app}"))?["items"].take())?)
    }

    /// Applies what `advise -o patch` prints, and returns the part for the pod's spec.
    pub(super) fn follow_advice(&self, app: &str) -> Result<Value> {
        let patch = self.kubectl(&format!("vitals advise deploy/{app} -o patch")).read()?;
        let spec = serde_json::from_str::<Value>(&patch)?["spec"]["template"]["spec"].take();
        ensure!(spec.is_object(), "advise has nothing to change in {app}");
        self.kubectl(&format!("patch deploy/{app}")).args(["-p", &patch]).read()?;
        Ok(spec)
    }
}

impl Drop for Namespace<'_> {
    fn drop(&mut self) {
        let namespace = format!("namespaces/{}", self.name);
        let paths = [
            format!("/apis/apps/v1/{namespace}/deployments"),
            format!("/apis/apps/v1/{namespace}/replicasets"),
            format!("/apis/apps/v1/{namespace}/statefulsets"),
            format!("/apis/apps/v1/{namespace}/daemonsets"),
            format!("/api/v1/{namespace}/pods?gracePeriodSeconds=1"),
            format!("/api/v1/{namespace}"),
        ];
        for path in paths {
            self.lab.api("DELETE", &path, None).ok();
        }
    }
}

/// Runs a command that must end with `status` and print all of `parts`. Returns all that it printed.
pub(super) fn expect(command: &mut Command, status: i32, parts: &[&str]) -> Result<String> {
    let output = command.output()?;
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let is_right = output.status.code() == Some(status) && parts.iter().all(|part| printed.contains(part));
    let words: Vec<_> = command.get_args().collect();
    ensure!(is_right, "{words:?} should exit {status} and print {parts:?}, and gave {}:\n{printed}", output.status);
    Ok(printed)
}

pub(super) fn required_text(value: &Value) -> Result<String> {
    value.as_str().map(String::from).with_context(|| format!("{value} is no string"))
}
