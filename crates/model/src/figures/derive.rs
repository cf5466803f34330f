//! From a pod's timeline to its figures.

use std::collections::BTreeSet;

use siphasher::sip::SipHasher13;

use super::{Effect, Figures, State, StoredTrouble, downtime};
use crate::observation::ContainerKind;
use crate::timeline::Finding;
use crate::{Alert, Category, Code, Ending, Severity, Stage, Time, Timeline};

impl Figures {
    /// Of a pod whose end will never be seen, `is_finished` ends what still lasts.
    pub fn of(timeline: &Timeline, is_finished: bool) -> Self {
        let pod = &timeline.pod;
        // What its status says of the time before anyone watched is too little to go by.
        let origin = pod.created.max(pod.first_seen.unwrap_or_default());
        let horizon = if is_finished { timeline.as_of } else { Time::MAX };
        let millis = |time: Time| (time - pod.clock_offset_seconds.unwrap_or_default()).as_nanos() / 1_000_000;
        let offset = |time: Time| millis(time) - millis(origin);

        let (is_refusal, completed) = (pod.name.is_empty(), completed(timeline));
        let is_batch = matches!(pod.workload.kind.as_str(), "Job" | "CronJob") || completed.is_some();
        let changes = if is_refusal { refusals(timeline) } else { life(timeline, origin, is_batch, completed) };
        let mut states: Vec<(State, i64)> = Vec::new();
        let end = is_finished.then_some((State::Gone, horizon));
        for (state, start) in changes.into_iter().filter(|(_, start)| *start < horizon).chain(end) {
            let start = offset(start).max(states.last().map_or(0, |last| last.1));
            states.pop_if(|last| last.1 == start);
            if states.last().is_none_or(|last| last.0 != state) {
                states.push((state, start));
            }
        }

        let killed = timeline.runs.iter().filter(|run| run.ending == Some(Ending::GraceExpired));
        let killed = killed.filter_map(|run| run.end).map(|end| (offset(end), offset(end), 1));
        let elided = timeline.elided.iter().filter_map(|elided| {
            Some((offset(elided.start), offset(elided.end), *elided.endings.get(&Ending::GraceExpired)?))
        });
        let cut_short = troubles(timeline).filter(|finding| is_kill_of_children(timeline, finding)).map(|finding| {
            let last = finding.end.filter(|_| finding.count > 1).unwrap_or(finding.time);
            (offset(finding.time), offset(last), finding.count)
        });
        let mut dead_runs = BTreeSet::new();
        let troubles = timeline.findings.iter().filter_map(|finding| {
            let effect = match finding.severity {
                Severity::Info => {
                    (finding.code.traits().alert == Some(Alert::StuckStarting)).then_some(Effect::Delay)?
                }
                _ if is_death(timeline, finding)
                    && (finding.attempt.is_none() || dead_runs.insert((&finding.container, finding.attempt))) =>
                {
                    Effect::Death
                }
                _ => Effect::Trouble,
            };
            let end = Some(finding.lasted_until().min(horizon)).filter(|end| *end < Time::MAX).map(offset);
            Some(StoredTrouble(finding.code, finding.cause_code(), effect, offset(finding.time), end, finding.count))
        });
        Self {
            origin: millis(origin),
            revision: pod.revision.as_ref().map_or(0, |hash| SipHasher13::new().hash(hash.as_bytes()) as u32 | 1),
            is_batch,
            is_refusal,
            states,
            forced_stops: killed.chain(elided).chain(cut_short).collect(),
            troubles: troubles.collect(),
        }
    }
}

fn troubles(timeline: &Timeline) -> impl Iterator<Item = &Finding> {
    timeline.findings.iter().filter(|finding| finding.severity > Severity::Info)
}

fn is_death(Timeline { pod, .. }: &Timeline, finding: &Finding) -> bool {
    match finding.code {
        // A pod outlives a node that comes back.
        Code::NodeLost => pod.deleted.or(pod.removed).is_some_and(|end| finding.lasted_until() >= end),
        Code::UnexplainedExit | Code::AdmissionRejected | Code::DeadlineExceeded => true,
        code => code.traits().ends_run || code.traits().death.is_some(),
    }
}

/// A stop in which a process that had not finished was killed, though the container itself was not.
fn is_kill_of_children(timeline: &Timeline, finding: &Finding) -> bool {
    let mut killed = timeline.runs.iter().filter(|run| run.ending == Some(Ending::GraceExpired));
    finding.code == Code::ChildrenKilled
        && !killed.any(|run| (Some(&run.container), Some(run.attempt)) == (finding.container.as_ref(), finding.attempt))
}

/// When its last container ended, if the pod finished with nobody asking.
fn completed(timeline: &Timeline) -> Option<Time> {
    let end = timeline.runs.iter().filter_map(|run| run.end).max().filter(|_| timeline.pod.phase.is_final())?;
    let told = timeline.stages.iter().find(|span| span.stage == Stage::Terminating);
    let was_asked = timeline.runs.iter().any(|run| run.stop.is_some());
    told.is_none_or(|told| told.start > end && !was_asked).then_some(end)
}

fn refusals(timeline: &Timeline) -> Vec<(State, Time)> {
    let refusals = troubles(timeline).filter(|finding| finding.code.traits().category == Category::Wait);
    let mut refusals: Vec<_> = refusals.map(|finding| (finding.time, finding.lasted_until())).collect();
    refusals.sort();
    refusals.dedup_by(|next, kept| {
        let overlaps = next.0 <= kept.1;
        if overlaps {
            kept.1 = kept.1.max(next.1);
        }
        overlaps
    });
    refusals.into_iter().flat_map(|(start, end)| [(State::StartingBadly, start), (State::Gone, end)]).collect()
}

/// Each state with its start. What has not come about starts at [`Time::MAX`].
fn life(timeline: &Timeline, origin: Time, is_batch: bool, completed: Option<Time>) -> Vec<(State, Time)> {
    let Timeline { pod, stages, runs, containers, .. } = timeline;
    let stop = stages.iter().find(|span| span.stage == Stage::Terminating).filter(|_| completed.is_none());
    let over = || stages.iter().filter_map(|span| span.end).max().unwrap_or(origin);
    let left = completed.or(stop.map(|stop| stop.start)).or(pod.stage.is_none().then(over)).unwrap_or(Time::MAX);
    let is_app = |name| containers.iter().any(|it| it.name == name && it.kind == ContainerKind::App);
    let began = runs.iter().find(|run| is_app(run.container.clone())).map(|run| run.start);
    let started = if is_batch { began } else { pod.ready }.unwrap_or(Time::MAX).min(left);

    let is_of_stop = |finding: &Finding| finding.code.traits().category == Category::Stop;
    let starts_badly = troubles(timeline).any(|finding| finding.time < started && !is_of_stop(finding));
    let mut states = vec![(if starts_badly { State::StartingBadly } else { State::Starting }, origin)];
    states.push((State::Ready, started));
    if !is_batch {
        states.extend(downtime::changes(timeline, started.max(origin), left));
    }
    if let Some(stop) = stop {
        let holds_it_up = |finding: &Finding| {
            matches!(finding.code.traits().alert, Some(Alert::ForcedStop | Alert::StuckStopping))
                && finding.lasted_until() >= stop.start
        };
        let is_bad = troubles(timeline).any(holds_it_up)
            || runs.iter().any(|run| run.ending == Some(Ending::GraceExpired) && run.end >= Some(stop.start));
        states.push((if is_bad { State::StoppingBadly } else { State::Stopping }, left));
    }
    states.push((State::Gone, stop.map_or(left, |stop| stop.end.unwrap_or(Time::MAX))));
    states
}
