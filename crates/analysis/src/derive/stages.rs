//! Cuts a pod's life, and each run, into stages.

use crate::lifecycle::{Pod, Run};
use podvitals_model::observation::{Action, Collector, ContainerKind, ContainerSpec, KubeEventKind};
use podvitals_model::timeline::{StageSpan, Wait};
use podvitals_model::{Span, Stage, Time};

/// Creating any container takes a moment. Only the first one's, and longer ones, are worth a stage.
const NOTABLE_PULL: Span = Span::secs(2);

struct Stages<'p, 'a> {
    pod: &'p Pod<'a>,
    spans: Vec<StageSpan>,
}

pub(super) fn of(pod: &Pod) -> Vec<StageSpan> {
    let mut stages = Stages { pod, spans: Vec::new() };
    if !pod.facts.specs.is_empty() {
        stages.before_containers();
        stages.terminating();
    }
    for run in &pod.runs {
        stages.working(run);
        stages.stopping(run);
        stages.back_off(run);
    }
    // Stable, so that of two with one start the narrower stays last and is the one that an event falls in.
    stages.spans.sort_by_key(|span| span.start);
    stages.spans
}

/// The stage that the pod is in, or that its least ready container is in.
pub(super) fn current(pod: &Pod, stages: &[StageSpan], waiting: Option<&Wait>) -> Option<Stage> {
    let open = || stages.iter().filter(|span| span.end.is_none()).map(|span| span.stage);
    let stage = open()
        .find(|stage| *stage == Stage::Terminating)
        .or(waiting.map(|wait| wait.stage))
        .or_else(|| open().next_back())?;
    // A container that has ended for good has no stage left, and keeps the pod unready.
    let has_ended = |run: &Run| run.is_latest && run.end.is_some() && run.spec.kind == ContainerKind::App;
    Some(if stage == Stage::Ready && pod.runs.iter().any(has_ended) { Stage::NotReady } else { stage })
}

impl Stages<'_, '_> {
    fn push(&mut self, stage: Stage, run: Option<&Run>, start: Time, end: Option<Time>) {
        let end = end.map(|end| end.max(start));
        self.spans.push(StageSpan {
            stage,
            container: run.map(|run| run.spec.name.clone()),
            attempt: run.map(|run| run.attempt),
            start,
            end,
            seconds: (end.unwrap_or(self.pod.now) - start).max(Span::ZERO),
        });
    }

    /// A stage of the pod that ends at `end`, or when the pod gives up.
    fn push_wait(&mut self, stage: Stage, start: Time, end: Option<Time>) {
        self.push(stage, None, start, end.or(self.pod.gave_up()));
    }

    fn before_containers(&mut self) {
        let pod = self.pod;
        // A static pod runs before its mirror exists.
        let first_start = pod.runs.first().map_or(Time::MAX, Run::created);
        let scheduled = pod.scheduled().map(|scheduled| scheduled.min(first_start));
        self.push_wait(Stage::Scheduling, pod.created().min(scheduled.unwrap_or(Time::MAX)), scheduled);
        let Some(scheduled) = scheduled else { return };

        let sandbox_ready = sandbox_ready(pod).map(|ready| ready.max(scheduled));
        self.push_wait(Stage::Sandbox, scheduled, sandbox_ready);
        let Some(sandbox_ready) = sandbox_ready else { return };
        self.image_pulls(sandbox_ready);

        let is_early =
            |container: &&ContainerSpec| matches!(container.kind, ContainerKind::Init | ContainerKind::Sidecar);
        let mut early = pod.spec.containers.iter().filter(is_early);
        if let Some(first) = early.clone().next().and_then(|container| pod.runs_of(&container.name).next()) {
            self.push_wait(Stage::Init, first.start, early.next_back().and_then(|last| pod.made_way(last)));
        }
    }

    /// Kubelet takes the containers in turn. Each waits for its image from its turn until it is created.
    fn image_pulls(&mut self, sandbox_ready: Time) {
        let pod = self.pod;
        let mut turn = sandbox_ready;
        let mut open_since = None;
        for container in pod.spec.containers.iter().filter(|container| container.kind != ContainerKind::Ephemeral) {
            let Some(run) = pod.runs_of(&container.name).next() else {
                open_since.get_or_insert(turn);
                // An image that cannot be pulled holds up no other main container.
                if container.kind == ContainerKind::App && pod.obstacles(&container.name).next().is_some() {
                    continue;
                }
                break;
            };
            if run.attempt == 0 && (turn == sandbox_ready || run.created() - turn >= NOTABLE_PULL) {
                self.push(Stage::ImagePull, None, turn, Some(run.created()));
            }
            let is_app = container.kind == ContainerKind::App;
            let Some(next) = (if is_app { pod.post_start_end(run) } else { pod.made_way(container) }) else { break };
            turn = next;
        }
        if let Some(since) = open_since.filter(|since| pod.gave_up().is_none_or(|gave_up| gave_up > *since)) {
            self.push_wait(Stage::ImagePull, since, None);
        }
    }

    fn terminating(&mut self) {
        let pod = self.pod;
        let Some(halt) = pod.halt else { return };
        let over = if halt.by_kubelet { pod.finished().or(pod.gone()) } else { pod.gone() };
        // After a forced delete the processes go on.
        let end = pod.runs.iter().fold(over, |over, run| over.zip(run.end).map(|(over, end)| over.max(end)));
        self.push(Stage::Terminating, None, halt.time, end);
    }

    fn working(&mut self, run: &Run) {
        // An init container's time is the pod's `init`, and a debugging session has no stages.
        if matches!(run.spec.kind, ContainerKind::Init | ContainerKind::Ephemeral) {
            return;
        }
        let end = pre_stop(run).map(|(start, _)| start).or(stopping_since(self.pod, run)).or(run.end);
        let changes = run.readiness(self.pod).iter().copied().filter(|(time, _)| end.is_none_or(|end| *time < end));
        let mut current = (run.start, Stage::Starting);
        for (time, is_ready) in changes {
            self.push(current.1, Some(run), current.0, Some(time));
            current = (time, if is_ready { Stage::Ready } else { Stage::NotReady });
        }
        self.push(current.1, Some(run), current.0, end);
        if run.spec.post_start.is_some() {
            self.push(Stage::PostStart, Some(run), run.start, self.pod.post_start_end(run));
        }
    }

    fn stopping(&mut self, run: &Run) {
        let since = stopping_since(self.pod, run);
        if let Some((start, end)) = pre_stop(run) {
            self.push(Stage::PreStop, Some(run), start, [end, since, run.end].into_iter().flatten().min());
        }
        if let Some(since) = since {
            self.push(Stage::Stopping, Some(run), since, run.end);
        }
    }

    fn back_off(&mut self, run: &Run) {
        let pod = self.pod;
        let Some(end) = run.end.filter(|_| pod.restarts_after(run)) else { return };
        let elided =
            pod.facts.elided.iter().find(|elided| elided.container == run.spec.name && elided.start > run.start);
        let next = pod.runs_of(&run.spec.name).find(|next| next.attempt > run.attempt).map(|next| next.start);
        let next = next.into_iter().chain(elided.map(|elided| elided.start)).min();
        let was_last = pod.finished().is_some() && pod.halt.is_none();
        if next.is_some() || (!was_last && pod.gave_up().is_none_or(|gave_up| gave_up > end)) {
            self.push(Stage::BackOff, Some(run), end, next.or(pod.gave_up()));
        }
    }
}

/// The first sign that volumes and network were in place. The condition that says so can be minutes late.
fn sandbox_ready(pod: &Pod) -> Option<Time> {
    let pulling = pod.events(|kind| kind == KubeEventKind::Pulling).next().map(|event| event.time);
    let obstacles = pod.spec.containers.iter().filter_map(|container| pod.obstacles(&container.name).next());
    let reported = [pod.first_held("PodReadyToStartContainers"), pulling, obstacles.map(|wait| wait.time).min()];
    let first_run = pod.runs.first().map(Run::created);
    pod.sandbox_started().or(reported.into_iter().flatten().min()).into_iter().chain(first_run).min()
}

/// When the preStop hook began, and when it ended if that is not simply the stop signal's time.
fn pre_stop(run: &Run) -> Option<(Time, Option<Time>)> {
    let (stop, hook) = (run.stop.as_ref()?, run.spec.pre_stop.as_ref()?);
    // A sidecar's signal waits for the other containers, long after its hook.
    let end = match hook {
        _ if run.spec.kind != ContainerKind::Sidecar => None,
        Action::Sleep(sleep) => stop.signal.map(|_| stop.requested + *sleep),
        _ => run.hook_exit(hook).map(|exit| exit.time).filter(|_| stop.signal.is_some()),
    };
    Some((stop.requested, end))
}

/// The time of the stop signal, or where the kernel could not see it, when kubelet will have sent it.
fn stopping_since(pod: &Pod, run: &Run) -> Option<Time> {
    let stop = run.stop.as_ref()?;
    let until = run.end.unwrap_or(pod.now);
    let unseen = match run.spec.pre_stop {
        _ if run.is_traced() && !pod.was_blind(Collector::Signal, stop.requested, until) => None,
        None => Some(stop.requested),
        Some(Action::Sleep(sleep)) => Some(stop.requested + sleep).filter(|signal| *signal <= until),
        Some(_) => None,
    };
    stop.signal.or(stop.kill).map(|signal| signal.time).or(unseen)
}
