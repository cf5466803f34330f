//! Rolling updates, as the pods show them: where the time went, how few were serving, and what holds a stuck one.

mod steps;
mod strategy;

pub use strategy::{Amount, Strategy};

use podvitals_model::rollout::{Rollout, RolloutPod, RolloutState, Side};
use podvitals_model::timeline::Pod;
use podvitals_model::{Name, Span, Stage, Time, Timeline};

/// How long a controller may take over its next step.
const REACTION: Span = Span::secs(5);
/// How many rollouts an answer holds.
const MOST_ROLLOUTS: usize = 10;

/// The pods that were created for one revision, from one change of template to the next.
struct Batch<'a> {
    revision: &'a Name,
    pods: Vec<&'a Timeline>,
}

/// The rollouts that these pods, sorted by creation, went through. The latest comes first.
pub(crate) fn find(timelines: &[Timeline], now: Time) -> Vec<Rollout> {
    let batches = batches(timelines);
    let mut rollouts: Vec<Rollout> = Vec::new();
    for (index, batch) in batches.iter().enumerate().rev().take(MOST_ROLLOUTS) {
        let next = rollouts.last().map(|next| next.start);
        rollouts.push(rollout(batch, &batches[..index], next, now));
    }
    rollouts
}

fn batches(timelines: &[Timeline]) -> Vec<Batch<'_>> {
    let mut batches: Vec<Batch> = Vec::new();
    for timeline in timelines {
        let Some(revision) = &timeline.pod.revision else { continue };
        let earlier = batches.iter().rposition(|batch| batch.revision == revision);
        // An old revision replaces its own pods while a newer one is stuck. After a rollback it had none left, or
        // the newer ones are deleted.
        let is_there = |old: &&Timeline| gone(old).is_none_or(|gone| gone >= timeline.pod.created - REACTION);
        let is_stuck = |latest: &Batch| latest.pods.iter().all(|newer| newer.pod.deleted.is_none());
        let goes_on = |index: &usize| {
            index + 1 == batches.len()
                || batches[*index].pods.iter().any(is_there) && batches.last().is_some_and(is_stuck)
        };
        match earlier.filter(goes_on) {
            Some(index) => batches[index].pods.push(timeline),
            None => batches.push(Batch { revision, pods: vec![timeline] }),
        }
    }
    batches
}

/// When a pod stopped taking room: its API object went, or it was over for good.
fn gone(timeline: &Timeline) -> Option<Time> {
    let over = || timeline.stages.iter().filter_map(|span| span.end).max().or(Some(timeline.pod.created));
    timeline.pod.removed.or_else(|| timeline.pod.stage.is_none().then(over).flatten())
}

/// The pods that `batch` replaces, and when the first pod came or went.
fn old_pods<'a>(batch: &Batch, earlier: &[Batch<'a>]) -> (Vec<&'a Timeline>, Time) {
    let first = batch.pods[0].pod.created;
    let lasts_until = |timeline: &Timeline, time: Time| gone(timeline).is_none_or(|gone| gone >= time);
    // Recreate, StatefulSets and DaemonSets delete before they create.
    let made_room = earlier.last().into_iter().flat_map(|previous| &previous.pods);
    let made_room = made_room.filter(|old| lasts_until(old, first - REACTION)).filter_map(|old| old.pod.deleted);
    let start = made_room.fold(first, Time::min);
    let others = earlier.iter().filter(|other| other.revision != batch.revision).flat_map(|other| &other.pods);
    let was_there = |old: &&Timeline| {
        lasts_until(old, start) && old.pod.deleted.is_none_or(|deleted| deleted >= start - Span::secs(1))
    };
    let old: Vec<_> = others.copied().filter(was_there).collect();
    let start = old.iter().filter_map(|old| old.pod.deleted).fold(start, Time::min);
    (old, start)
}

fn rollout(batch: &Batch, earlier: &[Batch], next: Option<Time>, now: Time) -> Rollout {
    let (old, start) = old_pods(batch, earlier);
    let mut done = old.iter().map(|old| gone(old).unwrap_or(Time::MAX)).fold(batch.pods[0].pod.created, Time::max);
    // After a rollback, the pods of this revision that never left are serving too.
    let kept = earlier.iter().filter(|other| other.revision == batch.revision).flat_map(|other| &other.pods);
    let mut new: Vec<_> = kept.copied().filter(|kept| kept.pod.deleted.is_none_or(|time| time > start)).collect();
    // Pods that come later are a scale-up or replacements.
    for timeline in &batch.pods {
        if timeline.pod.created <= done + REACTION {
            done = done.max(timeline.pod.ready.or(timeline.pod.deleted).or(gone(timeline)).unwrap_or(Time::MAX));
            new.push(timeline);
        }
    }
    let all_deleted = batch.pods.iter().try_fold(start, |latest, new| Some(latest.max(new.pod.deleted?)));
    let (state, end) = match next.into_iter().chain(all_deleted).min() {
        Some(cut) if cut < done => (RolloutState::Abandoned, Some(cut.max(start))),
        _ if done < Time::MAX => (RolloutState::Complete, Some(done)),
        _ => (RolloutState::InProgress, None),
    };
    let until = end.unwrap_or(now).max(start);
    let sides = old.iter().map(|old| (Side::Old, old)).chain(new.iter().map(|new| (Side::New, new)));
    let members: Vec<_> = sides.filter(|(_, timeline)| timeline.pod.created <= until).collect();
    let pods: Vec<_> = members.iter().map(|(side, timeline)| member(*side, timeline, start, until, state)).collect();
    let identities: Vec<&Pod> = members.iter().map(|(_, timeline)| &timeline.pod).collect();
    let totals = steps::sweep(&pods, &identities, start, until);
    Rollout {
        revision: batch.revision.clone(),
        previous: earlier.last().map(|previous| previous.revision.clone()),
        state,
        start,
        end,
        seconds: until - start,
        lowest_available: totals.lowest_available,
        lowest_at: totals.lowest_at,
        most_pods: totals.most_pods,
        waits: totals.waits,
        pods,
    }
}

fn member(side: Side, timeline: &Timeline, start: Time, until: Time, state: RolloutState) -> RolloutPod {
    let pod = &timeline.pod;
    let (from, to, holds_up) = match side {
        Side::New => (Some(pod.created), pod.ready, pod.deleted.is_none() && pod.stage != Some(Stage::Ready)),
        Side::Old => (pod.deleted, gone(timeline), pod.deleted.is_some() && pod.removed.is_none()),
    };
    let holds_up = holds_up && state == RolloutState::InProgress;
    RolloutPod {
        name: pod.name.clone(),
        uid: pod.uid.clone(),
        side,
        took_seconds: from.zip(to).filter(|(from, _)| *from >= start).map(|(from, to)| (to - from).max(Span::ZERO)),
        steps: steps::flatten(timeline, start, until),
        waiting: timeline.waiting.clone().filter(|_| holds_up),
        finding: timeline.findings.first().filter(|_| holds_up).cloned(),
    }
}
