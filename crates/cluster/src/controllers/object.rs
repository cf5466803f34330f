//! A controller of any built-in kind. Their fields mostly have the same names.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use podvitals_model::service::Labels;
use podvitals_model::{Name, Time};
use serde::Deserialize;
use serde_json::Value;

use crate::objects::{Collection, Found, Objects};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Controller {
    pub(crate) metadata: Metadata,
    pub(crate) spec: Spec,
    pub(crate) status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub(crate) name: Name,
    pub(crate) uid: Name,
    pub(crate) deletion_timestamp: Option<Time>,
    pub(crate) annotations: Annotations,
}

#[derive(Default, Deserialize)]
pub(crate) struct Annotations {
    #[serde(rename = "deployment.kubernetes.io/revision")]
    pub(crate) revision: Option<Name>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Spec {
    pub(crate) replicas: Option<u32>,
    selector: Option<LabelSelector>,
    pub(crate) template: Template,
    #[serde(alias = "updateStrategy")]
    pub(crate) strategy: Strategy,
    pub(crate) pod_management_policy: Name,
    #[serde(alias = "paused")]
    pub(crate) suspend: bool,
    pub(crate) parallelism: Option<u32>,
    pub(crate) completions: Option<u32>,
    pub(crate) backoff_limit: Option<u64>,
    pub(crate) backoff_limit_per_index: Option<u64>,
    pub(crate) max_failed_indexes: Option<u64>,
    pub(crate) active_deadline_seconds: Option<u64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Template {
    pub(crate) metadata: TemplateMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct TemplateMetadata {
    pub(crate) labels: Labels,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Strategy {
    #[serde(rename = "type")]
    pub(crate) kind: Name,
    pub(crate) rolling_update: BTreeMap<Name, IntOrString>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Status {
    pub(crate) replicas: u32,
    pub(crate) desired_number_scheduled: u32,
    pub(crate) updated_number_scheduled: u32,
    pub(crate) update_revision: Name,
    /// A number for a Job, and a list for a CronJob.
    pub(crate) active: Value,
    pub(crate) succeeded: u32,
    pub(crate) last_successful_time: Option<Time>,
    conditions: Vec<Condition>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: Name,
    pub(crate) status: Name,
    pub(crate) reason: Name,
    pub(crate) last_transition_time: Option<Time>,
}

/// The group and the resource of a kind that the hub may read.
pub(crate) fn resource(kind: &str) -> Option<(&'static str, &'static str)> {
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
    pub(crate) async fn get(
        objects: &Objects,
        namespace: &str,
        (kind, name): (&str, &str),
        since: Time,
    ) -> Found<Option<Arc<Self>>> {
        let Some((version, resource)) = resource(kind) else { return Ok(None) };
        let found = objects.get::<Self>(&Collection::new(version, Some(namespace), resource), name, since).await?;
        Ok(found.filter(|controller| controller.metadata.deletion_timestamp.is_none()))
    }

    pub(crate) fn has_condition(&self, kind: &str) -> bool {
        self.status.conditions.iter().any(|condition| condition.kind == kind && condition.status == "True")
    }

    /// As for `kubectl get -l`.
    pub(crate) fn selector(&self) -> Option<String> {
        Some(kube::core::Selector::try_from(self.spec.selector.clone()?).ok()?.to_string())
    }
}
