//! What a running agent tells of its node.

use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use kube::api::AttachParams;
use tokio::io::AsyncReadExt;

use super::check::Outcome::{Fail, Pass, Warn};
use super::check::{Check, Report};
use crate::exit::describe;
use crate::input::MIB;
use crate::source::Endpoint;
use crate::source::cluster::Cluster;

/// How the probe is attached, from the agent's own metrics.
pub(super) async fn hooks(name: String, agent: &Endpoint) -> Check {
    match agent.get("/metrics").await {
        Ok(metrics) => judge_hooks(name, &String::from_utf8_lossy(&metrics.unwrap_or_default())),
        Err(error) => Warn.of(name, describe(&error)),
    }
}

fn judge_hooks(name: String, metrics: &str) -> Check {
    let hooks = metrics.lines().filter_map(|line| {
        let (labels, value) = line.strip_prefix("podvitals_hook_attached{")?.rsplit_once("} ")?;
        let label =
            |key: &str| labels.split(',').find_map(|label| Some(label.strip_prefix(key)?.trim_matches(['=', '"'])));
        Some((label("hook")?, label("method")?, value == "1"))
    });
    let names = |keep: fn(&str, bool) -> bool| {
        hooks
            .clone()
            .filter(|(_, method, is_attached)| keep(method, *is_attached))
            .map(|(hook, ..)| hook)
            .collect::<Vec<_>>()
    };
    let off = names(|method, is_attached| !is_attached && method != "fentry");
    let coarse = names(|method, is_attached| method == "cgroup_files" || !is_attached);
    let why = "the agent's log says whether BTF, lockdown or a capability is the cause";
    match hooks.count() {
        0 => Warn.of(name, "the agent reports no eBPF hooks"),
        _ if !off.is_empty() => Fail.of(name, format!("not attached: {}; {why}", off.join(", "))),
        _ if !coarse.is_empty() => {
            Warn.of(name, format!("less precise, or read only from cgroup files: {}", coarse.join(", ")))
        }
        count => Pass.of(name, format!("all {count} attached, so BTF is there and lockdown allows tracing")),
    }
}

/// The node's own checks, run in the agent's container. They load no second probe, which would count against its limit.
pub(super) async fn inside(cluster: &Cluster, agent: &Pod) -> Result<Vec<Check>> {
    let pods = cluster.pods(&agent.namespace().unwrap_or_default()).await?;
    let command = ["/proc/1/exe", "doctor", "--this-node", "--no-probe", "--output=json"];
    let process = pods.exec(&agent.name_any(), command, &AttachParams::default().stderr(false)).await;
    let mut process =
        process.context("cannot run checks in the agent's pod, which needs `get` and `create` on pods/exec")?;
    let (mut stdout, mut json) = (process.stdout().context("no output")?.take(MIB), Vec::new());
    tokio::time::timeout(Duration::from_secs(60), stdout.read_to_end(&mut json)).await.context("no answer")??;
    Ok(serde_json::from_slice::<Report>(&json).context("cannot read the agent's answer")?.checks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_hook_decides() {
        let judge = |hooks: &[(&str, &str, u8)]| {
            let line = |(hook, method, value): &(_, _, _)| {
                format!("podvitals_hook_attached{{hook=\"{hook}\",method=\"{method}\"}} {value}\n")
            };
            let check = judge_hooks(String::new(), &hooks.iter().map(line).collect::<String>());
            (check.outcome, check.detail.contains("throttle"))
        };
        assert_eq!(judge(&[("exec", "tracepoint", 1), ("throttle", "fentry", 1)]), (Pass, false));
        assert_eq!(judge(&[("exec", "tracepoint", 1), ("throttle", "cgroup_files", 1)]), (Warn, true));
        assert_eq!(judge(&[("exec", "tracepoint", 0), ("throttle", "cgroup_files", 1)]), (Fail, false));
        assert_eq!(judge(&[("exec", "tracepoint", 1), ("listen", "fentry", 0)]), (Warn, false));
        assert_eq!(judge(&[]), (Warn, false));
    }
}
