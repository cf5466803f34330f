//! Which volume a path is on.

use podvitals_model::observation::{ContainerSpec, Mount, PodSpec, Volume, VolumeKind};

/// A volume, and where a container has it.
#[derive(Clone, Copy)]
pub(crate) struct Mounted<'a> {
    pub mount: &'a Mount,
    pub volume: &'a Volume,
}

impl<'a> Mounted<'a> {
    /// The innermost mount that holds the path.
    pub(crate) fn at(pod: &'a PodSpec, container: &'a ContainerSpec, path: &str) -> Option<Self> {
        let mounts = container.mounts.iter().filter(|mount| is_under(path, &mount.path));
        let mount = mounts.max_by_key(|mount| resolved(&mount.path).len())?;
        Some(Self { mount, volume: pod.volumes.iter().find(|volume| volume.name == mount.volume)? })
    }

    /// Whether kubelet writes its files from API objects. Such a volume is always read-only.
    pub(crate) fn is_projected(self) -> bool {
        use VolumeKind::{ConfigMap, DownwardApi, Projected, Secret};
        matches!(self.volume.kind, ConfigMap | Secret | Projected | DownwardApi)
    }
}

/// Whether the path is that directory, or lies below it.
pub(crate) fn is_under(path: &str, directory: &str) -> bool {
    let rest = resolved(path).strip_prefix(resolved(directory));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub(crate) fn directory(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// In nearly every image /var/run is a link to /run.
fn resolved(path: &str) -> &str {
    let path = path.trim_end_matches('/');
    path.strip_prefix("/var").filter(|rest| *rest == "/run" || rest.starts_with("/run/")).unwrap_or(path)
}
