//! One stage at a time for each pod, and the sums over all pods of a rollout.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::rollout::{RolloutPod, RolloutWait, Side, Step};
use podvitals_model::timeline::Pod;
use podvitals_model::{Span, Stage, Time, Timeline};

/// Of the stages that a pod and its containers are in at once, the first of these speaks for the pod.
const PRECEDENCE: [Stage; 12] = [
    Stage::PreStop,
    Stage::Stopping,
    Stage::Terminating,
    Stage::Scheduling,
    Stage::Sandbox,
    Stage::ImagePull,
    Stage::Init,
    Stage::BackOff,
    Stage::PostStart,
    Stage::Starting,
    Stage::NotReady,
    Stage::Ready,
];

/// The pod's stages from `start` to `until`, without overlap.
pub(super) fn flatten(timeline: &Timeline, start: Time, until: Time) -> Vec<Step> {
    let clipped = timeline.stages.iter().map(|span| Step {
        stage: span.stage,
        start: span.start.max(start),
        end: span.end.unwrap_or(until).min(until),
    });
    let spans: Vec<Step> = clipped.filter(|span| span.start < span.end).collect();
    let edges: BTreeSet<Time> = spans.iter().flat_map(|span| [span.start, span.end]).collect();
    let mut steps: Vec<Step> = Vec::new();
    for (&start, &end) in edges.iter().zip(edges.iter().skip(1)) {
        let covering = spans.iter().filter(|span| span.start <= start && end <= span.end).map(|span| span.stage);
        let stage = covering.min_by_key(|stage| PRECEDENCE.iter().position(|other| other == stage));
        // No stage covers the runtime's setting up of a container, and that is no time of the controller's.
        let lingering = steps.last().map(|last| last.stage).filter(|last| *last != Stage::Ready);
        let Some(stage) = stage.or(lingering) else { continue };
        // Ready containers do not make a ready pod while a readiness gate holds it.
        let gated = stage == Stage::Ready && timeline.pod.ready.is_none();
        let stage = if gated { Stage::Starting } else { stage };
        match steps.last_mut().filter(|last| last.stage == stage && last.end == start) {
            Some(last) => last.end = end,
            None => steps.push(Step { stage, start, end }),
        }
    }
    steps
}

pub(super) struct Totals {
    pub(super) lowest_available: u32,
    pub(super) lowest_at: Time,
    pub(super) most_pods: u32,
    pub(super) waits: Vec<RolloutWait>,
}

/// Something that is true of a pod for a while. They sort so that the first `Awaited` is what the rollout waits for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Awaited(Reverse<Side>, usize, Stage),
    Available,
    Present,
}

/// Walks through the rollout from one change to the next. `identities` are in the order of `pods`.
pub(super) fn sweep(pods: &[RolloutPod], identities: &[&Pod], start: Time, until: Time) -> Totals {
    let mut changes = BTreeMap::<Time, Vec<(State, bool)>>::from([(start, Vec::new()), (until, Vec::new())]);
    let mut during = |state: State, from: Time, to: Time| {
        let (from, to) = (from.max(start), to.min(until));
        if from < to {
            changes.entry(from).or_default().push((state, true));
            changes.entry(to).or_default().push((state, false));
        }
    };
    for (index, (member, pod)) in pods.iter().zip(identities).enumerate() {
        let deleted = pod.deleted.unwrap_or(Time::MAX);
        // A creation time is cut to the second, so it can seem to come before the deletion that made room for it.
        let (created, last_step) = (pod.created + Span::secs(1), member.steps.last().map_or(start, |step| step.end));
        during(State::Present, if pod.created < start { start } else { created }, deleted.min(last_step));
        for step in &member.steps {
            let awaited = State::Awaited(Reverse(member.side), index, step.stage);
            match (step.stage, member.side) {
                (Stage::Ready, _) => during(State::Available, step.start, step.end.min(deleted)),
                (_, Side::New) => during(awaited, step.start, step.end),
                (_, Side::Old) => during(awaited, step.start.max(deleted), step.end),
            }
        }
    }

    let (mut awaited, mut available, mut present) = (BTreeSet::new(), 0_i64, 0_i64);
    let (mut lowest, mut most, mut waits) = (None, 0, BTreeMap::<Option<Stage>, Span>::new());
    for ((&from, changed), &to) in changes.iter().zip(changes.keys().skip(1)) {
        for &(state, begins) in changed {
            let step = if begins { 1 } else { -1 };
            match state {
                State::Available => available += step,
                State::Present => present += step,
                State::Awaited(side, index, stage) if begins => _ = awaited.insert((side, index, stage)),
                State::Awaited(side, index, stage) => _ = awaited.remove(&(side, index, stage)),
            }
        }
        lowest = lowest.into_iter().chain([(available, from)]).min();
        most = most.max(present);
        let wait = waits.entry(awaited.first().map(|(_, _, stage)| *stage)).or_default();
        *wait = *wait + (to - from);
    }
    let mut waits: Vec<_> = waits.into_iter().map(|(stage, seconds)| RolloutWait { stage, seconds }).collect();
    waits.sort_by_key(|wait| Reverse(wait.seconds));
    let (lowest_available, lowest_at) = lowest.unwrap_or((0, start));
    let count = |pods: i64| pods.try_into().unwrap_or(0);
    Totals { lowest_available: count(lowest_available), lowest_at, most_pods: count(most), waits }
}
