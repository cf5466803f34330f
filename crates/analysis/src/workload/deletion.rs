//! What lay behind a deletion. The API object does not say, so most of this is read from what the pod's siblings did.

use std::collections::BTreeMap;

use podvitals_model::rollout::{Rollout, Side};
use podvitals_model::timeline::Pod;
use podvitals_model::{Name, PodUid, Span, Time, Timeline};

/// How long a controller may take to create a replacement.
const REACTION: Span = Span::secs(10);

pub(crate) enum Reason<'a> {
    Drain,
    Taint,
    Preemption,
    NodeGone,
    Rollout { revision: &'a Name },
    Replaced { by: &'a Name },
    ScaleDown,
}

/// Pods by creation, each with the time until which it or an earlier one was not deleted.
#[derive(Default)]
struct Siblings<'a>(Vec<(&'a Pod, Time)>);

/// `timelines` are sorted by creation.
pub(super) fn explain<'a>(timelines: &'a [Timeline], rollouts: &'a [Rollout], now: Time) -> Vec<(&'a Pod, Reason<'a>)> {
    let pods = || timelines.iter().map(|timeline| &timeline.pod);
    let (mut all, mut by_revision) = (Siblings::default(), BTreeMap::<_, Siblings>::new());
    for pod in pods() {
        all.push(pod);
        by_revision.entry(&pod.revision).or_default().push(pod);
    }
    let mut replaced_by = BTreeMap::<&PodUid, Vec<&Rollout>>::new();
    for rollout in rollouts {
        for old in rollout.pods.iter().filter(|member| member.side == Side::Old) {
            replaced_by.entry(&old.uid).or_default().push(rollout);
        }
    }
    let explained = pods().filter_map(|pod| {
        let deleted = pod.deleted?;
        let reason = by_disruption(pod)
            .or_else(|| by_rollout(deleted, replaced_by.get(&pod.uid)?))
            .or_else(|| by_siblings(pod, deleted, &all, by_revision.get(&pod.revision)?, now))?;
        Some((pod, reason))
    });
    explained.collect()
}

fn by_disruption(pod: &Pod) -> Option<Reason<'static>> {
    match pod.disruption.as_deref()? {
        "EvictionByEvictionAPI" => Some(Reason::Drain),
        "DeletionByTaintManager" => Some(Reason::Taint),
        "PreemptionByScheduler" => Some(Reason::Preemption),
        "DeletionByPodGC" => Some(Reason::NodeGone),
        _ => None,
    }
}

fn by_rollout<'a>(deleted: Time, rollouts: &[&'a Rollout]) -> Option<Reason<'a>> {
    let rollout = rollouts.iter().find(|rollout| (rollout.start..=rollout.end.unwrap_or(Time::MAX)).contains(&deleted));
    Some(Reason::Rollout { revision: &rollout?.revision })
}

fn by_siblings<'a>(pod: &Pod, deleted: Time, all: &Siblings, alike: &Siblings<'a>, now: Time) -> Option<Reason<'a>> {
    // A StatefulSet or a DaemonSet waits for the pod to be gone, and a ReplicaSet does not.
    let due = match pod.workload.kind.as_str() {
        "Deployment" | "ReplicaSet" => deleted + REACTION,
        "StatefulSet" | "DaemonSet" => pod.removed? + REACTION,
        _ => return None,
    };
    // A creation time is cut to the second.
    let from = deleted - Span::secs(1);
    // A StatefulSet's pod is replaced under its own name. Any other is part of a change of scale.
    let is_successor = |next: &&Pod| pod.workload.kind != "StatefulSet" || next.name == pod.name;
    if let Some(next) = alike.created_between(from, due, pod).find(is_successor) {
        return Some(Reason::Replaced { by: &next.name });
    }
    let is_unreplaced =
        pod.workload.kind != "DaemonSet" && now > due && all.created_between(from, due, pod).next().is_none();
    (is_unreplaced && alike.one_ran_on(deleted, due)).then_some(Reason::ScaleDown)
}

impl<'a> Siblings<'a> {
    fn push(&mut self, pod: &'a Pod) {
        let deleted = pod.deleted.unwrap_or(Time::MAX);
        self.0.push((pod, self.0.last().map_or(deleted, |(_, until)| deleted.max(*until))));
    }

    fn count_before(&self, created: Time) -> usize {
        self.0.partition_point(|(pod, _)| pod.created < created)
    }

    fn created_between(&self, from: Time, to: Time, except: &Pod) -> impl Iterator<Item = &'a Pod> {
        let later = self.0[self.count_before(from)..].iter().map(|(pod, _)| *pod);
        later.take_while(move |pod| pod.created <= to).filter(move |pod| pod.uid != except.uid)
    }

    /// Whether one that was there before `from` was not deleted by `to`.
    fn one_ran_on(&self, from: Time, to: Time) -> bool {
        self.0[..self.count_before(from)].last().is_some_and(|(_, until)| *until > to)
    }
}
