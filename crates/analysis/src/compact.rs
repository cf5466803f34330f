//! The bounds on one pod's history, which hold however long it lives and whatever it does.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::mem::discriminant;

use podvitals_model::observation::{Elided, Gap, GapReason};
use podvitals_model::policy::{Producer, Retention};
use podvitals_model::{ContainerId, Ending, Fact, Name, Observation, PodHistory, Span, Time};

use crate::draft::{Draft, Kind};
use crate::lifecycle::{Pod, Run};
use crate::{past, rules};

/// A history of up to this many observations is left alone.
const SMALL: usize = 256;
/// Runs of one container.
const RUNS: Ends = Ends { first: 3, last: 29, slack: 8 };
/// Sandboxes, which a failing network plugin makes without end.
const SANDBOXES: Ends = Ends { first: 2, last: 6, slack: 8 };
/// Facts of one kind about one run, or about the pod.
const REPEATS: Ends = Ends { first: 12, last: 36, slack: 16 };
/// The points of one run's time series. The first are not the oldest, but those that thinning spares.
const POINTS: Ends = Ends { first: 20, last: 12, slack: 8 };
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

/// Keeps the history within its bounds, and says whether that changed it.
pub(crate) fn compact(history: &mut PodHistory) -> bool {
    let Some((keep, summaries)) = plan(history) else { return false };
    let mut keep = keep.into_iter();
    history.retain(|old| {
        keep.next().unwrap_or(true) && !summaries.iter().any(|new| new.replacement_key() == old.replacement_key())
    });
    history.extend(summaries);
    true
}

/// For each observation whether it stays, and what stands for the rest.
fn plan(history: &PodHistory) -> Option<(Vec<bool>, Vec<Observation>)> {
    let observations = history.observations();
    let mut keep = vec![true; observations.len()];
    thin(observations, &mut keep);
    let is_large = observations.len() > SMALL;
    let latest = (is_large || keep.contains(&false)).then(|| history.last_heard())??;
    Pod::read(history, latest, |pod| summarize(history, pod, latest, keep))
}

/// Drops more of a large history, and sums up all that is dropped.
fn summarize<'a>(
    history: &PodHistory,
    pod: &'a Pod<'a>,
    latest: Time,
    mut keep: Vec<bool>,
) -> Option<(Vec<bool>, Vec<Observation>)> {
    let observations = &*pod.facts.steps.moved(history, latest);
    let summary = |time, fact| pod.facts.steps.to_store(Observation::of_pod(time, history.uid().clone(), fact));

    let (mut summaries, mut elisions) = (Vec::new(), Vec::new());
    if observations.len() > SMALL {
        elisions.extend(pod.spec.containers.iter().filter_map(|container| Elision::of(pod, &container.name)));
        drop_runs(pod, &elisions, observations, &mut keep);
        summaries.extend(trim_repeats(pod, observations, &mut keep).map(|(end, gap)| summary(end, Fact::Gap(gap))));
    }
    if !keep.contains(&false) {
        return None;
    }
    let drafts = rules::find(pod);
    let elided = elisions.iter().map(|elision| elision.summary(pod, &drafts));
    summaries.extend(elided.map(|elided| summary(elided.end, Fact::Elided(Box::new(elided)))));
    let is_hubs = observations.iter().any(|observation| observation.fact.policy().producer == Producer::Hub);
    for from_hub in [false].into_iter().chain(is_hubs.then_some(true)) {
        let kept = drafts.iter().filter(|draft| !elisions.iter().any(|elision| elision.takes(draft)));
        summaries.push(summary(latest, Fact::Past(Box::new(past::list(kept, from_hub)))));
    }
    Some((keep, summaries))
}

/// The runs of one container that are to become counts.
struct Elision<'a> {
    container: &'a Name,
    runs: Vec<&'a Run<'a>>,
    earlier: Option<&'a Elided>,
    /// From the start of the first that was ever dropped, to that of the next that stays.
    times: std::ops::Range<Time>,
}

impl<'a> Elision<'a> {
    fn of(pod: &'a Pod<'a>, container: &'a Name) -> Option<Self> {
        let all: Vec<_> = pod.runs_of(container).collect();
        let runs = RUNS.middle(&all).to_vec();
        let earlier = pod.facts.elided.iter().copied().find(|elided| elided.container == *container);
        let start = earlier.map_or(runs.first()?.start, |earlier| earlier.start);
        Some(Self { container, times: start..all.get(RUNS.first + runs.len())?.start, runs, earlier })
    }

    fn takes(&self, Draft { finding, kind, .. }: &Draft) -> bool {
        finding.container.as_ref() == Some(self.container)
            && (*kind == Kind::Elided || self.runs.iter().any(|run| finding.attempt == Some(run.attempt)))
    }

    fn summary(&self, pod: &'a Pod<'a>, drafts: &'a [Draft<'a>]) -> Elided {
        let mut endings = self.earlier.map(|earlier| earlier.endings.clone()).unwrap_or_default();
        for run in &self.runs {
            let count = endings.entry(run.verdict.ending.unwrap_or(Ending::Lost)).or_default();
            *count = count.saturating_add(1);
        }
        let last = self.runs.last().map_or(0, |run| run.attempt);
        let short_runs = pod.streaks(self.container).iter().find_map(|streak| {
            let later =
                streak.runs.last().filter(|_| streak.runs.iter().any(|run| run.attempt == last))?.attempt - last;
            Some(streak.length.saturating_sub(later))
        });
        Elided {
            container: self.container.clone(),
            start: self.times.start,
            end: self.times.end,
            endings,
            short_runs: short_runs.or(Some(0)),
            findings: past::counts(drafts.iter().filter(|draft| self.takes(draft))),
        }
    }
}

/// Drops the facts of elided runs, late copies of them included, and of the middle of many sandboxes.
fn drop_runs(pod: &Pod, elisions: &[Elision], observations: &[Observation], keep: &mut [bool]) {
    let mut dropped: HashSet<_> = elisions.iter().flat_map(|elision| &elision.runs).map(|run| run.id).collect();
    let mut seen: HashSet<_> = pod.runs.iter().map(|run| run.id).collect();
    let earlier = pod.facts.elided.iter().map(|elided| (&elided.container, elided.start..elided.end));
    let times: HashMap<_, _> =
        earlier.chain(elisions.iter().map(|elision| (elision.container, elision.times.clone()))).collect();
    let is_in_elided_time = |observation: &Observation| {
        observation
            .fact
            .policy()
            .container
            .and_then(|name| times.get(name))
            .is_some_and(|times| times.contains(&observation.time))
    };
    dropped.extend(
        observations
            .iter()
            .filter(|late| is_in_elided_time(late))
            .filter_map(container_id)
            .filter(|id| !seen.contains(id)),
    );
    let sandboxes: Vec<_> =
        observations.iter().filter_map(container_id).filter(|id| !dropped.contains(id) && seen.insert(*id)).collect();
    dropped.extend(SANDBOXES.middle(&sandboxes));
    for (observation, keep) in observations.iter().zip(keep) {
        *keep &= !container_id(observation).map_or_else(|| is_in_elided_time(observation), |id| dropped.contains(&id));
    }
}

/// Drops the middle of each long list of like facts, and returns the gap that this leaves with its end.
fn trim_repeats(pod: &Pod, observations: &[Observation], keep: &mut [bool]) -> Option<(Time, Gap)> {
    let of_one_kind = trim(observations, keep, &REPEATS, |observation| {
        let Retention::Ends(group) = observation.fact.policy().retention else { return None };
        Some((container_id(observation), observation.fact.policy().container, discriminant(&observation.fact), group))
    });
    let of_all = trim(observations, keep, &ALL, |observation| {
        (observation.fact.policy().retention != Retention::Summary).then_some(())
    });
    let times = of_one_kind.iter().chain(&of_all).map(|place| observations[*place].time);
    let earlier = pod.facts.gaps.iter().find(|gap| gap.reason == GapReason::Trimmed);
    let start = earlier.map_or(times.clone().min()?, |gap| gap.start);
    let end = times.chain(earlier.and_then(|gap| gap.end)).max()?;
    Some((end, Gap::new(start, Some(end), GapReason::Trimmed)))
}

fn trim<'a, K: Hash + Eq>(
    observations: &'a [Observation],
    keep: &mut [bool],
    ends: &Ends,
    key: impl Fn(&'a Observation) -> Option<K>,
) -> Vec<usize> {
    let middles: Vec<usize> =
        group(observations, keep, key).values().flat_map(|list| ends.middle(list)).copied().collect();
    middles.iter().for_each(|place| keep[*place] = false);
    middles
}

/// Thins each long time series, so that the older its points are, the further apart.
fn thin(observations: &[Observation], keep: &mut [bool]) {
    if observations.len() <= POINTS.first + POINTS.last + POINTS.slack {
        return;
    }
    let of_run = |observation: &Observation| {
        observation.container.filter(|_| observation.fact.policy().retention == Retention::Thinned)
    };
    for mut points in group(observations, keep, of_run).into_values() {
        let time = |place: usize| observations[place].time;
        for _ in 0..POINTS.middle(&points).len() {
            let newest = time(points[points.len() - 1]) + Span::secs(1);
            let cost = |at: &usize| (time(points[at + 1]) - time(points[at - 1])).share_of(newest - time(points[*at]));
            let cheapest = (1..points.len() - POINTS.last).min_by(|a, b| cost(a).total_cmp(&cost(b)));
            keep[points.remove(cheapest.unwrap_or(0))] = false;
        }
    }
}

/// The places of the observations that stay so far, by key.
fn group<'a, K: Hash + Eq>(
    observations: &'a [Observation],
    keep: &[bool],
    key: impl Fn(&'a Observation) -> Option<K>,
) -> HashMap<K, Vec<usize>> {
    let mut lists = HashMap::<K, Vec<usize>>::new();
    for (place, observation) in observations.iter().enumerate().filter(|(place, _)| keep[*place]) {
        key(observation).into_iter().for_each(|key| lists.entry(key).or_default().push(place));
    }
    lists
}

fn container_id(observation: &Observation) -> Option<ContainerId> {
    if let Fact::Container(status) = &observation.fact { status.id } else { observation.container }
}
