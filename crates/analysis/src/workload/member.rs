//! The part of one pod that a workload's report needs, so that its history can be dropped before the next is read.

use std::collections::BTreeMap;

use podvitals_model::observation::{Answer, ContainerSpec, ContainerStatus, KubeEventKind, PodSpec};
use podvitals_model::rollout::RolloutPod;
use podvitals_model::timeline::{Finding, PodSummary};
use podvitals_model::{Code, Fact, Observation, PodHistory, Time, Timeline};

use super::series;
use crate::lifecycle::Pod;
use crate::{derive, render};

/// One pod of a workload, or one of its controllers.
#[derive(Clone)]
pub struct Member {
    /// Only what advice and the comparison of revisions read.
    pub(super) history: PodHistory,
    /// Of its events, only the time of the last, and of its time series only what advice reads.
    pub(super) timeline: Timeline,
}

impl Member {
    /// Derives it as of `now`.
    pub fn of(whole: &PodHistory, now: Time) -> Self {
        let mut timeline = Pod::read(whole, now, |pod| {
            let mut outline = derive::outline(whole, pod);
            outline.timeline.events = outline.timeline.events.pop().into_iter().collect();
            outline.subjects.clear();
            render::timeline(pod, outline)
        });
        // Only the graphs of one pod need these.
        timeline.runs.iter_mut().for_each(|run| run.memory = Vec::new());
        timeline.containers.iter_mut().for_each(|container| container.resources = Vec::new());
        // Advice finds the peak before an OOM kill in the whole series.
        let has_oom_kill = timeline.findings.iter().any(|finding| finding.code == Code::OomChild);
        for run in &mut timeline.runs {
            if run.end.is_none() && !has_oom_kill {
                series::shorten(&mut run.series, now);
            }
        }
        // Of the statuses in a row that name one image, the last says all that they do.
        let mut later = BTreeMap::new();
        let is_news = |seen: &&Observation| {
            let Fact::Container(status) = &seen.fact else { return true };
            later.insert(status.name.clone(), status.image_digest.clone()).flatten() != status.image_digest
        };
        let read: Vec<_> =
            whole.observations().iter().rev().filter(|seen| is_read(&seen.fact)).filter(is_news).collect();
        let mut history = PodHistory::new(whole.uid().clone());
        history.extend(read.into_iter().rev().cloned());
        Self { history, timeline }
    }

    /// Roughly the memory that it takes, with its part of the report.
    pub fn bytes(&self) -> usize {
        /// A node of a map of labels.
        const LABELS: usize = 640;

        let Timeline { stages, runs, findings, .. } = &self.timeline;
        let observations = self.history.observations().iter().map(|seen| match seen.fact.as_spec() {
            Some(spec) => size_of::<PodSpec>() + LABELS + 2 * size_of::<ContainerSpec>() * spec.containers.len(),
            None => size_of::<Observation>() + size_of::<ContainerStatus>(),
        });
        let text = |finding: &Finding| {
            finding.evidence.iter().chain([&finding.summary, &finding.fix]).map(String::capacity).sum::<usize>()
        };
        let findings = findings.iter().map(|finding| size_of::<Finding>() + text(finding));
        let series = runs.iter().map(|run| size_of_val(run) + size_of_val(&run.series[..]));
        let fixed = size_of::<Self>() + size_of::<PodSummary>() + size_of::<RolloutPod>() + 2 * LABELS;
        fixed + size_of_val(&stages[..]) + observations.chain(findings).chain(series).sum::<usize>()
    }
}

/// Whether the report reads the fact itself, and not only through the timeline.
fn is_read(fact: &Fact) -> bool {
    match fact {
        // The last two put the others on one clock.
        Fact::Spec(_) | Fact::Serves(_) | Fact::Gap(_) | Fact::ClockOffset(_) => true,
        Fact::Container(status) => status.image_digest.is_some(),
        Fact::Event(event) => matches!(event.kind, KubeEventKind::ProbeTimedOut(_)),
        Fact::Lookup(lookup) => matches!(lookup.answer, Answer::Revisions(_)),
        Fact::Status(_)
        | Fact::Removed(_)
        | Fact::Created
        | Fact::Adopted
        | Fact::Released
        | Fact::Named(_)
        | Fact::Exec(_)
        | Fact::Exit(_)
        | Fact::Signal(_)
        | Fact::Oom(_)
        | Fact::Throttled(_)
        | Fact::Totals(_)
        | Fact::Node(_)
        | Fact::Refused(_)
        | Fact::Controller(_)
        | Fact::Drain(_)
        | Fact::UsualStart(_)
        | Fact::Elided(_)
        | Fact::Sample(_)
        | Fact::Past(_)
        | Fact::Reduced
        | Fact::Listening(_)
        | Fact::FailedCalls(_)
        | Fact::Fault(_)
        | Fact::Activity(_)
        | Fact::LastWords(_) => false,
    }
}
