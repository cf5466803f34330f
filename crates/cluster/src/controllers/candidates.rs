//! The objects that a refused pod could have named instead.

use podvitals_model::observation::{Candidates, ObjectName};
use podvitals_model::{Time, most_alike, nearest};
use serde::Deserialize;

use super::object::Metadata;
use crate::objects::{Collection, Found, Objects};
use crate::scrub;

const SHOWN: usize = 4;

#[derive(Deserialize)]
struct Named {
    metadata: Metadata,
}

/// Those of the wanted object's kind that a pod of the namespace may use.
pub async fn candidates(objects: &Objects, namespace: &str, wanted: &ObjectName, since: Time) -> Found<Candidates> {
    let collection = match wanted.kind.as_str() {
        "PriorityClass" => Collection::new("scheduling.k8s.io/v1", None, "priorityclasses"),
        "RuntimeClass" => Collection::new("node.k8s.io/v1", None, "runtimeclasses"),
        "LimitRange" => Collection::new("v1", Some(namespace), "limitranges"),
        _ => Collection::new("v1", Some(namespace), "serviceaccounts"),
    };
    let all = objects.list::<Named>(&collection, ("", ""), since).await?;
    // These two are for the cluster's own pods.
    let is_offered = |name: &&str| !["system-cluster-critical", "system-node-critical"].contains(name);
    let names: Vec<_> = all.items.iter().map(|it| it.metadata.name.as_str()).filter(is_offered).collect();
    Ok(Candidates {
        exists: names.contains(&wanted.name.as_str()),
        nearest: nearest(&wanted.name, names.iter().copied()).map(scrub::name),
        names: most_alike(&wanted.name, names, SHOWN).into_iter().map(scrub::name).collect(),
    })
}
