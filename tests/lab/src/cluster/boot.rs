//! Starting and stopping the lab.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::{env, thread};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::json;

use super::files::source;
use super::handle::{self, Lab, OPTIONS_FILE};
use super::options::Options;
use super::parts::Parts;
use super::supervisor::{CONTROL_SOCKET, Request};
use super::{disks, prometheus, services};
use crate::progress::{step, wait_for};
use crate::shell::{Run, as_root, command};
use crate::{cache, http, install};

const BOOT_SECONDS: u64 = 600;

impl Lab {
    /// The running lab, or else a new one that ends with this value or this process, unless it is kept.
    pub fn start(options: &Options) -> Result<Self> {
        let one_at_a_time = File::create(cache::dir()?.join("boot.lock"))?;
        one_at_a_time.lock()?;
        if let Ok(lab) = Self::running() {
            let running = &lab.options;
            ensure!(running == options, "another kind of lab is up ({running:?}); `cargo xtask lab down` stops it");
            return Ok(lab);
        }
        ensure!(env::consts::ARCH == "x86_64", "the lab needs an x86-64 host");
        let dir = handle::dir()?;
        let node = lay_out(&dir, options)?;

        let lease = start_supervisor(&dir)?;
        let mut lab = Self::running()?;
        lab.lease = Some(lease);
        let server = lab.api_server_url();
        write_kubeconfig(&lab.kubeconfig(), &server, &fs::read_to_string(dir.join("token"))?)?;

        step("Starting the control plane", || {
            lab.launch([node])?;
            lab.launch(services::api_server())?;
            lab.wait_while_up("the API server", || Ok(lab.api("GET", "/readyz", None)?.status == 200))?;
            lab.launch(services::clients())
        })?;
        step("Booting the node", || {
            lab.wait_while_up("the node", || lab.node_takes_pods())?;
            let prometheus = format!("{}/-/ready", lab.prometheus_url());
            lab.wait_while_up("Prometheus", || Ok(http::get(&prometheus)?.status == 200))
        })?;
        Ok(lab)
    }

    /// Lets the lab outlive this process.
    pub fn keep(&mut self) -> Result<()> {
        self.lease.take().map_or(Ok(()), |lease| send(&lease, &Request::Keep))
    }

    /// Whether the lab stays up when this value is dropped.
    pub fn is_kept(&self) -> bool {
        self.lease.is_none()
    }

    /// Whether the node is ready and has no taint.
    pub fn node_takes_pods(&self) -> Result<bool> {
        let node = self.api("GET", "/api/v1/nodes/node1", None)?.json()?;
        let mut conditions = http::items(&node["status"]["conditions"]);
        Ok(node["spec"]["taints"].is_null() && conditions.any(|it| it["type"] == "Ready" && it["status"] == "True"))
    }

    fn launch(&self, services: impl IntoIterator<Item = services::Service>) -> Result<()> {
        let lease = self.lease.as_ref().context("another process started this lab")?;
        services.into_iter().try_for_each(|service| send(lease, &Request::Start(service)))
    }

    fn wait_while_up(&self, what: &str, check: impl Fn() -> Result<bool>) -> Result<()> {
        let outcome = wait_for(what, BOOT_SECONDS, || match handle::is_up(&self.dir) {
            true => Ok(check()?.then_some(Ok(()))),
            false => Ok(Some(Err(anyhow!("the lab ended: {}", supervisor_log(&self.dir))))),
        });
        outcome.with_context(|| format!("the logs are in {}", self.dir.join("log").display()))?
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        if self.lease.take().is_some() {
            wait_until_down(&self.dir).ok();
        }
    }
}

/// Stops the lab if there is one. Its logs stay until the next one starts.
pub fn stop() -> Result<()> {
    let dir = handle::dir()?;
    drop(UnixStream::connect(dir.join(CONTROL_SOCKET)));
    wait_until_down(&dir)
}

fn wait_until_down(dir: &Path) -> Result<()> {
    wait_for("the lab to stop", 60, || Ok((!handle::is_up(dir)).then_some(())))
}

/// Fills the lab's directory with all that its services read, and returns the node's service.
fn lay_out(dir: &Path, options: &Options) -> Result<services::Service> {
    let Parts { kubernetes, prometheus, kernel, root_disk } = Parts::fetch(options)?;
    cache::renew(dir)?;
    fs::create_dir(dir.join("log"))?;
    fs::write(dir.join(OPTIONS_FILE), serde_json::to_vec(options)?)?;
    symlink(kubernetes.join("bin"), dir.join("bin"))?;
    symlink(prometheus, dir.join("prometheus"))?;
    symlink(root_disk, dir.join("root.img"))?;
    for file in ["Corefile", "audit.yaml"] {
        fs::copy(source(file), dir.join(file))?;
    }
    prometheus::write_config(dir, prometheus::SCRAPE_INTERVAL)?;

    let token = command("openssl").args(["rand", "-hex", "16"]).read()?.trim().to_owned();
    fs::write(dir.join("token"), &token)?;
    fs::write(dir.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;
    fs::write(dir.join("admin.header"), format!("Authorization: Bearer {token}\n"))?;
    fs::write(dir.join("accounts.key"), command("openssl").args(["genrsa", "2048"]).read()?)?;
    let authority = "req -x509 -newkey rsa:2048 -nodes -days 3650 -subj /CN=lab-users -keyout users.key -out users.crt";
    command("openssl").current_dir(dir).args(authority.split(' ')).read()?;
    write_kubeconfig(&dir.join("inside.kubeconfig"), &format!("https://{}", services::API_SERVER), &token)?;

    disks::share(dir, options, &kernel)?;
    services::node(options, &kernel.image)
}

fn write_kubeconfig(path: &Path, server: &str, token: &str) -> Result<()> {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": {"server": server, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "lab", "user": {"token": token}}],
        "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
    });
    fs::write(path, config.to_string())?;
    Ok(fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o600))?)
}

/// Starts the supervisor, away from the terminal, and returns the connection that keeps it alive.
fn start_supervisor(dir: &Path) -> Result<UnixStream> {
    install::become_root()?;
    let log = File::create(dir.join("log/supervisor.log"))?;
    let mut starter = as_root("setsid")
        .args(["--fork", "unshare", "--pid", "--fork", "--kill-child"])
        .arg(env::current_exe()?)
        .args(["lab", "supervise"])
        .arg(dir)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    thread::spawn(move || starter.wait());
    wait_for("the lab's supervisor", 30, || Ok(Some(UnixStream::connect(dir.join(CONTROL_SOCKET))?)))
        .with_context(|| supervisor_log(dir))
}

fn supervisor_log(dir: &Path) -> String {
    fs::read_to_string(dir.join("log/supervisor.log")).unwrap_or_default()
}

fn send(mut lease: &UnixStream, request: &Request) -> Result<()> {
    writeln!(lease, "{}", serde_json::to_string(request)?).context("the lab has ended")
}
