//! What a pod that is not ready waits for, in which stage, and for how long.

use podvitals_model::observation::{ContainerSpec, KubeEventKind, NodeChange, Probe, SignalSent, Waiting};
use podvitals_model::timeline::{StageSpan, Wait};
use podvitals_model::{Name, Span, Stage, Time};

use crate::lifecycle::{Pod, Run};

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

/// What a pod waits for. A string is Kubernetes' own message, or empty.
pub(crate) enum Awaited<'a> {
    SchedulingGates,
    Node(&'a str),
    NodeToReport,
    Sandbox(&'a str),
    Image(Option<&'a ContainerSpec>),
    /// The image is there.
    Runtime(&'a ContainerSpec),
    Creation(&'a ContainerSpec, &'a Waiting),
    Init(Option<&'a ContainerSpec>),
    PostStart(&'a ContainerSpec),
    Probe(&'a ContainerSpec, Option<&'a Probe>),
    ReadinessGates(Vec<&'a Name>),
    BackOff(&'a ContainerSpec),
    KubeletToStop(&'a ContainerSpec),
    PreStop(&'a ContainerSpec),
    Exit(&'a ContainerSpec),
    /// It ignored this signal.
    Deadline(&'a ContainerSpec, &'a SignalSent),
    Death(&'a ContainerSpec),
    Finalizers(&'a [Name]),
    CleanUp,
}

pub(super) fn of<'a>(pod: &'a Pod<'a>, stages: &[StageSpan]) -> Option<(Wait, Awaited<'a>)> {
    let open = |stage| stages.iter().find(|span| span.stage == stage && span.end.is_none());
    let wait = |stage, (container, awaited): (Option<&ContainerSpec>, Awaited<'a>), since: Time| {
        let (container, seconds) = (container.map(|spec| spec.name.clone()), (pod.now - since).max(Span::ZERO));
        (Wait { stage, container, on: String::new(), since, seconds }, awaited)
    };
    let span = BLOCKING.into_iter().find_map(open);
    let reporting = pod.facts.node_changes.iter().rfind(|change| *change.fact != NodeChange::Deleting);
    if let Some(lost) = reporting.filter(|change| *change.fact == NodeChange::Lost) {
        let stage = span.map(|span| span.stage).or(open(Stage::Ready).map(|_| Stage::NotReady))?;
        return Some(wait(stage, (None, Awaited::NodeToReport), lost.time));
    }
    let Some(span) = span else {
        let (gates, since) = pod.closed_gates(open(Stage::Ready).and(pod.status())?.fact)?;
        return Some(wait(Stage::NotReady, (None, Awaited::ReadinessGates(gates)), since));
    };
    let is_its = |run: &&Run| (Some(&run.spec.name), Some(run.attempt)) == (span.container.as_ref(), span.attempt);
    let subject = match pod.runs.iter().find(is_its) {
        Some(run) => (Some(run.spec), of_run(pod, run, span.stage)),
        None => of_pod(pod, span.stage),
    };
    Some(wait(span.stage, subject, span.start))
}

fn of_pod<'a>(pod: &'a Pod<'a>, stage: Stage) -> (Option<&'a ContainerSpec>, Awaited<'a>) {
    match stage {
        Stage::Scheduling if !pod.spec.scheduling_gates.is_empty() => (None, Awaited::SchedulingGates),
        Stage::Scheduling => (None, Awaited::Node(pod.condition("PodScheduled").map_or("", |c| &c.message))),
        Stage::Sandbox => {
            let failure = pod.events(KubeEventKind::blocks_sandbox).next_back();
            (None, Awaited::Sandbox(failure.map_or("", |event| &event.fact.message)))
        }
        Stage::ImagePull => {
            let next = pod.spec.containers.iter().find(|container| pod.runs_of(&container.name).next().is_none());
            (
                next,
                next.and_then(|next| creation(pod, next).or_else(|| runtime(pod, next)))
                    .unwrap_or(Awaited::Image(next)),
            )
        }
        Stage::Init => (pod.blocking_init(), Awaited::Init(pod.blocking_init())),
        _ => match (
            pod.runs.iter().find(|run| run.end.is_none()),
            pod.status().filter(|status| status.awaits_finalizers()),
        ) {
            (Some(run), _) => (Some(run.spec), Awaited::KubeletToStop(run.spec)),
            (None, Some(status)) => (None, Awaited::Finalizers(&status.fact.finalizers)),
            (None, None) => (None, Awaited::CleanUp),
        },
    }
}

fn of_run<'a>(pod: &Pod<'a>, run: &Run<'a>, stage: Stage) -> Awaited<'a> {
    match stage {
        Stage::PostStart => Awaited::PostStart(run.spec),
        Stage::PreStop => Awaited::PreStop(run.spec),
        Stage::BackOff => creation(pod, run.spec).unwrap_or(Awaited::BackOff(run.spec)),
        Stage::Stopping => match run.stop.as_ref().map(|stop| (stop.kill, stop.signal)) {
            Some((Some(_), _)) => Awaited::Death(run.spec),
            Some((_, Some(signal))) if signal.was_lost() => Awaited::Deadline(run.spec, signal.fact),
            _ => Awaited::Exit(run.spec),
        },
        _ => Awaited::Probe(run.spec, run.awaited_probe()),
    }
}

/// What keeps kubelet from creating the container, if it has said so.
fn creation<'a>(pod: &Pod<'a>, container: &'a ContainerSpec) -> Option<Awaited<'a>> {
    let obstacle = pod.obstacles(&container.name).next_back().filter(|wait| wait.reason != "CrashLoopBackOff")?;
    Some(Awaited::Creation(container, obstacle.fact))
}

/// The image is there once kubelet says so, or once the runtime has made the container's cgroup.
fn runtime<'a>(pod: &Pod, container: &'a ContainerSpec) -> Option<Awaited<'a>> {
    let mut pulls = pod.events(|kind| matches!(kind, KubeEventKind::Pulled(_)));
    let is_there =
        pulls.any(|event| event.container.as_ref() == Some(&container.name)) || pod.is_creating_a_container();
    is_there.then_some(Awaited::Runtime(container))
}
