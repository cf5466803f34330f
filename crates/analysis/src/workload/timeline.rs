//! A workload's pods side by side, and how many of them were ready.

use podvitals_model::figures::{Effect, Figures, State};
use podvitals_model::timeline::Finding;
use podvitals_model::workload::WorkloadReport;
use podvitals_model::workload_timeline::{LaneSpan, LaneState, PodLane, WorkloadTimeline};
use podvitals_model::{PodHistory, Severity, Time};

use super::ready::Changes;
use crate::Analyze;

/// The timeline from `since` on of the workload that `report` is about, and that has these pods.
pub fn timeline(report: WorkloadReport, histories: &[PodHistory], since: Option<Time>) -> WorkloadTimeline {
    let WorkloadReport { namespace, workload, as_of, partial, mut rollouts, mut findings, .. } = report;
    let from = since.unwrap_or_default();
    let is_told = |finding: &Finding| finding.severity > Severity::Info && finding.lasted_until() >= from;
    let (mut pods, mut changes) = (Vec::new(), Changes::default());
    for mut timeline in histories.iter().map(|history| history.timeline(as_of)) {
        let (figures, mut spans) = (Figures::of(&timeline, false), Vec::new());
        for (state, start, end) in figures.states().filter(|(_, start, end)| *end > from && *start <= as_of) {
            let Some(lane_state) = lane_state(state).filter(|_| !figures.is_refusal) else { continue };
            spans.push(LaneSpan { state: lane_state, start: start.max(from), end: end.min(as_of) });
        }
        changes.add(&figures);
        let Some(first) = spans.first().map(|span| span.start) else { continue };
        let deaths = figures.troubles().filter(|trouble| trouble.effect == Effect::Death && trouble.count == 1);
        let mut deaths: Vec<_> = deaths.map(|death| death.start).filter(|time| *time >= from).collect();
        deaths.sort();
        timeline.count_since(from);
        let told = timeline.findings.into_iter().filter(is_told);
        let findings = told.map(|finding| Finding { evidence: Vec::new(), ..finding }).collect();
        let pod = timeline.pod;
        let lane =
            PodLane { name: pod.name, uid: pod.uid, node: pod.node, revision: pod.revision, spans, deaths, findings };
        pods.push((first, pod.created, lane));
    }
    pods.sort_by(|a, b| (a.1, &a.2.name).cmp(&(b.1, &b.2.name)));
    findings.retain(is_told);
    rollouts.retain(|rollout| rollout.end.is_none_or(|end| end >= from));
    let firsts = pods.iter().map(|(first, ..)| *first).chain(findings.iter().map(|finding| finding.time.max(from)));
    let start = firsts.min().unwrap_or(as_of);
    let ready = if partial { Vec::new() } else { changes.counts(start, as_of) };
    let pods = pods.into_iter().map(|(.., lane)| lane).collect();
    WorkloadTimeline { namespace, workload, start, as_of, ready, rollouts, pods, findings }
}

fn lane_state(state: State) -> Option<LaneState> {
    match state {
        State::Starting | State::StartingBadly => Some(LaneState::Starting),
        State::Ready => Some(LaneState::Ready),
        State::Down(State::WHOLE) => Some(LaneState::NotReady),
        State::Down(_) => Some(LaneState::Flapping),
        State::Stopping | State::StoppingBadly => Some(LaneState::Stopping),
        State::Gone => None,
    }
}
