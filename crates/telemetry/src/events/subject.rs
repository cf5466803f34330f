//! The object that an Event is on. `kubectl describe` shows an Event only if it has the object's UID.

use std::sync::Arc;

use podvitals_cluster::{Collection, Found, Objects, is_name};
use podvitals_model::Name;
use serde::{Deserialize, Serialize};

use crate::notice::Notice;

/// An Event's `involvedObject`, or an owner reference.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Subject {
    api_version: Name,
    kind: Name,
    pub(super) namespace: Name,
    pub(super) name: Name,
    pub(super) uid: Name,
    #[serde(skip_serializing)]
    controller: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    involved_object: Subject,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Metadata {
    uid: Name,
    owner_references: Vec<Subject>,
}

impl Subject {
    pub(super) fn pod(notice: &Notice) -> Option<Self> {
        let (name, uid) = (notice.pod.clone(), notice.uid.as_str().into());
        Self { api_version: "v1".into(), kind: "Pod".into(), name, uid, ..Self::default() }.within(notice)
    }

    /// `None` if it is gone.
    pub(super) async fn workload(objects: &Objects, notice: &Notice) -> Found<Option<Self>> {
        let found = match Self::by_name(objects, notice).await? {
            Some(named) => Some(named),
            None => Self::by_owner(objects, notice).await?,
        };
        Ok(found.and_then(|subject| subject.within(notice)))
    }

    async fn by_name(objects: &Objects, notice: &Notice) -> Found<Option<Self>> {
        let (kind, name) = (notice.workload.kind.clone(), notice.workload.name.clone());
        let version = match kind.as_str() {
            "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" => "apps/v1",
            "CronJob" | "Job" => "batch/v1",
            _ => return Ok(None),
        };
        let found = get(objects, notice, (version, &format!("{}s", kind.to_lowercase())), &name).await?;
        let uid = found.map(|object| object.metadata.uid.clone());
        let uid = uid.filter(|uid| notice.job_uid.as_ref().is_none_or(|own| own == uid));
        Ok(uid.map(|uid| Self { api_version: version.into(), kind, name, uid, ..Self::default() }))
    }

    /// For a generated name or a custom resource. Its owner reference says all, so the hub needs no right to read it.
    async fn by_owner(objects: &Objects, notice: &Notice) -> Found<Option<Self>> {
        let owner = if notice.pod.is_empty() {
            // The finding came from the controller's own Events, which name it.
            let (events, about) = (
                Collection::new("v1", Some(&notice.namespace), "events"),
                format!("involvedObject.uid={}", notice.uid),
            );
            let events = objects.list::<Event>(&events, ("", &about), notice.created).await?;
            events.items.first().map(|event| event.involved_object.clone())
        } else {
            let pod = get(objects, notice, ("v1", "pods"), &notice.pod).await?;
            pod.filter(|pod| pod.metadata.uid == notice.uid.as_str()).and_then(|pod| pod.controller())
        };
        let Some(set) = owner.as_ref().filter(|owner| owner.kind == "ReplicaSet") else { return Ok(owner) };
        let set = get(objects, notice, ("apps/v1", "replicasets"), &set.name).await?;
        Ok(set.and_then(|set| set.controller()).or(owner))
    }

    /// The names may come from an agent, and go into a URL.
    fn within(self, notice: &Notice) -> Option<Self> {
        (is_name(&notice.namespace) && is_name(&self.name))
            .then(|| Self { namespace: notice.namespace.clone(), ..self })
    }
}

impl Object {
    fn controller(&self) -> Option<Subject> {
        self.metadata.owner_references.iter().find(|owner| owner.controller).cloned()
    }
}

async fn get(
    objects: &Objects,
    notice: &Notice,
    (version, resource): (&str, &str),
    name: &str,
) -> Found<Option<Arc<Object>>> {
    // An older answer may be of an earlier object of that name.
    objects.get(&Collection::new(version, Some(&notice.namespace), resource), name, notice.created).await
}
