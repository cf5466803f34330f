//! The bounds on one pod's history, which hold however long it lives and whatever it does.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::mem::{Discriminant, discriminant};

use crate::lifecycle::{Pod, Run};
use podvitals_model::observation::{Elided, Gap, GapReason, KubeEventKind, Role};
use podvitals_model::{ContainerId, Ending, Fact, Name, Observation, PodHistory, Time};

/// A history of up to this many observations is left alone.
const SMALL: usize = 256;
/// Runs of one container.
const RUNS: Ends = Ends { first: 3, last: 29, slack: 8 };
/// Sandboxes, which a failing network plugin makes without end.
const SANDBOXES: Ends = Ends { first: 2, last: 6, slack: 8 };
/// Facts of one kind about one run, or about the pod.
const SERIES: Ends = Ends { first: 12, last: 36, slack: 16 };
/// Everything, for a pod with very many containers.
const ALL: Ends = Ends { first: 1024, last: 2560, slack: 512 };

/// How much of a list is kept. It may grow by `slack` before the next cut, so that cuts are rare.
struct Ends {
    first: usize,
    last: usize,
    slack: usize,
}

impl Ends {
    fn middle<'a, T>(&self, list: &'a [T]) -> &'a [T] {
        let is_long = list.len() > self.first + self.last + self.slack;
        if is_long { &list[self.first..list.len() - self.last] } else { &[] }
    }
}

/// What to drop, and what stands for it.
pub(crate) struct Cut {
    /// For each observation, whether it stays.
    pub keep: Vec<bool>,
    pub summaries: Vec<Observation>,
}

pub(crate) fn plan(history: &PodHistory) -> Option<Cut> {
    let observations = history.observations();
    let latest = observations.last().filter(|_| observations.len() > SMALL)?.time;
    let pod = Pod::of(history, latest);
    let summary = |time, fact| Observation::of_pod(time, history.uid().clone(), fact);

    let mut summaries = Vec::new();
    let mut kept_runs = HashSet::new();
    let mut elided_times = HashMap::new();
    for container in &pod.spec.containers {
        let runs: Vec<_> = pod.runs_of(&container.name).collect();
        let middle = RUNS.middle(&runs);
        kept_runs.extend(runs.iter().map(|run| run.id).filter(|id| middle.iter().all(|run| run.id != *id)));
        let earlier = pod.facts.elided.iter().copied().find(|elided| elided.container == container.name);
        let elided = runs.get(RUNS.first + middle.len()).and_then(|next| elide(middle, next, earlier));
        elided_times.extend(elided.as_ref().or(earlier).map(|elided| (&container.name, elided.start..elided.end)));
        summaries.extend(elided.map(|elided| summary(elided.end, Fact::Elided(Box::new(elided)))));
    }

    // What is left over are sandboxes, runs that are still being created, and late copies of elided runs.
    let mut seen = kept_runs.clone();
    let others: Vec<_> = observations.iter().filter_map(container_id).filter(|id| seen.insert(*id)).collect();
    let in_elided_time = |name: &Name, time: Time| elided_times.get(name).is_some_and(|range| range.contains(&time));
    let mut dropped = HashSet::new();
    for observation in observations {
        if let (Some(name), Some(id)) = (container_name(observation), container_id(observation))
            && in_elided_time(name, observation.time)
            && !kept_runs.contains(&id)
        {
            dropped.insert(id);
        }
    }
    dropped.extend(pod.runs.iter().map(|run| run.id).filter(|id| !kept_runs.contains(id)));
    let others: Vec<_> = others.into_iter().filter(|id| !dropped.contains(id)).collect();
    dropped.extend(SANDBOXES.middle(&others));
    let stays = |observation: &Observation| match (container_id(observation), container_name(observation)) {
        (Some(id), _) => !dropped.contains(&id),
        (None, Some(name)) => !in_elided_time(name, observation.time),
        (None, None) => true,
    };
    let mut keep: Vec<bool> = observations.iter().map(stays).collect();

    let trimmed =
        [trim(observations, &mut keep, &SERIES, series), trim(observations, &mut keep, &ALL, |_| ())].concat();
    let times = || trimmed.iter().map(|place| observations[*place].time);
    if let (Some(start), Some(end)) = (times().min(), times().max()) {
        let earlier = pod.facts.gaps.iter().find(|gap| gap.reason == GapReason::Trimmed);
        let gap = Gap {
            start: earlier.map_or(start, |gap| gap.start),
            end: Some(end),
            reason: GapReason::Trimmed,
            collector: None,
        };
        summaries.push(summary(end, Fact::Gap(gap)));
    }
    keep.contains(&false).then_some(Cut { keep, summaries })
}

/// Adds the runs before `next` to the counts so far.
fn elide(runs: &[&Run], next: &Run, earlier: Option<&Elided>) -> Option<Elided> {
    let first = runs.first()?;
    let (container, start) = (first.spec.name.clone(), earlier.map_or(first.start, |earlier| earlier.start));
    let mut endings = earlier.map(|earlier| earlier.endings.clone()).unwrap_or_default();
    for run in runs {
        let count = endings.entry(run.verdict.ending.unwrap_or(Ending::Lost)).or_default();
        *count = count.saturating_add(1);
    }
    Some(Elided { container, start, end: next.start, endings, short_runs: None })
}

/// Drops the middle of each long list of observations with one key, and returns their places.
fn trim<'a, K: Hash + Eq>(
    observations: &'a [Observation],
    keep: &mut [bool],
    ends: &Ends,
    key: impl Fn(&'a Observation) -> K,
) -> Vec<usize> {
    let mut lists = HashMap::<K, Vec<usize>>::new();
    for (place, observation) in observations.iter().enumerate() {
        let is_summary =
            matches!(observation.fact, Fact::Elided(_) | Fact::Gap(Gap { reason: GapReason::Trimmed, .. }));
        if keep[place] && !is_summary {
            lists.entry(key(observation)).or_default().push(place);
        }
    }
    let middles: Vec<usize> = lists.values().flat_map(|list| ends.middle(list)).copied().collect();
    middles.iter().for_each(|place| keep[*place] = false);
    middles
}

/// Like facts. Those about the first process are apart, so that no flood pushes out its start, stop or exit.
#[derive(PartialEq, Eq, Hash)]
struct Series<'a> {
    container: (Option<ContainerId>, Option<&'a Name>),
    kind: Discriminant<Fact>,
    event: Option<Discriminant<KubeEventKind>>,
    is_of_init: bool,
}

fn series(observation: &Observation) -> Series<'_> {
    let (role, event) = match &observation.fact {
        Fact::Exec(exec) => (Some(exec.process.role), None),
        Fact::Exit(exit) => (Some(exit.process.role), None),
        Fact::Signal(signal) => (Some(signal.target.role), None),
        Fact::Event(event) => (None, Some(discriminant(&event.kind))),
        _ => (None, None),
    };
    let container = (container_id(observation), container_name(observation));
    Series { container, kind: discriminant(&observation.fact), event, is_of_init: role == Some(Role::Init) }
}

fn container_id(observation: &Observation) -> Option<ContainerId> {
    match &observation.fact {
        Fact::Container(status) => status.id,
        _ => observation.container,
    }
}

fn container_name(observation: &Observation) -> Option<&Name> {
    match &observation.fact {
        Fact::Container(status) => Some(&status.name),
        Fact::Named(name) => Some(name),
        Fact::Event(event) => event.container.as_ref(),
        _ => None,
    }
}
