//! The nearest name to that of a ConfigMap or a Secret that is missing. Only metadata is asked for.

use futures::future::join_all;
use kube::core::params::ListParams;
use podvitals_model::change::ConfigKind;
use podvitals_model::timeline::Finding;
use podvitals_model::{CauseCode, nearest};
use serde::Deserialize;
use tokio::time::timeout;

use super::config::{TIMEOUT, collection};
use crate::source::Source;
use crate::source::cluster::Cluster;

/// For how many findings names are listed, and how many names for each.
const MOST_FINDINGS: usize = 4;
const MOST_NAMES: u32 = 1000;

#[derive(Deserialize)]
struct List {
    items: Vec<Object>,
}

#[derive(Deserialize)]
struct Object {
    metadata: Metadata,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
}

/// Adds it to the fix of each such finding, which comes with its namespace, if the caller may list that kind there.
pub(crate) async fn add_nearest<'a>(source: &Source, findings: impl Iterator<Item = (&'a str, &'a mut Finding)>) {
    let Some(cluster) = source.cluster() else { return };
    let missing = findings.filter(|(_, it)| it.active && it.cause_code() == Some(CauseCode::ConfigNotFound));
    let lists = missing.take(MOST_FINDINGS).map(|(namespace, finding)| add(cluster, namespace, finding));
    _ = timeout(TIMEOUT, join_all(lists)).await;
}

async fn add(cluster: &Cluster, namespace: &str, finding: &mut Finding) -> Option<()> {
    let summary = &finding.cause.as_ref()?.summary;
    let named = |kind: ConfigKind| Some((kind, summary.strip_prefix(&format!("The {kind} "))?.split(' ').next()?));
    let (kind, name) = named(ConfigKind::ConfigMap).or_else(|| named(ConfigKind::Secret))?;
    let request = collection(namespace, kind).list_metadata(&ListParams::default().limit(MOST_NAMES)).ok()?;
    let List { items } = cluster.client().await.ok()?.request(request).await.ok()?;
    let names = || items.iter().map(|object| object.metadata.name.as_str());
    // It may just have been created.
    let near = nearest(name, names()).filter(|_| names().all(|other| other != name))?;
    finding.fix = format!("{} The nearest that exists is the {kind} {near}.", finding.fix);
    Some(())
}
