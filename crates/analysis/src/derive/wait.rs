//! The one line of a pod that is not ready: its stage, what it waits for, and for how long.

use crate::lifecycle::{Pod, Run};
use podvitals_model::observation::{ContainerKind, KubeEventKind, NodeChange};
use podvitals_model::timeline::{StageSpan, Wait};
use podvitals_model::{Name, Span, Stage, Time};

/// Of several open stages, the first of these is what holds the pod up.
const BLOCKING: [Stage; 11] = [
    Stage::PreStop,
    Stage::Stopping,
    Stage::Terminating,
    Stage::Scheduling,
    Stage::Sandbox,
    Stage::PostStart,
    Stage::ImagePull,
    Stage::BackOff,
    Stage::Init,
    Stage::NotReady,
    Stage::Starting,
];

pub(super) fn of(pod: &Pod, stages: &[StageSpan]) -> Option<Wait> {
    let open = |stage| stages.iter().find(|span| span.stage == stage && span.end.is_none());
    let wait = |stage, (container, on): (Option<&Name>, String), since: Time| Wait {
        stage,
        container: container.cloned(),
        on,
        since,
        seconds: (pod.now - since).max(Span::ZERO),
    };
    let span = BLOCKING.into_iter().find_map(open);
    if let Some(lost) = pod.facts.node_changes.last().filter(|change| *change.fact == NodeChange::Lost) {
        let stage = span.map(|span| span.stage).or(open(Stage::Ready).map(|_| Stage::NotReady))?;
        return Some(wait(stage, (None, "its node to report again".into()), lost.time));
    }
    let Some(span) = span else {
        let (gates, since) = open(Stage::Ready).and(pod.closed_gates())?;
        return Some(wait(Stage::NotReady, (None, format!("the readiness gate {gates}")), since));
    };
    let run = pod
        .runs
        .iter()
        .find(|run| (Some(&run.spec.name), Some(run.attempt)) == (span.container.as_ref(), span.attempt));
    let subject = match run {
        Some(run) => (Some(&run.spec.name), of_run(pod, run, span.stage)),
        None => of_pod(pod, span.stage),
    };
    Some(wait(span.stage, subject, span.start))
}

fn of_pod<'a>(pod: &Pod<'a>, stage: Stage) -> (Option<&'a Name>, String) {
    match stage {
        Stage::Scheduling if !pod.spec.scheduling_gates.is_empty() => {
            (None, format!("the scheduling gate {}", pod.spec.scheduling_gates.join(", ")))
        }
        Stage::Scheduling => (None, with_cause("a node", pod.condition("PodScheduled").map(|c| c.message.as_str()))),
        Stage::Sandbox => {
            let failure = pod.events(|kind| matches!(kind, KubeEventKind::MountFailed | KubeEventKind::SandboxFailed));
            (None, with_cause("its volumes and network", failure.last().map(|event| event.fact.message.as_str())))
        }
        Stage::ImagePull => match pod.spec.containers.iter().find(|c| pod.runs_of(&c.name).next().is_none()) {
            Some(next) => (Some(&next.name), creation(pod, &next.name).unwrap_or(format!("the image {}", next.image))),
            None => (None, "an image".into()),
        },
        Stage::Init => match pod.blocking_init() {
            Some(init) if init.kind == ContainerKind::Sidecar => {
                (Some(&init.name), format!("the sidecar {} to start", init.name))
            }
            Some(init) => (Some(&init.name), format!("the init container {} to finish", init.name)),
            None => (None, "its init containers".into()),
        },
        _ => {
            let finalizing = pod.status().filter(|status| status.awaits_finalizers());
            match (pod.runs.iter().find(|run| run.end.is_none()), finalizing) {
                (Some(run), _) => (Some(&run.spec.name), format!("kubelet to stop {}", run.spec.name)),
                (None, Some(status)) => (None, format!("the finalizer {}", status.finalizers.join(", "))),
                (None, None) => (None, "kubelet to clean up".into()),
            }
        }
    }
}

fn of_run(pod: &Pod, run: &Run, stage: Stage) -> String {
    let name = &run.spec.name;
    let hook = |kind, action: &Option<_>| match action {
        Some(action) => format!("the {kind} hook of {name} ({action})"),
        None => format!("the {kind} hook of {name}"),
    };
    match stage {
        Stage::PostStart => hook("postStart", &run.spec.post_start),
        Stage::PreStop => hook("preStop", &run.spec.pre_stop),
        Stage::BackOff => creation(pod, name).unwrap_or(format!("the back-off before {name} is restarted")),
        Stage::Stopping => match run.stop.as_ref().map(|stop| (stop.kill, stop.signal)) {
            Some((Some(_), _)) => format!("{name} to die of SIGKILL"),
            Some((_, Some(signal))) if signal.was_lost() => {
                format!("the grace period to run out, since {name} ignored {}", signal.signal)
            }
            _ => format!("{name} to exit"),
        },
        _ => match run.awaited_probe() {
            Some(probe) => format!("the {} probe of {name} ({})", probe.kind, probe.action),
            None => format!("kubelet to report {name} ready"),
        },
    }
}

/// What keeps kubelet from creating the container, if it has said so.
fn creation(pod: &Pod, container: &str) -> Option<String> {
    let obstacle = pod.obstacles(container).next_back().filter(|wait| wait.reason != "CrashLoopBackOff")?;
    Some(with_cause(&format!("{container} to be created ({})", obstacle.reason), Some(&obstacle.message)))
}

fn with_cause(what: &str, cause: Option<&str>) -> String {
    cause.filter(|cause| !cause.is_empty()).map_or(what.into(), |cause| format!("{what}: {cause}"))
}
