//! A pod's status and its containers'.

use k8s_openapi::api::core::v1 as api;
use podvitals_model::observation::{
    Condition, ContainerState, ContainerStatus, Deletion, Delivery, LastWords, PodStatus, Terminated, Waiting,
    WordsSource,
};
use podvitals_model::{ContainerId, Span};

use super::fields::{bounded, name, time};
use crate::scrub;

/// The pod's own status.
pub fn pod_status(pod: &api::Pod, delivery: Delivery) -> PodStatus {
    let (metadata, empty) = (&pod.metadata, api::PodStatus::default());
    let status = pod.status.as_ref().unwrap_or(&empty);
    let grace = Span::secs(metadata.deletion_grace_period_seconds.unwrap_or(0));
    PodStatus {
        delivery,
        phase: status.phase.as_deref().and_then(|phase| phase.parse().ok()).unwrap_or_default(),
        reason: name(&status.reason),
        message: scrub::message(status.message.as_deref().unwrap_or_default()),
        conditions: bounded(&status.conditions).map(condition).collect(),
        deletion: time(&metadata.deletion_timestamp).map(|due| Deletion { requested: due - grace, grace }),
        finalizers: bounded(&metadata.finalizers).map(|finalizer| scrub::name(finalizer)).collect(),
    }
}

/// The status of each of the pod's containers, in the spec's order of kinds.
pub fn container_statuses(pod: &api::Pod, delivery: Delivery) -> Vec<ContainerStatus> {
    statuses(pod).map(|status| container(status, delivery)).collect()
}

/// The termination message of each run that the pod's status tells of.
pub(crate) fn termination_messages(pod: &api::Pod) -> impl Iterator<Item = (ContainerId, LastWords)> {
    let states = statuses(pod).flat_map(|status| [&status.last_state, &status.state]);
    states.filter_map(|state| {
        let ended = state.as_ref()?.terminated.as_ref()?;
        let is_its_own = !never_ran(ended) && ended.reason.as_deref() != Some("ContainerStatusUnknown");
        let words =
            LastWords::new(WordsSource::TerminationMessage, ended.message.as_ref().filter(|_| is_its_own)?, None);
        let id = ContainerId::parse(ended.container_id.as_ref()?)?;
        (!words.lines.is_empty()).then_some((id, words))
    })
}

fn statuses(pod: &api::Pod) -> impl Iterator<Item = &api::ContainerStatus> {
    let lists = pod.status.iter().flat_map(|status| {
        [&status.init_container_statuses, &status.container_statuses, &status.ephemeral_container_statuses]
    });
    lists.flat_map(bounded)
}

/// The message is then the runtime's, and not the termination log that the container wrote.
fn never_ran(ended: &api::ContainerStateTerminated) -> bool {
    matches!(ended.reason.as_deref(), Some("StartError" | "ContainerCannotRun"))
}

fn condition(condition: &api::PodCondition) -> Condition {
    Condition {
        kind: scrub::name(&condition.type_),
        holds: condition.status == "True",
        since: time(&condition.last_transition_time),
        reason: name(&condition.reason),
        message: scrub::message(condition.message.as_deref().unwrap_or_default()),
    }
}

fn container(status: &api::ContainerStatus, delivery: Delivery) -> ContainerStatus {
    ContainerStatus {
        delivery,
        name: scrub::name(&status.name),
        id: status.container_id.as_deref().and_then(ContainerId::parse),
        restarts: status.restart_count.try_into().unwrap_or(0),
        ready: status.ready,
        started: status.started.unwrap_or(false),
        state: match &status.state {
            Some(api::ContainerState { terminated: Some(ended), .. }) => ContainerState::Terminated(terminated(ended)),
            Some(api::ContainerState { running: Some(running), .. }) => {
                ContainerState::Running(time(&running.started_at).unwrap_or_default())
            }
            Some(api::ContainerState { waiting: Some(wait), .. }) => ContainerState::Waiting(waiting(wait)),
            _ => ContainerState::Waiting(waiting(&api::ContainerStateWaiting::default())),
        },
        last: status.last_state.as_ref().and_then(|last| last.terminated.as_ref()).map(terminated),
        image_digest: status
            .image_id
            .rfind('@')
            .or(status.image_id.find("sha256:"))
            .map(|start| scrub::name(&status.image_id[start..])),
    }
}

fn waiting(wait: &api::ContainerStateWaiting) -> Waiting {
    let (reason, said) = (name(&wait.reason), wait.message.as_deref().unwrap_or_default());
    let message = match reason.as_str() {
        hook if hook.contains("Hook") => scrub::hook_error(said),
        // These are kubelet's own words. Any other reason passes on what the runtime said.
        "CrashLoopBackOff" | "CreateContainerConfigError" | "ContainerCreating" => scrub::message(said),
        image if image.contains("Image") || image.contains("Registry") => scrub::message(said),
        _ => scrub::runtime_error(said),
    };
    Waiting { reason, message }
}

fn terminated(ended: &api::ContainerStateTerminated) -> Terminated {
    Terminated {
        id: ended.container_id.as_deref().and_then(ContainerId::parse),
        exit_code: ended.exit_code,
        reason: name(&ended.reason),
        message: ended.message.as_deref().filter(|_| never_ran(ended)).map(scrub::runtime_error).unwrap_or_default(),
        started: time(&ended.started_at),
        finished: time(&ended.finished_at),
    }
}
