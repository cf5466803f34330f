//! The agent that suffers a fault.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::http;
use crate::lab::Lab;
use crate::progress::wait_for;

/// Longer than kubelet's longest back-off.
const PATIENCE_SECONDS: u64 = 330;

/// The agent that runs now.
pub(crate) struct Agent {
    /// Its pod's path in the API.
    path: String,
    container: String,
    pub(super) address: String,
    /// On the node.
    pub(crate) pid: String,
}

impl Agent {
    pub(crate) fn find(lab: &Lab) -> Result<Self> {
        wait_for("an agent to run", PATIENCE_SECONDS, || Self::running(lab).map(Some))
    }

    /// Waits for the agent that takes this one's place.
    pub(super) fn successor(&self, lab: &Lab) -> Result<Self> {
        let is_another = |next: &Self| next.container != self.container;
        wait_for("another agent", PATIENCE_SECONDS, || Ok(Some(Self::running(lab)?).filter(is_another)))
    }

    /// Replaces its pod, as an upgrade does.
    pub(super) fn replace(&self, lab: &Lab) -> Result<Self> {
        lab.api("DELETE", &self.path, None)?.text()?;
        self.successor(lab)
    }

    fn running(lab: &Lab) -> Result<Self> {
        let pods = "/api/v1/namespaces/podvitals/pods";
        let list = lab.api("GET", &format!("{pods}?labelSelector=app.kubernetes.io/component=agent"), None)?.json()?;
        let (pod, text) = (&list["items"][0], |value: &Value| value.as_str().map(String::from).context("no agent"));
        let container = text(&pod["status"]["containerStatuses"][0]["containerID"])?.replace("containerd://", "");
        let pid_file = format!("/run/containerd/io.containerd.runtime.v2.task/k8s.io/{container}/init.pid");
        let pid = lab.node(&format!("pid=$(<{pid_file}) && test -d /proc/$pid && printf %d $pid"))?;
        http::get(&format!("{}/readyz", lab.agent_url()))?.text()?;
        let path = format!("{pods}/{}", text(&pod["metadata"]["name"])?);
        Ok(Self { path, container, address: text(&pod["status"]["podIP"])?, pid })
    }
}

/// The sum of the agent's series whose name and labels hold all of `parts`.
pub(super) fn metric(lab: &Lab, parts: &[&str]) -> Result<f64> {
    let text = http::get(&format!("{}/metrics", lab.agent_url()))?.text()?;
    let lines = text.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
    lines.map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?)).sum()
}
