//! An upgrade from the previous release keeps all history, with the steps that CHANGELOG.md gives.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::helm::helm;
use podvitals_lab::progress::step;
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{cache, checkout, image};
use serde_json::Value;

use super::installation::{
    CLAIM, PLACEHOLDER, VOLUME, add_storage, check_remembered, check_volume, delete_storage, get,
    pod_only_the_hub_knows, roll_out, roll_out_with, uninstall, with_kubeconfig,
};
use super::lifecycle::restore;
use crate::fixture::Fixture;
use crate::pod::TestPod;

/// The commit of the previous release.
const PREVIOUS: &str = "8358f6e";
const TARGET: &str = "x86_64-unknown-linux-gnu";

/// The previous chart took a claim. The upgrade keeps it, and so does an uninstall afterwards.
pub fn by_helm(fixture @ Fixture { lab, binary, .. }: &Fixture) -> Result<()> {
    let (previous, source, values) = (previous_binary()?, tempfile::tempdir()?, format!("image={}", image::NAME));
    unpack(source.path())?;
    let walk_through = || {
        clear(lab)?;
        add_storage(lab)?;
        lab.load_podvitals(&previous)?;
        let mut install = helm()?;
        install.args(["install", "podvitals"]).arg(source.path().join("deploy/chart"));
        step("Installing the previous chart", || roll_out_with(lab, install, &values))?;
        let (history, claim) = (History::make(lab)?, get(lab, CLAIM)?["metadata"]["uid"].take());

        lab.load_podvitals(binary)?;
        step("helm upgrade", || roll_out(lab, "upgrade", &values))?;
        check_volume(lab, VOLUME)?;
        history.check(lab)?;

        step("Uninstalling and installing again", || uninstall(lab).and_then(|()| roll_out(lab, "install", &values)))?;
        ensure!(get(lab, CLAIM)?["metadata"]["uid"] == claim, "the claim is another");
        check_remembered(lab, &history.unscheduled)
    };
    walk_through().and(restore(fixture))
}

/// The previous manifest had only an emptyDir, so what no agent holds goes by export and import.
pub fn by_manifest(fixture @ Fixture { lab, binary, .. }: &Fixture) -> Result<()> {
    let previous = previous_binary()?;
    let walk_through = || {
        clear(lab)?;
        lab.deploy(&previous)?;
        let history = History::make(lab)?;
        let recording = with_kubeconfig(lab, command(&previous)).args(["export", "--namespace=default"]).read()?;

        lab.deploy(binary)?;
        lab.kubectl().args(["--namespace=podvitals", "delete", "secret/podvitals-hub"]).read()?;
        check_volume(lab, PLACEHOLDER)?;
        history.check_failure(lab)?;
        let import = ["--namespace=podvitals", "exec", "-i", "deployment/podvitals-hub", "--", "/podvitals", "import"];
        lab.kubectl().args(import).feed(recording.as_bytes())?;
        history.check(lab)
    };
    let outcome = walk_through();
    // After a failure, the previous release's Secret would be taken for something that an uninstall has left.
    lab.api("DELETE", "/api/v1/namespaces/podvitals/secrets/podvitals-hub", None)?;
    outcome.and(restore(fixture))
}

/// What the previous release has seen.
struct History<'a> {
    unscheduled: TestPod<'a>,
    failed: TestPod<'a>,
    run: Value,
    /// It lives through the upgrade.
    running: TestPod<'a>,
}

impl<'a> History<'a> {
    fn make(lab: &'a Lab) -> Result<Self> {
        let (failed, running) = (TestPod::failing(lab)?, TestPod::ignoring_sigterm(lab)?);
        failed.expect_counted_once()?;
        failed.delete()?;
        check_remembered(lab, &failed)?;
        let run = failed.wait_at(&lab.url()?, "the hub to have its failure", is_failure)?["runs"][0].take();
        Ok(Self { unscheduled: pod_only_the_hub_knows(lab)?, failed, run, running })
    }

    fn check_failure(&self, lab: &Lab) -> Result<()> {
        let is_same = |timeline: &Value| {
            let (runs, parts) = (&timeline["runs"], ["start", "end", "ending"]);
            is_failure(timeline) && runs[1].is_null() && parts.iter().all(|part| runs[0][part] == self.run[part])
        };
        let check = |server: &String| self.failed.wait_at(server, "the earlier failure", is_same).map(drop);
        [lab.agent_url(), lab.url()?].iter().try_for_each(check)
    }

    fn check(&self, lab: &Lab) -> Result<()> {
        self.check_failure(lab)?;
        check_remembered(lab, &self.unscheduled)?;
        self.running.expect_verdict()?;
        ensure!(self.failed.findings_counted()? == 0.0, "an earlier finding was counted again");
        check_remembered(lab, &self.running)
    }
}

fn is_failure(timeline: &Value) -> bool {
    timeline["findings"][0]["code"] == "exited_with_error"
}

/// Leaves nothing of the present release, not even the agent's store.
fn clear(lab: &Lab) -> Result<()> {
    uninstall(lab)?;
    delete_storage(lab)?;
    lab.node("rm -rf /var/lib/podvitals").map(drop)
}

/// Built once, which takes many minutes, and kept in the lab's directory.
fn previous_binary() -> Result<PathBuf> {
    let releases = cache::dir()?.join("releases").join(PREVIOUS);
    // That release had one binary for everything.
    let binary = releases.join(image::SERVER);
    if !binary.exists() {
        fs::create_dir_all(&releases)?;
        let source = tempfile::tempdir_in(&releases)?;
        unpack(source.path())?;
        let mut cargo = checkout::cargo();
        cargo.current_dir(&source).env("RUSTFLAGS", "-Ctarget-feature=+crt-static").env("CARGO_TARGET_DIR", "target");
        cargo.args(["build", "--locked", "--release", "--package=podvitals", "--bin=podvitals", "--target", TARGET]);
        step("Building the previous release", || cargo.read())?;
        fs::rename(source.path().join(format!("target/{TARGET}/release/podvitals")), &binary)?;
    }
    Ok(binary)
}

fn unpack(directory: &Path) -> Result<()> {
    let archive = directory.join("source.tar");
    command("git").current_dir(checkout::root()).args(["archive", PREVIOUS, "--output"]).arg(&archive).read()?;
    command("tar").current_dir(directory).args(["--extract", "--file"]).arg(archive).read().map(drop)
}
