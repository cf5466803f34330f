//! `cargo xtask manifest`: the chart, rendered as the plain manifest that `podvitals manifest` fills in.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use podvitals_lab::helm::helm_chart;
use podvitals_lab::shell::Run;
use podvitals_lab::{checkout, image};

const FILE: &str = "deploy/podvitals.yaml";
const HEADER: &str = "\
# Generated from deploy/chart by `cargo xtask manifest`.
# `podvitals manifest --image REF` prints it with your image.
";
/// The oldest with admission policies. `podvitals manifest --no-developer-access` suits 1.29.
const OLDEST_KUBERNETES: &str = "1.30.0";

pub(crate) fn write() -> Result<()> {
    Ok(fs::write(path(), render()?)?)
}

pub(crate) fn check_current() -> Result<()> {
    ensure!(fs::read_to_string(path())? == render()?, "{FILE} is stale: run `cargo xtask manifest`");
    Ok(())
}

fn path() -> PathBuf {
    checkout::root().join(FILE)
}

fn render() -> Result<String> {
    let objects = helm_chart("template")?
        .args(["--kube-version", OLDEST_KUBERNETES, "--set", &format!("image={}", image::NAME)])
        .arg("--set=createNamespace=true")
        .read()?;
    let lines = objects.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
    Ok(lines.fold(HEADER.to_owned(), |text, line| text + line + "\n"))
}
