//! One pod's part in a rollout.

use podvitals_model::rollout::{RolloutPod, Side};
use podvitals_model::timeline::Finding;
use podvitals_model::{Category, Code, Ending, Name, Severity, Span, Stage, Time, Timeline};

use super::batch::gone;
use super::steps;

/// A deletion's time is cut to the second.
const SLACK: Span = Span::secs(1);

pub(super) fn member(side: Side, timeline: &Timeline, start: Time, until: Time, may_hold_up: bool) -> RolloutPod {
    let pod = &timeline.pod;
    let (from, to, holds_up) = match side {
        Side::New => (Some(pod.created), pod.ready, pod.deleted.is_none() && pod.stage != Some(Stage::Ready)),
        Side::Old => (pod.deleted, gone(timeline), pod.deleted.is_some() && pod.removed.is_none()),
    };
    let holds_up = holds_up && may_hold_up;
    let finding = match side {
        _ if !holds_up => None,
        Side::New => since_last_ready(timeline),
        Side::Old => since_deletion(timeline).next(),
    };
    RolloutPod {
        name: pod.name.clone(),
        uid: pod.uid.clone(),
        side,
        took_seconds: from.zip(to).filter(|(from, _)| *from >= start).map(|(from, to)| (to - from).max(Span::ZERO)),
        steps: steps::flatten(timeline, start, until),
        waiting: timeline.waiting.clone().filter(|_| holds_up),
        finding: finding.cloned(),
    }
}

/// Whether the pod's deletion ended in SIGKILL: the runtime's, or one that took down a process that had not finished.
pub(super) fn was_killed(timeline: &Timeline) -> bool {
    let Some(deleted) = timeline.pod.deleted else { return false };
    timeline.runs.iter().any(|run| run.ending == Some(Ending::GraceExpired) && run.end >= Some(deleted))
        || since_deletion(timeline).any(|finding| finding.code == Code::ChildrenKilled)
}

/// What went wrong with the pod's stop. Its earlier troubles have no part in that.
pub(super) fn since_deletion(timeline: &Timeline) -> impl Iterator<Item = &Finding> {
    let since = timeline.pod.deleted.unwrap_or(Time::MAX) - SLACK;
    let alarms = timeline.findings.iter().filter(|finding| finding.severity > Severity::Info);
    alarms.filter(move |finding| match finding.code.traits().category {
        Category::Stop | Category::Node => finding.lasted_until() >= since,
        Category::Memory | Category::Crash => finding.time >= since,
        Category::Probe | Category::Cpu | Category::Wait => false,
    })
}

/// What keeps the pod from being ready: nothing that it has since recovered from.
fn since_last_ready(timeline: &Timeline) -> Option<&Finding> {
    let is_wait = |finding: &Finding| matches!(finding.code.traits().category, Category::Probe | Category::Wait);
    let mut telling = timeline.findings.iter().filter(|finding| finding.severity > Severity::Info || is_wait(finding));
    telling.find(|finding| {
        let is_its_own = |container: &Option<Name>| finding.container.is_none() || finding.container == *container;
        let mut ready = timeline.stages.iter().filter(|span| span.stage == Stage::Ready && is_its_own(&span.container));
        ready.all(|span| span.start <= finding.lasted_until())
    })
}
