//! What a platform team installs: the chart, the plain manifest, alerts, dashboards and releases, and their checks.

pub(crate) mod checks;
pub(crate) mod dashboards;
pub(crate) mod manifest;
pub(crate) mod registry;
pub(crate) mod release;

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::install;

fn chart() -> PathBuf {
    crate::root().join("deploy/chart")
}

/// Helm, for the release `podvitals` in the namespace `podvitals`. `action` is `template`, `install` or `upgrade`.
fn helm_chart(action: &str) -> Result<Command> {
    let mut helm = helm()?;
    helm.args([action, "podvitals"]).arg(chart());
    Ok(helm)
}

/// Pinned, because the plain manifest is its output. It knows no cluster until it is given a kubeconfig.
fn helm() -> Result<Command> {
    let mut helm = Command::new(install::conda("helm", &["kubernetes-helm=4.2.0"])?.join("bin/helm"));
    helm.env("KUBECONFIG", "/dev/null").arg("--namespace=podvitals");
    Ok(helm)
}
