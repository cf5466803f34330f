//! What mutating webhooks added to a pod.
//!
//! The API server notes in `managedFields` what a pod's creator sent before it calls them, so nobody owns what they add.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use podvitals_model::Name;
use podvitals_model::observation::{ContainerKind, ContainerSpec, Volume};
use serde_json::Value;

use crate::scrub;

/// Marks nothing if the creator's entry has been removed.
pub(super) fn mark(metadata: &ObjectMeta, containers: &mut [ContainerSpec], volumes: &mut [Volume]) {
    // A server-side apply owns each item that it mentions, so it would pass for the creator.
    let entries = metadata.managed_fields.iter().flatten().filter(|entry| entry.operation.as_deref() == Some("Update"));
    let mut specs = entries.filter_map(|entry| entry.fields_v1.as_ref()?.0.get("f:spec"));
    let Some(created) = specs.find(|spec| !owned(&spec["f:containers"], "name").is_empty()) else { return };
    let [apps, inits, own_volumes] =
        ["f:containers", "f:initContainers", "f:volumes"].map(|list| owned(&created[list], "name"));
    for container in containers.iter_mut().filter(|container| container.kind != ContainerKind::Ephemeral) {
        // One that a webhook turned into a sidecar counts too, since a patch would look for it in the wrong list.
        let list = if container.kind == ContainerKind::App { &apps } else { &inits };
        let Some(fields) = list.get(&container.name) else {
            container.is_injected = true;
            continue;
        };
        let own_mounts = owned(&fields["f:volumeMounts"], "mountPath");
        container.mounts.iter_mut().for_each(|mount| mount.is_injected = !own_mounts.contains_key(&mount.path));
    }
    volumes.iter_mut().for_each(|volume| volume.is_injected = !own_volumes.contains_key(&volume.name));
}

/// The items that a manager added to a list, by their `key`. One of which it only changed a field has no `.`.
fn owned<'a>(list: &'a Value, key: &str) -> HashMap<Name, &'a Value> {
    let items = list.as_object().into_iter().flatten().filter(|(_, fields)| fields.get(".").is_some());
    let named = items.filter_map(|(item, fields)| {
        let keys: Value = serde_json::from_str(item.strip_prefix("k:")?).ok()?;
        Some((scrub::name(keys[key].as_str()?), fields))
    });
    named.collect()
}
