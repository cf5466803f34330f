//! Debian's docker-registry in the lab's network, which the node pulls from as `localhost:5000`.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::progress::wait_for;
use podvitals_lab::registry::push;
use podvitals_lab::shell::Run;
use podvitals_lab::{cache, debian, install};
use serde_json::json;
use tempfile::TempDir;

const ADDRESS: &str = "10.77.0.1:5000";
/// containerd accepts plain HTTP from localhost alone.
const ADDRESS_ON_NODE: &str = "localhost:5000";

/// Fetches the registry and its client, and returns the tree that holds the former.
pub fn download() -> Result<PathBuf> {
    install::apt(&["skopeo"])?;
    debian::unpack("docker-registry", debian::STABLE, "amd64", &["docker-registry"])
}

pub(super) struct Registry<'a> {
    lab: &'a Lab,
    dir: TempDir,
    server: Child,
}

impl<'a> Registry<'a> {
    pub(super) fn start(lab: &'a Lab) -> Result<Self> {
        let files = download()?;
        let dir = tempfile::tempdir_in(cache::dir()?)?;
        let config = json!({"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": ADDRESS}});
        fs::write(dir.path().join("config.yaml"), config.to_string())?;
        let log = File::create(dir.path().join("log"))?;
        // It runs as root, which we may not signal, so it ends when its input closes.
        let server = (lab.inside("sh").args(["-c", r#""$0" serve config.yaml & read -r _; kill $!"#]))
            .arg(files.join("usr/bin/docker-registry"))
            .current_dir(&dir)
            .stdin(Stdio::piped())
            .stdout(log.try_clone()?)
            .stderr(log)
            .spawn()?;
        let registry = Self { lab, dir, server };
        lab.node(&format!(
            "systemd-run --collect --unit=registry socat TCP-LISTEN:5000,bind=127.0.0.1,fork,reuseaddr TCP:{ADDRESS}"
        ))?;
        let ask = || lab.inside("curl").args(["--fail", "--noproxy", "*", &format!("http://{ADDRESS}/v2/")]).read();
        wait_for("the registry", 30, || ask().map(Some))?;
        Ok(registry)
    }

    /// Pushes an image, takes any copy of it off the node, and returns the reference under which the node finds it.
    pub(super) fn publish(&self, archive: &Path) -> Result<String> {
        let mut skopeo = self.lab.inside("env");
        skopeo.args(["NO_PROXY=*", "skopeo"]);
        let reference = push(skopeo, archive, &format!("{ADDRESS}/podvitals:test"), true)?;
        let (_, digest) = reference.split_once('@').context("the push gave no digest")?;
        let images = "ctr --namespace k8s.io images";
        self.lab.node(&format!("{images} list -q target.digest=={digest} | xargs -r {images} remove --sync"))?;
        Ok(reference.replace(ADDRESS, ADDRESS_ON_NODE))
    }

    pub(super) fn check_pulled(&self) -> Result<()> {
        let log = fs::read_to_string(self.dir.path().join("log"))?;
        let is_pull = |line: &str| line.contains("GET /v2/podvitals/blobs/") && line.contains("containerd/");
        ensure!(log.lines().any(is_pull), "the node fetched nothing from the registry");
        Ok(())
    }
}

impl Drop for Registry<'_> {
    fn drop(&mut self) {
        self.lab.node("systemctl stop registry").ok();
        // Waiting closes its input first.
        self.server.wait().ok();
    }
}
