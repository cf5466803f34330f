use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::Code;
use podvitals_model::observation::KubeEventKind::{MountFailed, Pulling, SandboxFailed};

/// A volume, or else the runtime or the network plugin, keeps the pod from getting its sandbox.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let has_got_further = |time| {
        let mut obstacles = pod.spec.containers.iter().flat_map(|container| pod.obstacles(&container.name));
        pod.runs.iter().any(|run| run.start > time || run.end.is_none())
            || obstacles.any(|obstacle| obstacle.time > time)
            || pod.condition("PodReadyToStartContainers").is_some_and(|condition| condition.holds)
            || pod.events(|kind| kind == Pulling).any(|event| event.time > time)
    };
    let last = pod.events(|kind| matches!(kind, MountFailed | SandboxFailed)).next_back()?;
    if has_got_further(last.time) || pod.gave_up().is_some_and(|gave_up| gave_up < last.first) {
        return None;
    }
    // After two minutes kubelet adds a message of its own, which names the volume but not the cause.
    let of_kind = || pod.events(|kind| kind == last.kind);
    let telling = of_kind().rfind(|event| !event.message.starts_with("Unable to attach or mount")).unwrap_or(last);
    let since = of_kind().map(|event| event.first).min()?;
    let (code, what, fix) = if last.kind == MountFailed {
        (
            Code::VolumeBlocked,
            "A volume cannot be mounted",
            "Create what the entry in `volumes` names, or mark it `optional`. For a claim, check its driver and \
             whether another node holds the disk.",
        )
    } else {
        (
            Code::SandboxFailed,
            "The pod's sandbox cannot be set up",
            "Check the node's network plugin and its free addresses, then the pod's runtimeClassName and \
             securityContext.sysctls.",
        )
    };
    let draft = Draft::of_obstacle(code, pod, since)
        .needs_hub(true)
        .summary(format!("{what}: {}", telling.message))
        .moments(pod.scheduled().map(|time| (time, format!("scheduled to {}", pod.node_name()))))
        .events([telling])
        .fix(fix);
    Some(draft)
}
