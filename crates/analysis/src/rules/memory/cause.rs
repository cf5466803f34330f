//! What took the memory behind an OOM kill.

use podvitals_model::observation::{MemoryVolume, OomScope};

use crate::causes::{self, memory};
use crate::lifecycle::{OomIncident, Pod, Run};

pub(crate) enum Cause<'a> {
    /// The processes themselves reached the container's or the pod's limit.
    Limit,
    /// Files in a memory volume did. They are `measured`, or else all that is left to blame.
    Tmpfs { volume: &'a MemoryVolume, measured: bool },
    /// No limit of the pod's was reached.
    Node,
}

impl<'a> Cause<'a> {
    pub(super) fn of(pod: &Pod<'a>, run: &Run, incident: &OomIncident) -> Self {
        let own_limit = run.spec.resources.memory_limit.or(pod.spec.resources.memory_limit);
        match incident.scope {
            OomScope::Node | OomScope::Parent => Self::Node,
            OomScope::Unknown if own_limit.is_none() => Self::Node,
            _ => incident
                .kill
                .limit
                .or(own_limit)
                .and_then(|limit| tmpfs(pod, run, incident, limit))
                .unwrap_or(Self::Limit),
        }
    }

    /// How the processes' memory grew, unless it was files that took it.
    pub(super) fn growth(&self, run: &'a Run<'a>, incident: &OomIncident) -> Option<causes::Cause<'a>> {
        if matches!(self, Self::Tmpfs { .. }) { None } else { memory::of_kill(run, incident) }
    }
}

fn tmpfs<'a>(pod: &Pod<'a>, run: &Run, incident: &OomIncident, limit: u64) -> Option<Cause<'a>> {
    let volumes = &pod.spec.memory_volumes;
    let mounted = volumes.iter().filter(|volume| volume.mounted_by.contains(&run.spec.name));
    let of_pod = volumes.iter().filter(|_| incident.scope == OomScope::Pod);
    let volume = mounted.max_by_key(|volume| volume.size_limit.unwrap_or(u64::MAX)).or(of_pod.into_iter().next())?;
    let charged = incident.kill.charged;
    let sampled = run.facts.totals.last().map(|totals| totals.shmem_peak);
    if charged.map(|charged| charged.shmem).or(sampled).is_some_and(|shmem| shmem >= limit / 2) {
        return Some(Cause::Tmpfs { volume, measured: true });
    }
    // The files outlive the run that wrote them, and then count against the pod but not against the next run.
    if charged.is_some() && incident.kill.scope == OomScope::Container {
        return None;
    }
    let anon = incident.anon.max(charged.map(|charged| charged.anon));
    let is_tiny = incident.scope == OomScope::Container && anon.is_some_and(|anon| anon < limit / 4);
    is_tiny.then_some(Cause::Tmpfs { volume, measured: false })
}
