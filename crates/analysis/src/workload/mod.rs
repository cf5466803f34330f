//! The answer about all the pods of one workload.

pub(crate) mod deletion;
mod member;
mod ready;
mod series;
mod timeline;

use std::cmp::Reverse;

use crate::{advice, change, incident, render, rollout};
pub use member::Member;
use podvitals_model::rollout::Rollout;
use podvitals_model::timeline::Finding;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::{Name, PodHistory, Time, Timeline};
pub use timeline::timeline;

/// Sums up the histories of one workload's pods as of `now`.
pub fn report(histories: &[PodHistory], now: Time) -> WorkloadReport {
    sum_up(histories.iter().map(|history| Member::of(history, now)).collect(), now)
}

/// The same, from pods that were derived as of `now`.
pub fn sum_up(mut all: Vec<Member>, now: Time) -> WorkloadReport {
    all.sort_by_cached_key(|Member { timeline, .. }| (timeline.pod.created, timeline.pod.uid.clone()));
    let identity = all.last().map(|last| last.timeline.pod.clone()).unwrap_or_default();
    let refused: Vec<_> = all.extract_if(.., |it| it.timeline.pod.name.is_empty()).collect();
    let (histories, timelines): (Vec<_>, Vec<_>) = all.into_iter().map(|it| (it.history, it.timeline)).unzip();

    let mut rollouts = rollout::find(&timelines, now);
    let revision = current_revision(&rollouts, &timelines);
    let members: Vec<_> = histories.iter().zip(&timelines).collect();
    let controllers: Vec<_> = refused.iter().map(|it| (&it.history, &it.timeline)).collect();
    let sources = change::Sources::new(members.iter().chain(&controllers).map(|(history, _)| *history));
    sources.describe(&mut rollouts);
    let regression = change::regression((&members, &controllers), revision.as_ref(), &rollouts, &sources, now);
    let findings =
        || timelines.iter().flat_map(|timeline| timeline.findings.iter().map(|found| (&timeline.pod, found)));
    let mut pods: Vec<_> = timelines.iter().map(Timeline::summary).collect();
    pods.sort_by_cached_key(|pod| Reverse(pod.updated));
    WorkloadReport {
        namespace: identity.namespace,
        workload: identity.workload,
        as_of: now,
        pods,
        partial: false,
        ready: ready::counts(&timelines, now),
        findings: own_findings(refused.into_iter().map(|it| it.timeline)),
        causes: incident::causes(findings()),
        incidents: incident::find(findings()),
        deletions: deletion::explain(&timelines, &rollouts, now).into_iter().map(render::deletion::deletion).collect(),
        advice: advice::for_pods(members.into_iter(), revision.as_ref(), now),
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
