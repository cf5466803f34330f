//! A pod's volumes, and where its containers have them.

use k8s_openapi::api::core::v1 as api;
use podvitals_model::observation::{MemoryVolume, Mount, Volume, VolumeKind};
use podvitals_model::parse_quantity;

use super::fields::{MAX_ITEMS, bounded};
use crate::scrub;

/// What the API server calls the volume that it adds to nearly every pod, before a random suffix.
const TOKEN_VOLUME: &str = "kube-api-access-";
const TOKEN_PATH: &str = "/run/secrets/kubernetes.io/serviceaccount";

pub(super) fn volumes(spec: &api::PodSpec) -> Vec<Volume> {
    bounded(&spec.volumes).filter(|volume| !volume.name.starts_with(TOKEN_VOLUME)).map(volume).collect()
}

fn volume(volume: &api::Volume) -> Volume {
    let (kind, source) = match volume {
        api::Volume { empty_dir: Some(_), .. } => (VolumeKind::EmptyDir, None),
        api::Volume { persistent_volume_claim: Some(claim), .. } => {
            (VolumeKind::PersistentVolumeClaim, Some(&claim.claim_name))
        }
        api::Volume { ephemeral: Some(_), .. } => (VolumeKind::PersistentVolumeClaim, None),
        api::Volume { config_map: Some(map), .. } => (VolumeKind::ConfigMap, Some(&map.name)),
        api::Volume { secret: Some(secret), .. } => (VolumeKind::Secret, secret.secret_name.as_ref()),
        api::Volume { projected: Some(_), .. } => (VolumeKind::Projected, None),
        api::Volume { downward_api: Some(_), .. } => (VolumeKind::DownwardApi, None),
        api::Volume { host_path: Some(_), .. } => (VolumeKind::HostPath, None),
        _ => (VolumeKind::Other, None),
    };
    let source = source.map(|source| scrub::name(source));
    Volume { name: scrub::name(&volume.name), kind, source, is_injected: false }
}

pub(super) fn mounts(container: &api::Container) -> Vec<Mount> {
    let own = bounded(&container.volume_mounts).filter(|mount| !mount.name.starts_with(TOKEN_VOLUME));
    own.map(|mount| Mount {
        volume: scrub::name(&mount.name),
        path: scrub::name(&mount.mount_path),
        read_only: mount.read_only == Some(true),
        is_sub_path: mount.sub_path.iter().chain(&mount.sub_path_expr).any(|path| !path.is_empty()),
        is_injected: false,
    })
    .collect()
}

pub(super) fn has_token(container: &api::Container) -> bool {
    container.volume_mounts.iter().flatten().any(|mount| mount.mount_path.trim_end_matches('/').ends_with(TOKEN_PATH))
}

pub(super) fn memory_volume(volume: &api::Volume, spec: &api::PodSpec) -> Option<MemoryVolume> {
    let directory = volume.empty_dir.as_ref().filter(|directory| directory.medium.as_deref() == Some("Memory"))?;
    let mounts = |c: &&api::Container| c.volume_mounts.iter().flatten().any(|mount| mount.name == volume.name);
    let containers = bounded(&spec.init_containers).chain(spec.containers.iter().take(MAX_ITEMS));
    Some(MemoryVolume {
        name: scrub::name(&volume.name),
        size_limit: directory.size_limit.as_ref().and_then(|limit| parse_quantity(&limit.0)).map(|bytes| bytes as u64),
        mounted_by: containers.filter(mounts).map(|container| scrub::name(&container.name)).collect(),
    })
}
