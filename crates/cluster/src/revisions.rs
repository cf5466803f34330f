//! A workload's revisions, from its ReplicaSets or ControllerRevisions.

use std::sync::Arc;

use podvitals_model::observation::{Revision, Revisions, Workload};
use podvitals_model::template::{History, KnownRevision};
use podvitals_model::{Name, Time, mask};
use serde::Deserialize;
use serde_json::Value;

use crate::controllers::object;
use crate::objects::{Collection, Found, Objects};
use crate::{scrub, template};

/// What finds a workload's pods and revisions.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct Controller {
    uid: Name,
    /// Its `matchLabels` as a label selector. Any `matchExpressions` are left out, so it may select more.
    pub labels: String,
}

/// A ReplicaSet or a ControllerRevision, without the values in its template.
#[derive(Deserialize)]
#[serde(from = "Value")]
pub struct RevisionObject {
    owner: Option<Name>,
    known: Arc<KnownRevision>,
}

/// The resource in `apps/v1` of a kind that has revisions, and the one that holds those.
pub fn resources(kind: &str) -> Option<(&'static str, &'static str)> {
    match kind {
        "Deployment" => Some(("deployments", "replicasets")),
        "StatefulSet" => Some(("statefulsets", "controllerrevisions")),
        "DaemonSet" => Some(("daemonsets", "controllerrevisions")),
        _ => None,
    }
}

impl From<&Value> for Controller {
    fn from(object: &Value) -> Self {
        let labels = object["spec"]["selector"]["matchLabels"].as_object().into_iter().flatten();
        let labels: Vec<_> = labels.filter_map(|(key, value)| Some(format!("{key}={}", value.as_str()?))).collect();
        Self { uid: name(&object["metadata"]["uid"]).unwrap_or_default(), labels: labels.join(",") }
    }
}

impl From<Value> for Controller {
    fn from(object: Value) -> Self {
        Self::from(&object)
    }
}

impl Controller {
    /// Those of the objects that are its own.
    pub fn history(&self, objects: &[RevisionObject]) -> History {
        let own = objects.iter().filter(|object| object.owner.as_ref() == Some(&self.uid));
        own.map(|object| object.known.clone()).collect()
    }
}

impl From<Value> for RevisionObject {
    fn from(object: Value) -> Self {
        let metadata = &object["metadata"];
        let mut owners = metadata["ownerReferences"].as_array().into_iter().flatten();
        let owner = owners.find(|owner| owner["controller"] == true).unwrap_or(&Value::Null);
        let (hash, holder) = match owner["kind"].as_str() {
            Some("StatefulSet") => (&metadata["name"], &object["data"]),
            Some("DaemonSet") => (&metadata["labels"]["controller-revision-hash"], &object["data"]),
            _ => (&metadata["labels"]["pod-template-hash"], &object),
        };
        let annotation = |key: &str| metadata["annotations"][key].as_str();
        let number = || annotation("deployment.kubernetes.io/revision")?.parse().ok();
        let revision = Revision {
            hash: name(hash).unwrap_or_default(),
            number: object["revision"].as_u64().or_else(number),
            created: metadata["creationTimestamp"].as_str().and_then(|time| time.parse().ok()),
            change_cause: annotation("kubernetes.io/change-cause").map(change_cause).filter(|cause| !cause.is_empty()),
        };
        let is_serving = object["status"]["readyReplicas"].as_u64() > Some(0);
        let template = template::read(&holder["spec"]["template"]);
        Self { owner: name(&owner["uid"]), known: Arc::new(KnownRevision { revision, is_serving, template }) }
    }
}

fn name(text: &Value) -> Option<Name> {
    text.as_str().map(scrub::name)
}

/// `kubectl --record` writes its whole command line there, with any value that it set.
fn change_cause(text: &str) -> String {
    let text = mask(&scrub::message(text));
    match text.find(['=', '{']) {
        Some(value) => format!("{}…", &text[..=value]),
        None if text.contains("kubectl") && text.contains(" patch ") => "kubectl patch …".to_owned(),
        None => text,
    }
}

/// A revision, or else the latest, beside those before it.
pub async fn look_up(
    objects: &Objects,
    namespace: &str,
    (workload, revision): (&Workload, Option<&str>),
    since: Time,
) -> Found<Option<Revisions>> {
    let Some((_, kept_in)) = resources(&workload.kind) else { return Ok(None) };
    let kept_in = Collection::new("apps/v1", Some(namespace), kept_in);
    // A revision's template never changes, so any answer that has it will do.
    for since in [if revision.is_some() { Time::default() } else { since }, since] {
        let found = object::Controller::get(objects, namespace, (&workload.kind, &workload.name), since).await?;
        let Some(found) = found else { continue };
        let controller = Controller { uid: found.metadata.uid.clone(), labels: found.selector().unwrap_or_default() };
        let list = objects.list::<RevisionObject>(&kept_in, (&controller.labels, ""), since).await?;
        if let Some(revisions) = controller.history(&list.items).compare(revision) {
            return Ok(Some(revisions));
        }
    }
    Ok(None)
}
