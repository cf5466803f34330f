//! The answer about all the pods of one workload. Its JSON form is the HTTP API, so fields are only ever added.

mod deletion;

use std::cmp::Reverse;

pub use deletion::{Deletion, DeletionCause};

use crate::Analyze;
use crate::advice::{self, Advice};
use crate::incident::{self, Cause, Incident};
use crate::rollout::{self, Rollout};
use podvitals_model::answers;
use podvitals_model::observation::Workload;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::{Name, PodHistory, Time, Timeline};

answers! {
    /// Everything known of one workload.
    pub struct WorkloadReport {
        /// Its namespace.
        pub namespace: Name,
        /// Which workload.
        pub workload: Workload,
        /// The time that this answer is for.
        pub as_of: Time,
        /// The hash of the template that its pods are now made from.
        pub revision: Option<Name>,
        /// Its pods, past and present, the most recently updated first.
        pub pods: Vec<PodSummary>,
        /// It has more pods than fit in one report, so this is about the most recently updated.
        #[serde(default)]
        pub partial: bool,
        /// Findings that belong to no pod, such as a quota that keeps one from being created.
        pub findings: Vec<Finding>,
        /// Its pods' findings by cause, the most telling first.
        pub causes: Vec<Cause>,
        /// Deaths that came together, the latest first.
        pub incidents: Vec<Incident>,
        /// What lay behind its pods' deletions, where that can be told.
        pub deletions: Vec<Deletion>,
        /// Its changes of revision, the latest first.
        pub rollouts: Vec<Rollout>,
        /// Settings for its template.
        pub advice: Vec<Advice>,
    }
}

/// Sums up the histories of one workload's pods as of `now`.
pub fn report(histories: &[PodHistory], now: Time) -> WorkloadReport {
    let mut all: Vec<_> = histories.iter().map(|history| (history, history.timeline(now))).collect();
    all.sort_by(|(_, a), (_, b)| (a.pod.created, &a.pod.uid).cmp(&(b.pod.created, &b.pod.uid)));
    let identity = all.last().map(|(_, timeline)| timeline.pod.clone()).unwrap_or_default();
    let (refused, created): (Vec<_>, Vec<_>) = all.into_iter().partition(|(_, timeline)| timeline.pod.name.is_empty());
    let (histories, timelines): (Vec<&PodHistory>, Vec<Timeline>) = created.into_iter().unzip();

    let rollouts = rollout::find(&timelines, now);
    let revision = current_revision(&rollouts, &timelines);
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
        findings: refused.into_iter().flat_map(|(_, timeline)| timeline.findings).collect(),
        causes: incident::causes(findings()),
        incidents: incident::find(findings()),
        deletions: deletion::explain(&timelines, &rollouts, now),
        advice: advice::for_pods(histories.into_iter().zip(&timelines), revision.as_ref()),
        rollouts,
        revision,
    }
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
