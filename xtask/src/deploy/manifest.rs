//! `cargo xtask manifest`: the chart, rendered as the plain manifest that `podvitals manifest` fills in.

use std::fs;

use anyhow::Result;

use super::helm_chart;
use crate::image;
use crate::shell::Run;

const FILE: &str = "deploy/podvitals.yaml";
const HEADER: &str = "\
# Generated from deploy/chart by `cargo xtask manifest`.
# `podvitals manifest --image REF` prints it with your image and a new certificate for the hub.
";
const OLDEST_KUBERNETES: &str = "1.29.0";
const VALUES: &[&str] = &[
    "createNamespace=true",
    "hub.enabled=false",
    "hub.tls.ca=PLACEHOLDER_CA",
    "hub.tls.certificate=PLACEHOLDER_CERTIFICATE",
    "hub.tls.key=PLACEHOLDER_KEY",
];

pub(crate) fn write() -> Result<()> {
    Ok(fs::write(crate::root().join(FILE), render()?)?)
}

fn render() -> Result<String> {
    let objects = helm_chart("template")?
        .args(["--kube-version", OLDEST_KUBERNETES, "--set", &format!("image={}", image::NAME)])
        .args(["--set", &VALUES.join(",")])
        .read()?;
    let lines = objects.lines().filter(|line| !line.is_empty() && !line.starts_with("# Source:"));
    Ok(lines.fold(HEADER.to_owned(), |text, line| text + line + "\n"))
}
