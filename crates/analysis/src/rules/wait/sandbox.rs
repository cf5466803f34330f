use podvitals_model::observation::{KubeEvent, KubeEventKind, PodStatus};
use podvitals_model::{Code, Time};

use crate::causes::{claim, config, memory};
use crate::draft::Draft;
use crate::lifecycle::{At, Pod};

/// The runtime's own start-up needs more memory than this.
const LEAST_MEMORY: u64 = 4 << 20;

pub(crate) struct SandboxBlocked<'a> {
    pub event: At<'a, KubeEvent>,
    /// A limit that nothing can start under, as when `128m` is written for `128Mi`.
    pub tiny_limit: Option<u64>,
}

/// A volume, a device, the runtime or the network plugin kept the pod from getting its sandbox.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    // A running pod's volumes are refreshed, and that can fail too.
    let is_holding = |event: &At<KubeEvent>| {
        !pod.runs.iter().any(|run| run.start <= event.time && run.end.is_none_or(|end| end > event.time))
            && pod.gave_up().is_none_or(|gave_up| gave_up >= event.first)
    };
    let events: Vec<_> = pod
        .events(KubeEventKind::blocks_sandbox)
        .filter(is_holding)
        .map(|event| (event, got_further(pod, event)))
        .collect();
    let is_volume = |event: &At<KubeEvent>| event.kind == KubeEventKind::MountFailed;
    let draft = |events: &[(At<'a, KubeEvent>, Option<Time>)]| {
        let &(last, cleared) = events.last()?;
        // After two minutes kubelet adds a message of its own, which names the volume but not the cause.
        let event = events
            .iter()
            .map(|(event, _)| *event)
            .rfind(|event| !event.message.starts_with("Unable to attach or mount"))
            .unwrap_or(last);
        let before = pod.runs.iter().filter_map(|run| run.end).filter(|end| *end <= events[0].0.time).max();
        let since = events.iter().map(|(event, _)| event.first).min()?.max(before.unwrap_or_default());
        let code = if is_volume(&last) { Code::VolumeBlocked } else { Code::SandboxFailed };
        let evidence = SandboxBlocked {
            event,
            tiny_limit: pod_memory_limit(pod).filter(|limit| *limit < LEAST_MEMORY && !is_volume(&last)),
        };
        let cause = evidence.tiny_limit.and_then(|_| memory::wrong_unit(&pod.spec.containers));
        let draft = Draft::of_obstacle(code, pod, (since, cleared), evidence)?.needs_hub(true);
        Some(match cause.or_else(|| config::cause(pod, &event.fact.message).filter(|_| is_volume(&last))) {
            None if is_volume(&last) => claim::explain_mount(pod, draft, &event.message),
            cause => draft.because(cause),
        })
    };
    events
        .chunk_by(|(a, cleared), (b, _)| is_volume(a) == is_volume(b) && cleared.is_none_or(|cleared| cleared > b.time))
        .filter_map(draft)
        .collect()
}

/// The first sign after an Event that the pod got past what it reports.
fn got_further(pod: &Pod, event: At<KubeEvent>) -> Option<Time> {
    let has_sandbox =
        |status: &PodStatus| status.condition("PodReadyToStartContainers").is_some_and(|condition| condition.holds);
    let obstacles =
        pod.spec.containers.iter().flat_map(|container| pod.obstacles(&container.name)).map(|obstacle| obstacle.time);
    let next_step = |kind| {
        kind == KubeEventKind::Pulling
            || (event.kind == KubeEventKind::MountFailed && kind == KubeEventKind::SandboxFailed)
    };
    let signs =
        pod.runs.iter().map(|run| run.start).chain(obstacles).chain(pod.events(next_step).map(|next| next.time));
    let signs = signs.chain(pod.facts.statuses.iter().filter(|status| has_sandbox(status)).map(|status| status.time));
    signs
        .filter(|time| *time > event.time)
        .min()
        .or(pod.status().filter(|status| has_sandbox(status)).map(|_| event.time))
}

/// The limit of the pod's cgroup, which the sandbox runs in. It has one only if every container has.
fn pod_memory_limit(pod: &Pod) -> Option<u64> {
    let mut limits = pod.spec.containers.iter().map(|container| container.resources.memory_limit);
    pod.spec.resources.memory_limit.or_else(|| {
        limits
            .try_fold(0, |sum: u64, limit| Some(sum.saturating_add(limit?)))
            .filter(|_| !pod.spec.containers.is_empty())
    })
}
