//! The agent on the lab: its process, its metrics and its eBPF programs.

use anyhow::{Context, Result, ensure};
use podvitals_lab::cluster::Lab;
use podvitals_lab::http;
use podvitals_lab::progress::wait_for;
use serde_json::Value;

/// Longer than kubelet's longest back-off.
const TIMEOUT_SECONDS: u64 = 330;

/// The agent that runs now.
pub(crate) struct Agent {
    /// Its pod's path in the API.
    path: String,
    container: String,
    pub(crate) address: String,
    /// On the node.
    pub(crate) pid: String,
}

impl Agent {
    pub(crate) fn find(lab: &Lab) -> Result<Self> {
        wait_for("an agent to run", TIMEOUT_SECONDS, || Self::running(lab).map(Some))
    }

    /// Waits for the agent that takes this one's place.
    pub(crate) fn successor(&self, lab: &Lab) -> Result<Self> {
        let is_another = |next: &Self| next.container != self.container;
        wait_for("another agent", TIMEOUT_SECONDS, || Ok(Some(Self::running(lab)?).filter(is_another)))
    }

    /// Replaces its pod, as an upgrade does.
    pub(crate) fn replace(&self, lab: &Lab) -> Result<Self> {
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
pub(crate) fn metric(lab: &Lab, parts: &[&str]) -> Result<f64> {
    let text = http::get(&format!("{}/metrics", lab.agent_url()))?.text()?;
    let lines = text.lines().filter(|line| !line.starts_with('#') && parts.iter().all(|part| line.contains(part)));
    lines.map(|line| Ok(line.rsplit(' ').next().unwrap_or_default().parse::<f64>()?)).sum()
}

/// Both the agent and the node's kernel say that the eBPF programs are there.
pub(crate) fn check_loaded(lab: &Lab) -> Result<()> {
    let metrics = wait_for("metrics", 60, || http::get(&format!("{}/metrics", lab.agent_url()))?.text().map(Some))?;
    let hooks: Vec<_> = metrics.lines().filter(|line| line.starts_with("podvitals_hook_attached")).collect();
    ensure!(!hooks.is_empty() && hooks.iter().all(|hook| hook.ends_with(" 1")), "not every hook is on: {hooks:#?}");
    ensure!(!loaded(lab)?.is_empty(), "the node's kernel holds no eBPF program");
    Ok(())
}

/// The node's tracing programs and ring buffers. systemd and runc load only other kinds.
pub(crate) fn loaded(lab: &Lab) -> Result<Vec<String>> {
    let listing = lab.node("bpftool prog show && bpftool map show")?;
    let is_ours =
        |line: &&str| matches!(line.split_whitespace().nth(1), Some("raw_tracepoint" | "tracing" | "ringbuf"));
    Ok(listing.lines().filter(is_ours).map(str::to_owned).collect())
}
