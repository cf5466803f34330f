//! `podvitals volume`: lets the hub start in a cluster that gives its claim no volume.
//!
//! A pod with an unbound claim stays Pending, and neither a chart nor the hub can know beforehand whether a volume will
//! come. So this waits, and then binds the claim to the chart's placeholder, which the hub knows when it is mounted.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use axum::http::Method;
use podvitals_cluster::send;
use podvitals_model::units;
use podvitals_telemetry::logging;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use crate::flags::object_name;

/// With no class, only a volume that exists already can be bound, which takes a moment.
const WAIT_WITHOUT_CLASS: Duration = Duration::from_secs(5);
/// Until a provisioner is asked, the wait is this many times as long. Most classes ask only once the hub's pod has a node,
/// which an autoscaler may take minutes to add. Some never do.
const WAITS_FOR_A_NODE: u32 = 5;
const POLL_WHILE_UNBOUND: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_secs(15);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// The flags of `podvitals volume`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    /// The hub's PersistentVolumeClaim, in this pod's namespace
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    claim: String,
    /// The placeholder PersistentVolume to bind it to if none is provisioned
    #[arg(long, value_name = "NAME", value_parser = object_name)]
    placeholder: String,
    /// How long to wait for the provisioner
    #[arg(long, default_value = "2m", value_name = "DURATION", value_parser = units::duration)]
    wait: Duration,
}

#[derive(Deserialize)]
struct Claim {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    uid: String,
    deletion_timestamp: Option<IgnoredAny>,
    #[serde(default)]
    annotations: Annotations,
}

#[derive(Default, Deserialize)]
struct Annotations {
    /// Kubernetes sets it to ask that provisioner for a volume.
    #[serde(default, rename = "volume.kubernetes.io/storage-provisioner")]
    provisioner: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    #[serde(default)]
    storage_class_name: String,
    #[serde(default)]
    volume_name: String,
    data_source_ref: Option<IgnoredAny>,
}

impl Claim {
    /// How long it may stay unbound. `None` if it is to be left alone: a restore from a snapshot may take hours.
    fn allowance(&self, wait: Duration) -> Option<Duration> {
        let Self { metadata, spec } = self;
        let is_waiting =
            spec.volume_name.is_empty() && spec.data_source_ref.is_none() && metadata.deletion_timestamp.is_none();
        is_waiting.then(|| {
            if spec.storage_class_name.is_empty() {
                WAIT_WITHOUT_CLASS.min(wait)
            } else if metadata.annotations.provisioner.is_empty() {
                wait.saturating_mul(WAITS_FOR_A_NODE)
            } else {
                wait
            }
        })
    }
}

/// The unbound claim's UID, class and provisioner, and when it was first seen so. Each that comes later gets its own time.
#[derive(Default)]
struct Waiting(Option<([String; 3], Instant)>);

impl Waiting {
    fn is_over(&mut self, claim: &Claim, allowance: Duration, now: Instant) -> bool {
        let Claim { metadata, spec } = claim;
        let key = [&metadata.uid, &spec.storage_class_name, &metadata.annotations.provisioner].map(String::clone);
        let since = self.0.take().filter(|(known, _)| *known == key).map_or(now, |(_, since)| since);
        self.0 = Some((key, since));
        now - since >= allowance
    }
}

/// Runs until SIGTERM or SIGINT.
pub fn run(args: &Args) -> Result<()> {
    logging::init();
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let client = kube::Client::try_default().await.context("no API server is configured")?;
        tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
            () = watch_claim(&client, args) => Ok(()),
        }
    })
}

async fn watch_claim(client: &kube::Client, args: &Args) {
    let mut waiting = Waiting::default();
    loop {
        let pause = timeout(REQUEST_TIMEOUT, check(client, args, &mut waiting)).await.context("no answer").flatten();
        sleep(pause.unwrap_or_else(|error| {
            tracing::warn!(claim = args.claim, "cannot check or bind the hub's PersistentVolumeClaim: {error:#}");
            POLL
        }))
        .await;
    }
}

/// Returns when to check again.
async fn check(client: &kube::Client, args: &Args, waiting: &mut Waiting) -> Result<Duration> {
    let (namespace, name) = (client.default_namespace(), &args.claim);
    let path = format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}");
    let claim: Claim = send(client, Method::GET, &path, None).await?;
    let Some(allowance) = claim.allowance(args.wait) else { return Ok(POLL) };
    if !waiting.is_over(&claim, allowance, Instant::now()) {
        return Ok(POLL_WHILE_UNBOUND);
    }
    // Kubernetes binds a claim to a volume that names it, whatever their classes. This also frees the placeholder from
    // a claim that was deleted. If a real volume has come meanwhile, the claim keeps that.
    let reference = json!({"namespace": namespace, "name": name, "uid": claim.metadata.uid, "resourceVersion": null});
    let path = format!("/api/v1/persistentvolumes/{}", args.placeholder);
    send::<IgnoredAny>(client, Method::PATCH, &path, Some(json!({"spec": {"claimRef": reference}}))).await?;
    let class = &claim.spec.storage_class_name;
    tracing::warn!(claim = name, class, "no volume was provisioned, so the hub's history will be lost with its pod");
    Ok(POLL)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    const WAIT: Duration = Duration::from_secs(120);

    fn claim(uid: &str, spec: Value) -> Claim {
        serde_json::from_value(json!({"metadata": {"uid": uid}, "spec": spec})).unwrap()
    }

    #[test]
    fn only_a_claim_that_waits_for_an_empty_volume_is_given_up() {
        for (spec, allowance) in [
            (json!({}), Some(WAIT_WITHOUT_CLASS)),
            (json!({"storageClassName": "gp2"}), Some(WAIT * WAITS_FOR_A_NODE)),
            (json!({"storageClassName": "gp2", "volumeName": "pvc-1"}), None),
            (json!({"storageClassName": "gp2", "dataSourceRef": {"kind": "VolumeSnapshot", "name": "night"}}), None),
        ] {
            assert_eq!(claim("1", spec.clone()).allowance(WAIT), allowance, "{spec}");
        }
    }

    #[test]
    fn the_time_that_the_hub_waits_for_a_node_is_not_the_provisioners() {
        let (mut waiting, start) = (Waiting::default(), Instant::now());
        let mut is_over = |annotations: Value, waits: u32| {
            let metadata = json!({"uid": "1", "annotations": annotations});
            let claim = json!({"metadata": metadata, "spec": {"storageClassName": "gp3"}});
            let claim: Claim = serde_json::from_value(claim).unwrap();
            waiting.is_over(&claim, claim.allowance(WAIT).unwrap(), start + WAIT * waits)
        };
        let asked = || json!({"volume.kubernetes.io/storage-provisioner": "ebs.csi.aws.com"});
        let seen = [is_over(json!({}), 0), is_over(json!({}), 2), is_over(asked(), 3), is_over(asked(), 4)];
        assert_eq!(seen, [false, false, false, true]);
    }

    #[test]
    fn a_new_claim_or_class_gets_the_whole_wait() {
        let (mut waiting, start) = (Waiting::default(), Instant::now());
        let mut is_over = |uid, class: &str, waits: u32| {
            waiting.is_over(&claim(uid, json!({"storageClassName": class})), WAIT, start + WAIT * waits)
        };
        let seen = [is_over("1", "", 0), is_over("1", "gp2", 1), is_over("1", "gp2", 2), is_over("2", "gp2", 3)];
        assert_eq!(seen, [false, false, true, false]);
    }
}
