//! When the failing pods' ConfigMaps and Secrets were last written. Only their metadata is asked for.

use std::time::Duration;

use futures::future::join_all;
use kube::core::Request;
use kube::core::params::GetParams;
use podvitals_analysis::change::ConfigRead;
use podvitals_cluster::{ManagedFields, ManagedFieldsEntry, template};
use podvitals_model::change::{ConfigKind, ConfigState, Regression};
use podvitals_model::observation::Workload;
use podvitals_model::template::History;
use podvitals_model::{Name, Time};
use tokio::time::timeout;

use crate::source::cluster::Cluster;

/// What takes longer is left out of the answer.
pub(super) const TIMEOUT: Duration = Duration::from_secs(5);
/// The most that are asked about.
const MOST: usize = 32;

fn owns_data(write: &ManagedFieldsEntry) -> bool {
    ["f:data", "f:binaryData", "f:stringData"].iter().any(|key| write.fields.get(*key).is_some())
}

/// Whether it owns a label or an annotation that each release rewrites, as Helm does `helm.sh/chart`.
fn names_release(write: &ManagedFieldsEntry) -> bool {
    let maps = ["f:labels", "f:annotations"].map(|map| write.fields["f:metadata"][map].as_object());
    let mut suffixes = maps.into_iter().flatten().flatten().filter_map(|(key, _)| key.rsplit([':', '/', '-']).next());
    suffixes.any(|suffix| ["chart", "version", "revision", "commit", "build"].contains(&suffix))
}

/// None if it is not known which they are.
pub(super) async fn read(
    cluster: &Cluster,
    namespace: &str,
    regression: &Regression,
    history: Option<&History>,
) -> Option<Vec<ConfigRead>> {
    let named_by = |hash: &Name| Some(&history?.get(hash)?.template.configs);
    let configs = match regression.revision.as_ref().and_then(|revision| named_by(&revision.hash)) {
        Some(configs) => configs.clone(),
        None => {
            let pod = Workload { kind: "Pod".into(), name: regression.pod.clone()? };
            template::read(&timeout(TIMEOUT, cluster.workload(namespace, &pod)).await.ok()?.ok()?).configs
        }
    };
    let before = regression.baseline.as_ref().and_then(|baseline| named_by(&baseline.revision.hash));
    let reads = configs.into_iter().enumerate().map(|(place, (key, is_needed))| async move {
        let is_shared = before.is_none_or(|before| before.contains_key(&key));
        let (kind, name) = key;
        let times = match place {
            0..MOST => {
                timeout(TIMEOUT, times(cluster, namespace, kind, &name)).await.unwrap_or(Err(ConfigState::Unread))
            }
            _ => Err(ConfigState::Unread),
        };
        let (touched, times) = (times.ok().and_then(|(_, touched)| touched), times.map(|(times, _)| times));
        (is_needed || times != Err(ConfigState::Missing)).then_some(ConfigRead {
            kind,
            name,
            is_shared,
            times,
            touched,
        })
    });
    Some(join_all(reads).await.into_iter().flatten().collect())
}

/// When it was created and when its data was last written, and its last write that may have left the data alone.
async fn times(
    cluster: &Cluster,
    namespace: &str,
    kind: ConfigKind,
    name: &str,
) -> Result<((Time, Time), Option<Time>), ConfigState> {
    let request = collection(namespace, kind).get_metadata(name, &GetParams::default()).or(Err(ConfigState::Unread))?;
    let client = cluster.client().await.or(Err(ConfigState::Unread))?;
    let writes: ManagedFields = client.request(request).await.map_err(|error| match error {
        kube::Error::Api(status) if status.code == 404 => ConfigState::Missing,
        kube::Error::Api(status) if matches!(status.code, 401 | 403) => ConfigState::Refused,
        _ => ConfigState::Unread,
    })?;
    let changed = writes.last_change(|write| owns_data(write) && !names_release(write));
    Ok(((writes.created(), changed), writes.last_write(|write| owns_data(write) && names_release(write))))
}

pub(super) fn collection(namespace: &str, kind: ConfigKind) -> Request {
    Request::new(format!("/api/v1/namespaces/{namespace}/{}s", kind.to_string().to_lowercase()))
}
