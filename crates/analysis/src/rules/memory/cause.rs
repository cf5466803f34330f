//! What took the memory behind an OOM kill, and so what would help.

use crate::lifecycle::{OomIncident, Pod, Run};
use crate::rules::Draft;
use crate::say::{self, Bytes};
use podvitals_model::observation::{MemoryVolume, OomScope};

pub(super) enum Cause<'a> {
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

    /// Adds the kill, the measurements and the fix.
    pub(super) fn explain(&self, draft: Draft, pod: &Pod, run: &Run, incident: &OomIncident) -> Draft {
        let charged = incident.kill.charged.map(|charged| {
            let (anon, shmem, file) = (Bytes(charged.anon), Bytes(charged.shmem), Bytes(charged.file));
            format!("charged at the kill: {anon} anon, {shmem} tmpfs and shared memory, {file} file cache")
        });
        let standing = matches!(self, Self::Node).then(|| {
            let request = run.spec.resources.memory_request.map_or("none".into(), |bytes| Bytes(bytes).to_string());
            let qos = pod.spec.qos.as_deref().unwrap_or("unknown");
            format!("QoS class {qos}, oom_score_adj {}, memory request {request}", incident.kill.score_adjust)
        });
        draft
            .at(incident.time, say::oom(run, incident))
            .notes(charged)
            .notes(standing)
            .fix(self.fix(pod, run, incident))
    }

    fn fix(&self, pod: &Pod, run: &Run, incident: &OomIncident) -> String {
        let (name, victim) = (&run.spec.name, &incident.kill.victim.name);
        let limit = match incident.scope {
            OomScope::Pod if pod.spec.resources.memory_limit.is_some() => {
                "the pod's spec.resources.limits.memory".into()
            }
            _ => format!("resources.limits.memory of {name}"),
        };
        match self {
            Self::Node => format!(
                "Set resources.requests.memory of {name} to what it really uses, so that the node is not overfilled, \
                 and give its neighbours limits."
            ),
            Self::Tmpfs { volume, .. } => format!(
                "Files in the volume {} count as memory. Drop its `medium: Memory`, or set its sizeLimit and raise \
                 {limit} by as much.",
                volume.name
            ),
            Self::Limit if victim == "java" => {
                format!(
                    "Raise {limit}, or lower -Xmx or -XX:MaxRAMPercentage: a JVM needs about a third on top of its \
                     heap."
                )
            }
            Self::Limit => format!("Raise {limit}, or find out why the program grows."),
        }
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
