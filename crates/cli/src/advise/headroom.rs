//! Whether a node has room for a request that advice raises.

use anyhow::{Context, Result};
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::ListParams;
use podvitals_analysis::advice::effective_requests;
use podvitals_cluster::convert::pod_spec;
use podvitals_model::CommandKey;
use podvitals_model::advice::{Advice, Topic};
use podvitals_model::parse_quantity;

use crate::source::cluster::Cluster;

/// Adds to each such advice what `node` has left. That takes the right to see the node and all its pods.
pub(super) async fn add(cluster: &Cluster, node: &str, advice: &mut [Advice]) -> Result<()> {
    let request = |advice: &Advice| {
        let change = advice.changes.iter().find(|change| change.field.starts_with("resources.requests."))?;
        parse_quantity(change.value.as_str()?)
    };
    if !advice.iter().any(|advice| request(advice).is_some()) {
        return Ok(());
    }
    let object = cluster.get(&format!("/api/v1/nodes/{node}")).await?;
    let allocatable =
        |what: &str| object["status"]["allocatable"][what].as_str().and_then(parse_quantity).context("no allocatable");
    let running =
        ListParams::default().fields(&format!("spec.nodeName={node},status.phase!=Succeeded,status.phase!=Failed"));
    let (mut cores, mut bytes) = (allocatable("cpu")?, allocatable("memory")?);
    for pod in Api::<Pod>::all(cluster.client().await?).list(&running).await? {
        let (millicores, memory) = effective_requests(&pod_spec(&pod, &CommandKey([0; 16])));
        (cores, bytes) = (cores - millicores as f64 / 1000.0, bytes - memory as f64);
    }
    for advice in advice {
        let Some(request) = request(advice) else { continue };
        let (left, said) = match advice.topic {
            Topic::Cpu => (cores, format!("{:.0}m", cores.max(0.0) * 1000.0)),
            _ => (bytes, format!("{:.0}Mi", bytes.max(0.0) / f64::from(1 << 20))),
        };
        let fits = if request <= left { "enough" } else { "too little" };
        advice
            .evidence
            .push(format!("Node {node} has {said} that no pod requests: {fits} for one more such container."));
    }
    Ok(())
}
