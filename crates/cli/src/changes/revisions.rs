//! Lists what a workload owns, with the caller's own rights.

use anyhow::{Context, Result, ensure};
use podvitals_cluster::revisions::{self, Controller, RevisionObject};
use podvitals_model::observation::Workload;
use podvitals_model::template::History;
use serde_json::Value;

use crate::source::MOST_PODS;
use crate::source::cluster::Cluster;

/// The revisions of the workload whose object this is.
pub(crate) async fn history(
    cluster: &Cluster,
    namespace: &str,
    workload: &Workload,
    object: &Value,
) -> Result<History> {
    let (_, kept_in) = revisions::resources(&workload.kind).context("it has no revisions")?;
    let (controller, path) = (Controller::from(object), format!("/apis/apps/v1/namespaces/{namespace}/{kept_in}"));
    Ok(controller.history(&list(cluster, &path, &controller.labels, RevisionObject::from).await?))
}

/// What `keep` makes of each object with those labels. Only one page of them is in memory at a time.
pub(crate) async fn list<T>(cluster: &Cluster, path: &str, labels: &str, keep: impl Fn(Value) -> T) -> Result<Vec<T>> {
    let (mut kept, mut next) = (Vec::new(), String::new());
    loop {
        let parameters = [("labelSelector", labels), ("limit", "500"), ("continue", next.as_str())];
        let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let mut page = cluster.get(&format!("{path}?{query}")).await?;
        let items = page.get_mut("items").and_then(Value::as_array_mut).map(std::mem::take);
        kept.extend(items.unwrap_or_default().into_iter().map(&keep));
        ensure!(kept.len() <= MOST_PODS, "{path} has more than {MOST_PODS} objects with the labels {labels}");
        match page["metadata"]["continue"].as_str() {
            Some(token) if !token.is_empty() && token != next => token.clone_into(&mut next),
            _ => return Ok(kept),
        }
    }
}
