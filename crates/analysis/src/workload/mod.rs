//! The answer about all the pods of one workload.

pub(crate) mod deletion;
mod timeline;

use std::cmp::Reverse;

use crate::{Analyze, advice, change, incident, render, rollout};
use podvitals_model::rollout::Rollout;
use podvitals_model::timeline::Finding;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, PodHistory, Time, Timeline};
pub use timeline::timeline;

/// Sums up the histories of one workload's pods as of `now`.
pub fn report(histories: &[PodHistory], now: Time) -> WorkloadReport {
    let mut all: Vec<_> = histories.iter().map(|history| (history, history.timeline(now))).collect();
    all.sort_by(|(_, a), (_, b)| (a.pod.created, &a.pod.uid).cmp(&(b.pod.created, &b.pod.uid)));
    let identity = all.last().map(|(_, timeline)| timeline.pod.clone()).unwrap_or_default();
    let (refused, created): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, timeline)| timeline.pod.name.is_empty());
    let (histories, timelines): (Vec<&PodHistory>, Vec<Timeline>) = created.into_iter().unzip();

    let mut rollouts = rollout::find(&timelines, now);
    let revision = current_revision(&rollouts, &timelines);
    let members: Vec<_> = histories.iter().copied().zip(&timelines).collect();
    let controllers: Vec<_> = refused.iter().map(|(history, timeline)| (*history, timeline)).collect();
    let sources = change::Sources::new(members.iter().chain(&controllers).map(|(history, _)| *history));
    sources.describe(&mut rollouts);
    let regression = change::regression((&members, &controllers), revision.as_ref(), &rollouts, &sources, now);
    let findings =
        || timelines.iter().flat_map(|timeline| timeline.findings.iter().map(|found| (&timeline.pod, found)));
    let mut pods: Vec<_> = timelines.iter().map(Timeline::summary).collect();
    pods.sort_by_key(|pod| Reverse(pod.updated));
    WorkloadReport {
        namespace: identity.namespace,
        workload: identity.workload,
        as_of: now,
        pods,
        partial: false,
        findings: own_findings(refused.into_iter().map(|(_, timeline)| timeline)),
        causes: incident::causes(findings()),
        incidents: incident::find(findings()),
        deletions: deletion::explain(&timelines, &rollouts, now).into_iter().map(render::deletion::deletion).collect(),
        advice: advice::for_pods(histories.into_iter().zip(&timelines), revision.as_ref(), now),
        rollouts,
        regression,
        revision,
    }
}

/// The findings of the workload's controllers: what is so now, then what is over, the latest first.
fn own_findings(controllers: impl Iterator<Item = Timeline>) -> Vec<Finding> {
    let mut findings: Vec<_> = controllers.flat_map(|timeline| timeline.findings).collect();
    findings.sort_by_key(|finding| Reverse((finding.active, finding.severity, finding.end, finding.time)));
    findings
}

/// The latest revision that still has a pod: one that was rolled back has none.
fn current_revision(rollouts: &[Rollout], timelines: &[Timeline]) -> Option<Name> {
    let lives = |revision: &&Name| {
        timelines
            .iter()
            .any(|timeline| timeline.pod.deleted.is_none() && timeline.pod.revision.as_ref() == Some(revision))
    };
    let mut revisions = rollouts.iter().map(|rollout| &rollout.revision);
    revisions.clone().find(lives).or_else(|| revisions.next()).cloned()
}
