//! Helm, for the release `podvitals` in the namespace `podvitals`.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::{checkout, install};

/// The chart's directory.
pub fn chart() -> PathBuf {
    checkout::root().join("deploy/chart")
}

/// Helm, with the release and the chart. `action` is `template`, `install` or `upgrade`.
pub fn helm_chart(action: &str) -> Result<Command> {
    let mut helm = helm()?;
    helm.args([action, "podvitals"]).arg(chart());
    Ok(helm)
}

/// Pinned, because the plain manifest is its output. It knows no cluster until it is given a kubeconfig.
pub fn helm() -> Result<Command> {
    let mut helm = Command::new(install::conda("helm", &["kubernetes-helm=4.2.0"])?.join("bin/helm"));
    helm.env("KUBECONFIG", "/dev/null").arg("--namespace=podvitals");
    Ok(helm)
}
