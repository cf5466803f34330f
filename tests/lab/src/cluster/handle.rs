//! A running lab, and the ways to reach it.

use std::ffi::OsStr;
use std::fs::{self, File, TryLockError};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::options::Options;
use super::supervisor::{STATE_FILE, State};
use crate::shell::{Run, as_root, command};
use crate::{cache, http};

pub(super) const OPTIONS_FILE: &str = "options.json";

/// A running lab.
pub struct Lab {
    /// What kind of node it has.
    pub options: Options,
    pub(super) dir: PathBuf,
    /// Held by the process that started the lab. Closing it ends the lab.
    pub(super) lease: Option<UnixStream>,
    state: State,
}

/// Where the lab keeps its state and logs.
pub(super) fn dir() -> Result<PathBuf> {
    Ok(cache::dir()?.join("run"))
}

pub(super) fn is_up(dir: &Path) -> bool {
    File::open(dir.join(STATE_FILE)).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

impl Lab {
    /// The lab that is up now.
    pub fn running() -> Result<Self> {
        let dir = dir()?;
        ensure!(is_up(&dir), "no lab is up; `cargo xtask lab up` starts one");
        let options = serde_json::from_slice(&fs::read(dir.join(OPTIONS_FILE))?)?;
        let state = serde_json::from_slice(&fs::read(dir.join(STATE_FILE))?)?;
        Ok(Self { options, dir, lease: None, state })
    }

    /// The admin's kubeconfig. It works from the host.
    pub fn kubeconfig(&self) -> PathBuf {
        self.dir.join("kubeconfig")
    }

    /// A client certificate and its key, in one PEM text, for a subject such as `/CN=USER/O=GROUP`.
    pub fn client_certificate(&self, subject: &str) -> Result<String> {
        let issue = "req -x509 -newkey rsa:2048 -nodes -CA users.crt -CAkey users.key -keyout - -subj";
        command("openssl").current_dir(&self.dir).args(issue.split(' ')).arg(subject).read()
    }

    /// kubectl, as the admin.
    pub fn kubectl(&self) -> Command {
        let mut kubectl = Command::new(self.dir.join("bin/kubectl"));
        kubectl.env("KUBECONFIG", self.kubeconfig()).env("KUBECACHEDIR", self.dir.join("kubectl-cache"));
        kubectl
    }

    /// One request to the API server as the admin, for a fraction of what kubectl costs. A `PATCH` is a merge patch.
    pub fn api(&self, method: &str, path: &str, body: Option<&Value>) -> Result<http::Response> {
        let format = if method == "PATCH" { "merge-patch+json" } else { "json" };
        let mut request = http::request(method, &format!("{}{path}", self.api_server_url()));
        request.args(["--insecure", "--header", &format!("Content-Type: application/{format}")]);
        request.args(["--header", &format!("@{}", self.dir.join("admin.header").display())]);
        http::send(&mut request, body.map(Value::to_string).as_deref())
    }

    /// A program of the host, run as root in the lab's network. There the host is 10.77.0.1, and pods can be reached.
    pub fn inside(&self, program: impl AsRef<OsStr>) -> Command {
        let mut nsenter = as_root("nsenter");
        nsenter.arg(format!("--net=/proc/{}/ns/net", self.state.pid)).arg(program);
        nsenter
    }

    /// podvitals' API: the hub's if one is deployed, else the agent's.
    pub fn url(&self) -> Result<String> {
        let hubs = "/apis/apps/v1/deployments?labelSelector=app.kubernetes.io/component=hub";
        let has_hub = self.api("GET", hubs, None)?.json()?["items"][0].is_object();
        Ok(if has_hub { loopback(self.state.hub) } else { self.agent_url() })
    }

    /// The agent's API, even if there is a hub.
    pub fn agent_url(&self) -> String {
        loopback(self.state.agent)
    }

    /// Prometheus' API.
    pub fn prometheus_url(&self) -> String {
        loopback(self.state.prometheus)
    }

    /// What service accounts asked of the API server, as audit events, one a line.
    pub fn audit_log(&self) -> PathBuf {
        self.dir.join("log/audit.log")
    }

    /// Prints the ways to reach the lab.
    pub fn print_addresses(&self) -> Result<()> {
        println!("podvitals   {}", self.url()?);
        println!("Prometheus  {}", self.prometheus_url());
        println!("kubeconfig  {}", self.kubeconfig().display());
        Ok(())
    }

    pub(super) fn api_server_url(&self) -> String {
        format!("https://127.0.0.1:{}", self.state.api_server)
    }
}

fn loopback(port: u16) -> String {
    format!("http://127.0.0.1:{port}")
}
