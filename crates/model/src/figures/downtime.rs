//! When a pod that had been ready was not.

use std::collections::BTreeMap;

use super::State;
use crate::observation::{ContainerKind, Elided, GapReason};
use crate::timeline::StageSpan;
use crate::{Code, Span, Stage, Time, Timeline};

/// With so many losses of readiness on record, compaction may have dropped others.
const MANY_FLAPS: usize = 12;
/// A container is seen to be ready this long after its pod is, at most.
const STATUS_DELAY: Span = Span::secs(1);

/// A start, an end, and the thousandths of that time for which the pod was not ready.
type Spell = (Time, Time, u16);

/// Each change between `Ready` and `Down` from one time to the other.
pub(super) fn changes(timeline: &Timeline, from: Time, to: Time) -> Vec<(State, Time)> {
    let mut edges = BTreeMap::<Time, i64>::new();
    for (start, end, share) in spells(timeline) {
        let (start, end) = (start.max(from), end.min(to));
        if start < end && end > from + STATUS_DELAY {
            *edges.entry(start).or_default() += i64::from(share);
            *edges.entry(end).or_default() -= i64::from(share);
        }
    }
    let levels = edges.into_iter().scan(0, |down, (time, change)| {
        *down += change;
        Some((if *down > 0 { State::Down((*down).min(State::WHOLE.into()) as u16) } else { State::Ready }, time))
    });
    levels.collect()
}

fn is_down(timeline: &Timeline, span: &StageSpan) -> bool {
    let serves = timeline.containers.iter().any(|container| {
        Some(&container.name) == span.container.as_ref()
            && matches!(container.kind, ContainerKind::App | ContainerKind::Sidecar)
    });
    let is_first_start = span.stage == Stage::Starting && span.attempt == Some(0);
    serves && !is_first_start && !matches!(span.stage, Stage::Ready | Stage::PostStart)
}

fn spells(timeline: &Timeline) -> Vec<Spell> {
    let of = |code| timeline.findings.iter().filter(move |finding| finding.code == code);
    let mut spells: Vec<Spell> = of(Code::NodeLost).map(|it| (it.time, it.lasted_until(), State::WHOLE)).collect();
    spells.extend(timeline.elided.iter().map(|elided| (elided.start, elided.end, elided_share(timeline, elided))));

    let (unknown_from, unknown_to) = dropped_flaps(timeline).unwrap_or((Time::MAX, Time::MAX));
    let flapping = of(Code::NotReady).map(|it| (it.time.max(unknown_from), it.lasted_until().min(unknown_to)));
    spells.extend(flapping.map(|(start, end)| (start, end, State::WHOLE / 2)));
    for span in timeline.stages.iter().filter(|span| is_down(timeline, span)) {
        let (start, end) = (span.start, span.end.unwrap_or(Time::MAX));
        spells.extend([(start, end.min(unknown_from), State::WHOLE), (start.max(unknown_to), end, State::WHOLE)]);
    }
    spells
}

/// Each run that is kept only as a count is taken to have cost what the later ones did.
fn elided_share(timeline: &Timeline, elided: &Elided) -> u16 {
    let later = timeline.runs.iter().filter(|run| run.container == elided.container && run.start >= elided.end);
    let ended = later.filter(|run| run.end.is_some()).count().max(1);
    let spans = timeline.stages.iter().filter(|span| {
        span.container.as_ref() == Some(&elided.container) && span.start >= elided.end && span.end.is_some()
    });
    let down: Span = spans.filter(|span| is_down(timeline, span)).map(|span| span.seconds).sum();
    let runs: f64 = elided.endings.values().copied().map(f64::from).sum();
    let share = (down * (runs / ended as f64)).share_of(elided.end - elided.start);
    // Never whole, which would pass for a measurement.
    (share * f64::from(State::WHOLE)).round().min(f64::from(State::WHOLE - 1)) as u16
}

/// Where changes of readiness were dropped, the last stage before them seems to go on until the next that was kept.
fn dropped_flaps(Timeline { stages, gaps, as_of, .. }: &Timeline) -> Option<(Time, Time)> {
    let gap = gaps.iter().find(|gap| gap.reason == GapReason::Trimmed)?;
    stages.iter().filter(|span| span.stage == Stage::NotReady).nth(MANY_FLAPS - 1)?;
    let spans = stages.iter().filter(|span| matches!(span.stage, Stage::Ready | Stage::NotReady));
    let within = spans.filter_map(|span| Some((span.start.max(gap.start), span.end?.min(gap.end.unwrap_or(*as_of)))));
    within.filter(|(start, end)| start < end).max_by_key(|(start, end)| *end - *start)
}
