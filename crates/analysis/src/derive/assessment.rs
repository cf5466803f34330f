//! Which findings an answer begins with, and what may have gone unseen.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use podvitals_model::observation::{Collector, Gap, GapReason};
use podvitals_model::timeline::{Assessment, Finding};
use podvitals_model::{Code, Ending, Span, Stage, Time, Timeline, Trigger};

use crate::clock::Steps;

/// A restart of the agent or the hub is shorter than this, and what it missed is read when it is back.
const ROUTINE_OUTAGE: Span = Span::secs(60);
/// What lasted until this long before a pod began to end is part of how it ended.
const LEAD_UP: Span = Span::secs(60);

pub(super) fn of(timeline: &Timeline) -> Assessment {
    Assessment { current: current(timeline), gaps: gaps(timeline), unexplained_end: unexplained_end(timeline) }
}

/// What is active, the deaths of an active crash loop or of a container that has not run since, and how the pod ended.
fn current(timeline: &Timeline) -> BTreeSet<String> {
    let last_attempts: BTreeMap<_, _> = timeline.runs.iter().map(|run| (&run.container, run.attempt)).collect();
    let loops = timeline.findings.iter().filter(|finding| finding.active && finding.code == Code::CrashLoop);
    let loops: BTreeMap<_, _> = loops.map(|finding| (&finding.container, finding.time)).collect();
    let is_standing = |death: &Finding| {
        let last = death.container.as_ref().and_then(|name| last_attempts.get(name));
        last.is_some_and(|last| Some(*last) == death.attempt)
            || loops.get(&death.container).is_some_and(|start| *start <= death.time)
    };
    let ending = began_to_end(timeline).map_or(Time::MAX, |time| time - LEAD_UP);
    let is_current = |finding: &&Finding| {
        finding.lasted_until() >= ending || (finding.code.traits().ends_run && is_standing(finding))
    };
    timeline.findings.iter().filter(is_current).map(|finding| finding.id.clone()).collect()
}

/// When the pod was told to go or its last run ended, unless it lives on.
fn began_to_end(Timeline { pod, stages, runs, .. }: &Timeline) -> Option<Time> {
    let told = stages.iter().find(|span| span.stage == Stage::Terminating).map(|span| span.start).or(pod.deleted);
    if pod.stage.is_some() {
        return told;
    }
    Some(told.into_iter().chain(runs.iter().filter_map(|run| run.end).max()).min().unwrap_or(pod.created))
}

/// Of the gaps within the pod's life, all but a brief outage in which no run ended.
fn gaps(Timeline { pod, stages, runs, gaps, as_of, .. }: &Timeline) -> Vec<Gap> {
    let last_stage = stages.iter().map(|span| span.end.unwrap_or(*as_of)).max();
    let until = last_stage.filter(|_| pod.stage.is_none()).unwrap_or(*as_of);
    let steps = Steps::among(gaps);
    let could_hide_trouble = |gap: &Gap| match gap.reason {
        GapReason::AgentDown | GapReason::WatchDown | GapReason::HubDown => {
            gap.end.unwrap_or(*as_of) - gap.start >= ROUTINE_OUTAGE
                || runs.iter().filter_map(|run| run.end).any(|end| gap.overlaps(end, end))
        }
        _ if gap.collector.is_some_and(Collector::is_for_causes) => false,
        GapReason::RecordsLost | GapReason::NoProbe => true,
        GapReason::ClockStepped => !steps.has(gap),
        GapReason::Trimmed => false,
    };
    let mut gaps: Vec<_> = gaps.iter().copied().filter(|gap| gap.overlaps(pod.created, until)).collect();
    gaps.sort_by_key(|gap| Reverse(gap.end.unwrap_or(Time::MAX)));
    let mut reasons = BTreeSet::new();
    gaps.retain(|gap| could_hide_trouble(gap) && reasons.insert(gap.reason));
    gaps
}

fn unexplained_end(Timeline { runs, findings, .. }: &Timeline) -> Option<Time> {
    let deaths = findings.iter().filter(|finding| finding.code.traits().ends_run);
    let explained: BTreeSet<_> = deaths.map(|finding| (finding.container.as_ref(), finding.attempt)).collect();
    let unknown = runs.iter().filter(|run| run.trigger == Trigger::Unknown || run.ending == Some(Ending::Lost));
    let unknown = unknown.filter(|run| !explained.contains(&(Some(&run.container), Some(run.attempt))));
    let exits = findings.iter().filter(|finding| finding.code == Code::UnexplainedExit);
    unknown.filter_map(|run| run.end).chain(exits.map(|exit| exit.end.unwrap_or(exit.time))).max()
}
