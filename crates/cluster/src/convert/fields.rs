//! Single fields, bounded.

use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1 as meta;
use podvitals_model::{Name, PodUid, Time};

use crate::scrub;

/// The most entries kept of any list or map of a pod.
pub(super) const MAX_ITEMS: usize = 64;

/// The UID that the pod's cgroup carries: for a static pod, kubelet's hash.
pub fn pod_uid(pod: &Pod) -> PodUid {
    PodUid::new(&scrub::name(static_hash(pod).or(pod.metadata.uid.as_deref()).unwrap_or_default()))
}

/// Anyone can write the annotation, so it must not be able to spell the UID of an ordinary pod.
pub(super) fn static_hash(pod: &Pod) -> Option<&str> {
    let hash = pod.metadata.annotations.as_ref()?.get("kubernetes.io/config.mirror")?;
    (hash.len() == 32 && hash.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(hash)
}

pub(super) fn bounded<T>(list: &Option<Vec<T>>) -> impl Iterator<Item = &T> {
    list.iter().flatten().take(MAX_ITEMS)
}

pub(super) fn name(text: &Option<String>) -> Name {
    text.as_deref().map(scrub::name).unwrap_or_default()
}

/// A time, unless it is unset or 1970, which is how runtimes say "never".
pub(super) fn time(time: &Option<meta::Time>) -> Option<Time> {
    time.as_ref().filter(|time| time.0.as_second() > 0).map(|time| time.0.into())
}
