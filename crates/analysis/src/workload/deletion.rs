//! What lay behind a deletion. The API object does not say, so most of this is read from what the pod's siblings did.

use podvitals_model::rollout::{Rollout, Side};
use podvitals_model::timeline::Pod;
use podvitals_model::workload::{Deletion, DeletionCause};
use podvitals_model::{Span, Time, Timeline};

/// How long a controller may take to create a replacement.
const REACTION: Span = Span::secs(10);

pub(super) fn explain(timelines: &[Timeline], rollouts: &[Rollout], now: Time) -> Vec<Deletion> {
    let explained = timelines.iter().map(|timeline| &timeline.pod).filter_map(|pod| {
        let deleted = pod.deleted?;
        let (cause, summary) = by_disruption(pod)
            .or_else(|| by_rollout(pod, deleted, rollouts))
            .or_else(|| by_siblings(pod, deleted, timelines, now))?;
        Some(Deletion { pod: pod.uid.clone(), cause, summary })
    });
    explained.collect()
}

fn by_disruption(pod: &Pod) -> Option<(DeletionCause, String)> {
    let (cause, summary) = match pod.disruption.as_deref()? {
        "EvictionByEvictionAPI" => (DeletionCause::Drain, "through the Eviction API, as a node drain does it"),
        "DeletionByTaintManager" => (DeletionCause::Taint, "for a NoExecute taint on its node"),
        "PreemptionByScheduler" => (DeletionCause::Preemption, "to make room for a pod of higher priority"),
        "DeletionByPodGC" => (DeletionCause::NodeGone, "because its node was gone"),
        _ => return None,
    };
    Some((cause, summary.to_owned()))
}

fn by_rollout(pod: &Pod, deleted: Time, rollouts: &[Rollout]) -> Option<(DeletionCause, String)> {
    let rollout = rollouts.iter().find(|rollout| {
        (rollout.start..=rollout.end.unwrap_or(Time::MAX)).contains(&deleted)
            && rollout.pods.iter().any(|member| member.side == Side::Old && member.uid == pod.uid)
    })?;
    Some((DeletionCause::Rollout, format!("by the rollout of revision {}", rollout.revision)))
}

fn by_siblings(pod: &Pod, deleted: Time, timelines: &[Timeline], now: Time) -> Option<(DeletionCause, String)> {
    // A StatefulSet or a DaemonSet waits for the pod to be gone, and a ReplicaSet does not.
    let due = match pod.workload.kind.as_str() {
        "Deployment" | "ReplicaSet" => deleted + REACTION,
        "StatefulSet" | "DaemonSet" => pod.removed? + REACTION,
        _ => return None,
    };
    let siblings = || timelines.iter().map(|timeline| &timeline.pod).filter(|other| other.uid != pod.uid);
    // A creation time is cut to the second.
    let mut later = siblings().filter(|other| (deleted - Span::secs(1)..=due).contains(&other.created));
    if let Some(next) = later.clone().find(|other| other.revision == pod.revision) {
        return Some((DeletionCause::Replaced, format!("on its own, and {} took its place", next.name)));
    }
    let runs_on = |other: &Pod| other.revision == pod.revision && other.deleted.is_none_or(|time| time > due);
    let scaled = pod.workload.kind != "DaemonSet" && now > due && later.next().is_none();
    (scaled && siblings().any(|other| other.created < deleted && runs_on(other)))
        .then(|| (DeletionCause::ScaleDown, "by a scale-down, it seems: no pod took its place".to_owned()))
}
