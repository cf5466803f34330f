//! Whether the hub's history outlives its pod.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use serde_json::Value;

use super::check::Check;
use super::check::Outcome::{Fail, Pass, Warn};
use crate::exit::describe;
use crate::source::cluster::Cluster;

const NAME: &str = "storage";
/// How the chart ends the name of the volume that holds nothing.
const PLACEHOLDER: &str = "-hub-placeholder";
const LOSS: &str = "so a new hub pod has only what the agents still hold";

pub(super) async fn check(cluster: &Cluster, hub: &Pod) -> Check {
    let mut volumes = hub.spec.iter().flat_map(|spec| &spec.volumes).flatten();
    let Some(claim) = volumes.find_map(|volume| volume.persistent_volume_claim.as_ref()) else {
        return Warn.of(NAME, format!("the hub has an emptyDir, {LOSS}: set hub.storage.type"));
    };
    let (namespace, name) = (hub.namespace().unwrap_or_default(), &claim.claim_name);
    match cluster.get(&format!("/api/v1/namespaces/{namespace}/persistentvolumeclaims/{name}")).await {
        Ok(claim) => judge(&namespace, name, &claim),
        Err(error) => Warn.of(NAME, describe(&error)),
    }
}

fn judge(namespace: &str, name: &str, claim: &Value) -> Check {
    let text = |field: &str| claim["spec"][field].as_str().filter(|text| !text.is_empty());
    let cause = match text("storageClassName") {
        Some(class) => format!("the StorageClass {class} provisioned no volume for the PersistentVolumeClaim {name}"),
        None => format!("there was no default StorageClass for the PersistentVolumeClaim {name}"),
    };
    match text("volumeName") {
        None => Fail
            .of(NAME, format!("the hub cannot start, since {cause}: see `kubectl -n {namespace} describe pvc {name}`")),
        Some(volume) if volume.ends_with(PLACEHOLDER) => Warn.of(
            NAME,
            format!(
                "{cause}, {LOSS}. Once storage works, delete the PersistentVolumeClaim and the hub's pod, and apply \
                 podvitals again"
            ),
        ),
        Some(volume) => Pass.of(NAME, format!("the hub's history is on the PersistentVolume {volume}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_claim_without_a_real_volume_is_explained() {
        for (spec, outcome, words) in [
            (json!({"storageClassName": "gp2", "volumeName": "pvc-1"}), Pass, "on the PersistentVolume pvc-1"),
            (
                json!({"storageClassName": "gp2"}),
                Fail,
                "the StorageClass gp2 provisioned no volume for the PersistentVolumeClaim c",
            ),
            (json!({"volumeName": "podvitals-hub-placeholder"}), Warn, "no default StorageClass"),
        ] {
            let check = judge("n", "c", &json!({"spec": spec}));
            assert!(check.outcome == outcome && check.detail.contains(words), "{check:?}");
        }
    }
}
