//! A controller of any built-in kind. Their fields mostly have the same names.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use podvitals_model::{Name, Time};
use serde::Deserialize;
use serde_json::Value;

use crate::objects::{Collection, Found, Objects};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Controller {
    pub(super) metadata: Metadata,
    pub(super) spec: Spec,
    pub(super) status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub(super) name: Name,
    pub(super) uid: Name,
    pub(super) deletion_timestamp: Option<Time>,
    pub(super) annotations: Annotations,
}

#[derive(Default, Deserialize)]
pub(super) struct Annotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    pub(super) revision: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) replicas: Option<u32>,
    selector: Option<LabelSelector>,
    #[serde(alias = "updateStrategy")]
    pub(super) strategy: Strategy,
    pub(super) pod_management_policy: Name,
    #[serde(alias = "paused")]
    pub(super) suspend: bool,
    pub(super) parallelism: Option<u32>,
    pub(super) completions: Option<u32>,
    pub(super) backoff_limit: Option<u64>,
    pub(super) backoff_limit_per_index: Option<u64>,
    pub(super) max_failed_indexes: Option<u64>,
    pub(super) active_deadline_seconds: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Strategy {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) rolling_update: BTreeMap<Name, IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) replicas: u32,
    pub(super) desired_number_scheduled: u32,
    pub(super) updated_number_scheduled: u32,
    pub(super) update_revision: Name,
    /// A number for a Job, and a list for a CronJob.
    pub(super) active: Value,
    pub(super) succeeded: u32,
    pub(super) last_successful_time: Option<Time>,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Condition {
    #[serde(rename = "type")]
    pub(super) kind: Name,
    pub(super) status: Name,
    pub(super) reason: Name,
    pub(super) last_transition_time: Option<Time>,
}

/// The group and the resource of a kind that the hub may read.
pub(super) fn resource(kind: &str) -> Option<(&'static str, &'static str)> {
    Some(match kind {
        "Deployment" => ("apps/v1", "deployments"),
        "ReplicaSet" => ("apps/v1", "replicasets"),
        "StatefulSet" => ("apps/v1", "statefulsets"),
        "DaemonSet" => ("apps/v1", "daemonsets"),
        "Job" => ("batch/v1", "jobs"),
        "CronJob" => ("batch/v1", "cronjobs"),
        _ => return None,
    })
}

impl Controller {
    /// `None` if it is gone or being deleted.
    pub(super) async fn get(
        objects: &Objects,
        namespace: &str,
        (kind, name): (&str, &str),
        since: Time,
    ) -> Found<Option<Arc<Self>>> {
        let Some((version, resource)) = resource(kind) else { return Ok(None) };
        let found = objects.get::<Self>(&Collection::new(version, Some(namespace), resource), name, since).await?;
        Ok(found.filter(|controller| controller.metadata.deletion_timestamp.is_none()))
    }

    pub(super) fn has_condition(&self, kind: &str) -> bool {
        self.status.conditions.iter().any(|condition| condition.kind == kind && condition.status == "True")
    }

    /// As for `kubectl get -l`.
    pub(super) fn selector(&self) -> Option<String> {
        Some(kube::core::Selector::try_from(self.spec.selector.clone()?).ok()?.to_string())
    }
}
