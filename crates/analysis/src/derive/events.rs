//! The list of what happened, each in its stage.

use podvitals_model::observation::{
    ContainerKind, Exec, Exit, KubeEvent, KubeEventKind, NodeChange, Refusal, Role, SignalSent, Terminated, Throttled,
    WaitStatus,
};
use podvitals_model::timeline::{Event, EventKind, Source};
use podvitals_model::{Digest, ExecKind, Stage, Time, Timeline};
use smol_str::ToSmolStr;

use crate::lifecycle::{At, Halt, OomIncident, Pod, Run};

/// What an event is about.
pub(crate) enum Subject<'a> {
    Scheduled,
    Halt(&'a Halt),
    Removed,
    Node(NodeChange),
    Refusal(&'a Refusal),
    Event(&'a KubeEvent),
    Exec(&'a Run<'a>, &'a Exec),
    Exit(&'a Run<'a>, &'a Exit),
    Signal(&'a SignalSent),
    Oom(&'a Run<'a>, Box<OomIncident<'a>>),
    Throttled(At<'a, Throttled>),
    Reported(&'a Terminated),
}

type Events<'a> = Vec<(Event, Subject<'a>)>;

pub(super) fn of<'a>(pod: &'a Pod<'a>, timeline: &Timeline) -> Events<'a> {
    let mut events = Vec::new();
    of_pod(pod, &mut events);
    for run in &pod.runs {
        let first = events.len();
        of_run(run, &mut events);
        for (event, _) in &mut events[first..] {
            (event.container, event.attempt) = (Some(run.spec.name.clone()), Some(run.attempt));
            event.stage = Some(stage_of(run, event.time, timeline));
        }
    }
    for (event, _) in events.iter_mut().filter(|(event, _)| event.stage.is_none()) {
        event.stage = timeline.stage_at(event.container.as_deref().unwrap_or_default(), event.time);
    }
    events.sort_by_cached_key(|(event, _)| event.time);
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

fn event(time: Time, source: Source, kind: EventKind) -> Event {
    let (container, attempt, stage, message) = (None, None, None, String::new());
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

fn of_pod<'a>(pod: &'a Pod<'a>, events: &mut Events<'a>) {
    let api = |time, kind| event(time, Source::Api, kind);
    let facts = &pod.facts;
    events.extend(pod.scheduled().map(|time| (api(time, EventKind::Status), Subject::Scheduled)));
    events.extend(pod.halt.as_ref().map(|halt| (api(halt.time, EventKind::Deletion), Subject::Halt(halt))));
    events.extend(facts.removed.map(|removed| (api(removed.time, EventKind::Deletion), Subject::Removed)));
    events
        .extend(facts.node_changes.iter().map(|change| (api(change.time, EventKind::Status), Subject::Node(**change))));
    for refusal in &facts.refusals {
        events.push((event(refusal.time, Source::Event, EventKind::Status), Subject::Refusal(refusal.fact)));
    }
    for reported in &facts.events {
        let is_probe = matches!(reported.kind, KubeEventKind::ProbeFailed(_) | KubeEventKind::ProbeTimedOut(_));
        let kind = if is_probe { EventKind::ProbeFailed } else { EventKind::Status };
        let container = reported.container.clone();
        events.push((Event { container, ..event(reported.time, Source::Event, kind) }, Subject::Event(reported.fact)));
    }
}

fn of_run<'a>(run: &'a Run<'a>, events: &mut Events<'a>) {
    let kernel = |time, kind| event(time, Source::Kernel, kind);
    let exec_kind = |role, digest: Option<Digest>| match (role, digest) {
        (Role::Init, _) => ExecKind::Main,
        (Role::ExecSession, Some(digest)) => run.purpose(digest).0,
        (Role::ExecSession | Role::Runtime, _) => ExecKind::Exec,
        (Role::Child | Role::ExecChild, _) => ExecKind::Child,
    };
    for exec in &run.facts.execs {
        let kind = Some(exec_kind(exec.process.role, exec.digest));
        events.push((Event { exec: kind, ..kernel(exec.time, EventKind::Exec) }, Subject::Exec(run, exec.fact)));
    }
    for signal in &run.facts.signals {
        let (name, result) = (Some(signal.signal.to_smolstr()), Some(signal.result));
        events.push((
            Event { signal: name, result, ..kernel(signal.time, EventKind::Signal) },
            Subject::Signal(signal.fact),
        ));
    }
    for incident in run.oom_incidents() {
        let event = Event { scope: Some(incident.scope), ..kernel(incident.time, EventKind::OomKill) };
        events.push((event, Subject::Oom(run, Box::new(incident))));
    }
    for exit in &run.facts.exits {
        let exec = exec_kind(exit.process.role, exit.session.as_ref().map(|session| session.digest));
        let probe_failed = exec == ExecKind::Probe && exit.status != WaitStatus::Exited(0);
        let kind = if probe_failed { EventKind::ProbeFailed } else { EventKind::Exit };
        events.push((Event { exec: Some(exec), ..kernel(exit.time, kind) }, Subject::Exit(run, exit.fact)));
    }
    for episode in &run.facts.throttles {
        events.push((
            Event { end: Some(episode.end), ..kernel(episode.time, EventKind::Throttled) },
            Subject::Throttled(*episode),
        ));
    }
    events.extend(
        run.facts.terminated.map(|end| (event(end.time, Source::Api, EventKind::Status), Subject::Reported(end.fact))),
    );
}
