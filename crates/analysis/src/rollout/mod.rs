//! Rolling updates, as the pods show them: where the time went, how few were serving, and what holds a stuck one.

mod batch;
mod measures;
mod member;
mod steps;
mod strategy;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::rollout::{PodMeasures, Rollout, RolloutState, Side};
use podvitals_model::timeline::Pod;
use podvitals_model::{Name, PodUid, Span, Stage, Time, Timeline};
pub use strategy::{Amount, Strategy};

use batch::{Batch, REACTION, gone, lasts_until};

/// How many rollouts an answer holds.
const MOST_ROLLOUTS: usize = 10;

/// The rollouts that these pods, sorted by creation, went through. The latest comes first.
pub(crate) fn find(timelines: &[Timeline], now: Time) -> Vec<Rollout> {
    let batches = batch::batches(timelines);
    let mut rollouts: Vec<Rollout> = Vec::new();
    for (index, batch) in batches.iter().enumerate().rev().take(MOST_ROLLOUTS) {
        let next = rollouts.last().map(|next| next.start);
        let per_pod = measures::of(batch.revision, timelines);
        rollouts.push(rollout(batch, &batches[..index], per_pod, next, now));
    }
    rollouts
}

/// The one of `earlier`, the latest first, that `rollout` is best compared with: the one that brought what it replaced.
pub fn predecessor<'a>(rollout: &Rollout, earlier: &'a [Rollout]) -> Option<&'a Rollout> {
    earlier.iter().min_by_key(|other| {
        // An undo finds most of its pods there already, so its time says little.
        let made_its_pods = other.pods.iter().all(|pod| pod.side == Side::Old || pod.took_seconds.is_some());
        let is_replaced = Some(&other.revision) == rollout.previous.as_ref();
        Reverse((other.state == RolloutState::Complete, is_replaced, is_replaced && made_its_pods))
    })
}

/// The pods that `batch` replaces, and when the first pod came or went.
fn old_pods<'a>(batch: &Batch, earlier: &[Batch<'a>]) -> (Vec<&'a Timeline>, Time) {
    let first = batch.pods[0].pod.created;
    let others = || earlier.iter().filter(|other| other.revision != batch.revision).flat_map(|other| &other.pods);
    // Recreate, StatefulSets and DaemonSets delete before they create. An undo's pod that is slow to go made no room.
    let successors = earlier.last().filter(|last| last.revision != batch.revision);
    let ready: BTreeSet<_> = successors.iter().flat_map(|last| &last.pods).filter_map(|new| new.pod.ready).collect();
    // Nor did one that the rollout before had just replaced. A deletion's time is cut to the second.
    let was_replaced = |old: &Pod| {
        successors.is_some_and(|last| old.revision.as_ref() != Some(last.revision))
            && old.deleted.is_some_and(|time| ready.range(time - REACTION..=time + Span::secs(1)).next().is_some())
    };
    let made_room = others().filter(|old| !was_replaced(&old.pod)).filter(|old| {
        let is_undone = old.pod.ready.is_none() && old.pod.deleted < Some(first - REACTION);
        lasts_until(old, first - REACTION) && !(is_undone && lasts_until(old, first + Span::secs(1)))
    });
    let start = made_room.filter_map(|old| old.pod.deleted).fold(first, Time::min);
    let was_there = |old: &&Timeline| {
        lasts_until(old, start) && old.pod.deleted.is_none_or(|deleted| deleted >= start - Span::secs(1))
    };
    let old: Vec<_> = others().copied().filter(was_there).collect();
    let start = old.iter().filter_map(|old| old.pod.deleted).fold(start, Time::min);
    (old, start)
}

/// The revision that had the most pods serving at `start`. If none had any, the latest that was there or had served.
fn previous(batch: &Batch, old: &[&Timeline], earlier: &[Batch], start: Time) -> Option<Name> {
    let mut serving = BTreeMap::<_, (usize, Time)>::new();
    for timeline in old {
        let just_before = steps::flatten(timeline, start - Span::secs(1), start);
        let (ready, latest) = serving.entry(&timeline.pod.revision).or_default();
        *ready += usize::from(just_before.iter().any(|step| step.stage == Stage::Ready));
        *latest = timeline.pod.created.max(*latest);
    }
    let most = serving.into_iter().max_by_key(|(_, weight)| *weight).and_then(|(revision, _)| revision.clone());
    most.or_else(|| {
        let others = earlier.iter().filter(|other| other.revision != batch.revision);
        let has_served = |other: &&Batch| other.pods.iter().any(|timeline| timeline.pod.ready.is_some());
        others.max_by_key(has_served).map(|other| other.revision.clone())
    })
}

/// The pods that a rollout created.
struct Created<'a> {
    pods: Vec<&'a Timeline>,
    /// When the old pods were gone and each of these was ready or had been given up.
    settled: Time,
    /// Those that ended without having been ready and were not replaced: when, and whether by a deletion.
    lost: BTreeSet<(Time, &'a PodUid, bool)>,
}

fn created<'a>(batch: &Batch<'a>, old: &[&Timeline]) -> Created<'a> {
    let settled = old.iter().map(|old| gone(old).unwrap_or(Time::MAX)).fold(batch.pods[0].pod.created, Time::max);
    let mut created = Created { pods: Vec::new(), settled, lost: BTreeSet::new() };
    let mut has_served = false;
    for &timeline in &batch.pods {
        let pod = &timeline.pod;
        // A creation time is cut to the second.
        let replaces = created.lost.first().is_some_and(|(ended, ..)| *ended <= pod.created + Span::secs(1));
        // A workload that was scaled to 0 before any pod was ready takes up its rollout when it is scaled up again.
        let is_awaited = replaces && created.lost.first().is_some_and(|(.., was_deleted)| !was_deleted || !has_served);
        // Pods that come later are a scale-up, or replace one that had been ready.
        if pod.created > created.settled + REACTION && !is_awaited {
            break;
        }
        if replaces {
            created.lost.pop_first();
        }
        let ended = pod.deleted.or(gone(timeline)).filter(|_| pod.ready.is_none());
        created.lost.extend(ended.map(|ended| (ended, &pod.uid, pod.deleted.is_some())));
        created.settled = created.settled.max(pod.ready.or(gone(timeline)).or(pod.deleted).unwrap_or(Time::MAX));
        has_served |= pod.ready.is_some();
        created.pods.push(timeline);
    }
    created
}

/// `cut` is when it was rolled back or another took over.
fn outcome(created: &Created, cut: Option<Time>) -> (RolloutState, Option<Time>) {
    let Created { pods, settled, lost } = created;
    // Only a scale-down excuses a pod that was never ready.
    let is_scaled_down = || {
        lost.iter().all(|(.., was_deleted)| *was_deleted)
            && pods.iter().any(|timeline| timeline.pod.ready.is_some())
            && cut.is_none_or(|cut| cut > *settled + REACTION)
    };
    let done = if lost.is_empty() || is_scaled_down() { *settled } else { Time::MAX };
    match cut {
        Some(cut) if cut < done => (RolloutState::Abandoned, Some(cut)),
        _ if done < Time::MAX => (RolloutState::Complete, Some(done)),
        _ => (RolloutState::InProgress, None),
    }
}

fn rollout(batch: &Batch, earlier: &[Batch], per_pod: PodMeasures, next: Option<Time>, now: Time) -> Rollout {
    let (old, start) = old_pods(batch, earlier);
    let created = created(batch, &old);
    let all_deleted = batch.pods.iter().try_fold(start, |latest, new| Some(latest.max(new.pod.deleted?)));
    let (state, end) = outcome(&created, next.into_iter().chain(all_deleted).min().map(|cut| cut.max(start)));
    let until = end.unwrap_or(now).max(start);

    // After a rollback, the pods of this revision that never left are serving too.
    let kept = earlier.iter().filter(|other| other.revision == batch.revision).flat_map(|other| &other.pods);
    let kept = kept.filter(|kept| lasts_until(kept, start) && kept.pod.deleted.is_none_or(|time| time > start));
    let sides = old.iter().map(|old| (Side::Old, old)).chain(kept.chain(&created.pods).map(|new| (Side::New, new)));
    let members: Vec<_> = sides.filter(|(_, timeline)| timeline.pod.created <= until).collect();
    let lost: BTreeSet<_> = created.lost.iter().map(|(_, uid, _)| *uid).collect();
    let pods = members.iter().map(|(side, timeline)| {
        let is_replaced = *side == Side::New && timeline.pod.stage.is_none() && !lost.contains(&timeline.pod.uid);
        member::member(*side, timeline, start, until, state == RolloutState::InProgress && !is_replaced)
    });
    let pods: Vec<_> = pods.collect();
    let identities: Vec<&Pod> = members.iter().map(|(_, timeline)| &timeline.pod).collect();
    let totals = steps::sweep(&pods, &identities, start, until);
    let mut killed = old.iter().filter(|old| old.pod.deleted <= Some(until) && member::was_killed(old));
    let previous = previous(batch, &old, earlier, start);
    // The template changed while the workload was scaled to 0, so the rollout took no pod away.
    let is_from_zero = previous.is_some() && members.len() <= created.pods.len() && old.is_empty();
    Rollout {
        revision: batch.revision.clone(),
        previous,
        number: None,
        change_cause: None,
        changes: Vec::new(),
        changes_complete: false,
        per_pod,
        state,
        start,
        end,
        seconds: until - start,
        lowest_available: (!is_from_zero).then_some(totals.lowest_available),
        lowest_at: totals.lowest_at,
        most_pods: totals.most_pods,
        killed_pods: killed.clone().count().try_into().unwrap_or(u32::MAX),
        kill_finding: killed.find_map(|old| member::since_deletion(old).next()).cloned(),
        waits: totals.waits,
        pods,
    }
}
