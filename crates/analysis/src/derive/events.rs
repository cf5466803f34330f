//! The list of what happened, each in its stage.

use smol_str::ToSmolStr;

use crate::lifecycle::{Pod, Run};
use crate::say;
use podvitals_model::observation::{ContainerKind, KubeEventKind, Role, WaitStatus};
use podvitals_model::timeline::{Event, EventKind, Source};
use podvitals_model::{Digest, ExecKind, Stage, Time, Timeline};

pub(super) fn of(pod: &Pod, timeline: &Timeline) -> Vec<Event> {
    let mut events = Vec::new();
    of_pod(pod, &mut events);
    for run in &pod.runs {
        let first = events.len();
        of_run(run, &mut events);
        for event in &mut events[first..] {
            (event.container, event.attempt) = (Some(run.spec.name.clone()), Some(run.attempt));
            event.stage = Some(stage_of(run, event.time, timeline));
        }
    }
    for event in events.iter_mut().filter(|event| event.stage.is_none()) {
        event.stage = timeline.stage_at(event.container.as_deref().unwrap_or_default(), event.time);
    }
    events.sort_by_key(|event| event.time);
    events
}

/// What comes with a run's end, such as the teardown of its other processes, belongs to its last stage.
fn stage_of(run: &Run, time: Time, timeline: &Timeline) -> Stage {
    let time = time.clamp(run.start, run.end.unwrap_or(Time::MAX));
    let own =
        timeline.stages.iter().rev().filter(|span| span.attempt == Some(run.attempt) && span.stage != Stage::BackOff);
    let mut own = own.filter(|span| span.container.as_ref() == Some(&run.spec.name));
    let covering = own.find(|span| span.start <= time && span.end.is_none_or(|end| time <= end));
    let otherwise = if run.spec.kind == ContainerKind::Init { Stage::Init } else { Stage::Ready };
    covering.map_or(otherwise, |span| span.stage)
}

fn event(time: Time, source: Source, kind: EventKind, message: String) -> Event {
    let (container, attempt, stage) = (None, None, None);
    Event {
        time,
        source,
        kind,
        container,
        attempt,
        stage,
        message,
        end: None,
        signal: None,
        result: None,
        scope: None,
        exec: None,
    }
}

fn of_pod(pod: &Pod, events: &mut Vec<Event>) {
    let mut status = |time, kind, message: String| events.push(event(time, Source::Api, kind, message));
    if let Some((time, node)) = pod.scheduled().zip(pod.spec.node.as_ref()) {
        status(time, EventKind::Status, format!("scheduled to {node}"));
    }
    if let Some(halt) = &pod.halt {
        status(halt.time, EventKind::Deletion, say::halt(halt));
    }
    if let Some(removed) = pod.facts.removed {
        status(removed.time, EventKind::Deletion, "the pod's API object is gone".into());
    }
    for change in &pod.facts.node_changes {
        status(change.time, EventKind::Status, say::node_change(**change).into());
    }
    for refusal in &pod.facts.refusals {
        events.push(event(refusal.time, Source::Event, EventKind::Status, refusal.message.clone()));
    }
    for reported in &pod.facts.events {
        let is_probe = matches!(reported.kind, KubeEventKind::ProbeFailed(_) | KubeEventKind::ProbeTimedOut(_));
        let kind = if is_probe { EventKind::ProbeFailed } else { EventKind::Status };
        let container = reported.container.clone();
        events.push(Event { container, ..event(reported.time, Source::Event, kind, say::event(reported)) });
    }
}

fn of_run(run: &Run, events: &mut Vec<Event>) {
    let kernel = |time, kind, message| event(time, Source::Kernel, kind, message);
    let exec_kind = |role, digest: Option<Digest>| match (role, digest) {
        (Role::Init, _) => ExecKind::Main,
        (Role::ExecSession, Some(digest)) => run.purpose(digest).0,
        (Role::ExecSession | Role::Runtime, _) => ExecKind::Exec,
        (Role::Child | Role::ExecChild, _) => ExecKind::Child,
    };
    for exec in &run.facts.execs {
        let kind = Some(exec_kind(exec.process.role, exec.digest));
        events.push(Event { exec: kind, ..kernel(exec.time, EventKind::Exec, say::exec(run, exec)) });
    }
    for signal in &run.facts.signals {
        let (name, result) = (Some(signal.signal.to_smolstr()), Some(signal.result));
        events.push(Event { signal: name, result, ..kernel(signal.time, EventKind::Signal, say::signal(signal)) });
    }
    for incident in run.oom_incidents() {
        let message = say::oom(run, &incident);
        events.push(Event { scope: Some(incident.scope), ..kernel(incident.time, EventKind::OomKill, message) });
    }
    for exit in &run.facts.exits {
        let exec = exec_kind(exit.process.role, exit.session.as_ref().map(|session| session.digest));
        let probe_failed = exec == ExecKind::Probe && exit.status != WaitStatus::Exited(0);
        let kind = if probe_failed { EventKind::ProbeFailed } else { EventKind::Exit };
        events.push(Event { exec: Some(exec), ..kernel(exit.time, kind, say::exit(run, exit)) });
    }
    for episode in &run.facts.throttles {
        let message = format!("throttled for {} in {}", episode.throttled, episode.end - episode.time);
        events.push(Event { end: Some(episode.end), ..kernel(episode.time, EventKind::Throttled, message) });
    }
    if let Some(end) = run.facts.terminated {
        events.push(event(end.time, Source::Api, EventKind::Status, say::report(&end)));
    }
}
