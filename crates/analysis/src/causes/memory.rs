//! How memory came to reach a limit: steadily, in a jump, or because the limit has the wrong unit.

use podvitals_model::observation::{ContainerSpec, OomScope};
use podvitals_model::{CauseCode, Confidence, Span, Time};

use crate::draft::Cause;
use crate::lifecycle::{OomIncident, Run};

/// A shorter rise is a burst.
const STEADY: Span = Span::secs(20);
/// A kill this soon after the start is of a program that never fitted.
const AT_START: Span = Span::secs(10);
/// A sample that is older than this does not show how fast memory rose.
const RECENT: Span = Span::secs(30);

/// A time, and the bytes in use then.
pub(crate) type Point = (Time, u64);

pub(crate) struct Leak<'a> {
    pub run: &'a Run<'a>,
    pub from: Point,
    pub to: Point,
    pub is_jvm: bool,
}

pub(crate) struct Spike<'a> {
    pub run: &'a Run<'a>,
    /// The last sample, unless it rose at once at the start.
    pub from: Option<Point>,
    pub to: Point,
    pub scope: OomScope,
    pub is_jvm: bool,
}

/// The containers whose limit is a number of millibytes.
pub(crate) struct WrongUnit<'a>(pub Vec<(&'a ContainerSpec, u64)>);

/// The limit leaves too little for the page cache.
pub(crate) struct NoRoomForFiles<'a> {
    pub container: &'a ContainerSpec,
    pub limit: u64,
    pub unreclaimable: u64,
}

pub(crate) fn wrong_unit<'a>(containers: impl IntoIterator<Item = &'a ContainerSpec>) -> Option<Cause<'a>> {
    let wrong: Vec<_> = containers.into_iter().filter_map(|spec| Some((spec, spec.millibyte_limit?))).collect();
    (!wrong.is_empty()).then(|| Cause::new(CauseCode::MemoryLimitUnit, Confidence::Observed, WrongUnit(wrong)))
}

/// The shape of the memory curve before an OOM kill, where it has a clear one.
pub(crate) fn of_kill<'a>(run: &'a Run<'a>, incident: &OomIncident) -> Option<Cause<'a>> {
    let samples = samples(run, incident);
    let own_limit =
        incident.kill.limit.or(run.spec.resources.memory_limit).filter(|_| incident.scope == OomScope::Container);
    let charged = incident.kill.charged.map(|charged| charged.anon.saturating_add(charged.shmem));
    let used = charged.max(incident.anon).or(own_limit)?.max(samples.last().map_or(0, |(_, bytes)| *bytes));
    // Under a limit that it shares, it is measured against its own size.
    let (to, limit) = ((incident.time, used), own_limit.unwrap_or(used));
    let is_jvm = incident.kill.victim.name == "java";

    if let Some(from) = (0..samples.len()).map(|start| &samples[start..]).find(|rise| is_steady(rise, to, limit)) {
        return Some(Cause::new(CauseCode::MemoryLeak, Confidence::Inferred, Leak { run, from: from[0], to, is_jvm }));
    }
    let from = match samples[..] {
        // The victim of a shared limit may just have been the last to start.
        _ if to.0 - run.start <= AT_START => own_limit.filter(|limit| used >= limit / 2).map(|_| None)?,
        [.., before, last] if rate(last, to) < rate(before, last) * 2.0 => return None,
        [.., last] if to.0 - last.0 <= RECENT && used - last.1 >= limit / 4 => Some(last),
        _ => return None,
    };
    let spike = Spike { run, from, to, scope: incident.scope, is_jvm };
    Some(Cause::new(CauseCode::MemorySpike, Confidence::Inferred, spike))
}

/// In bytes a second.
pub(crate) fn rate(from: Point, to: Point) -> f64 {
    (to.1 as f64 - from.1 as f64) / (to.0 - from.0).as_secs().max(0.001)
}

fn samples(run: &Run, incident: &OomIncident) -> Vec<Point> {
    // In a group kill only the first has the curve.
    let kills = run.facts.ooms.iter().filter(|kill| kill.time <= incident.kill.time.max(incident.time));
    let curve = kills.map(|kill| &kill.fact.curve).rfind(|curve| !curve.is_empty()).into_iter().flatten().copied();
    let series = run.facts.samples.iter().chain(&run.facts.totals).map(|totals| (totals.time, totals.memory));
    let mut samples: Vec<_> = curve.chain(series).filter(|(time, bytes)| *time < incident.time && *bytes > 0).collect();
    samples.sort();
    samples.dedup_by(|later, earlier| later.0 - earlier.0 < Span::millis(500));
    samples
}

/// Whether the samples rise about evenly, with no real fall, and the kill is where that leads.
fn is_steady(samples: &[Point], kill: Point, limit: u64) -> bool {
    let &[first, _, .., last] = samples else { return false };
    let (length, rise, limit) = (kill.0 - first.0, kill.1 as f64 - first.1 as f64, limit as f64);
    if length < STEADY || rise < limit / 5.0 {
        return false;
    }
    let steps = || samples.iter().copied().zip(samples[1..].iter().copied().chain([kill]));
    let bytes_at = |share: f64| {
        let time = first.0 + length * share;
        let step = steps().find(|(_, to)| to.0 >= time);
        step.map_or(kill.1 as f64, |(from, to)| from.1 as f64 + rate(from, to) * (time - from.0).as_secs())
    };
    let thirds = [first.1 as f64, bytes_at(1.0 / 3.0), bytes_at(2.0 / 3.0), kill.1 as f64];
    let expected = rate(first, last) * (kill.0 - last.0).as_secs();
    thirds.array_windows().all(|[from, to]| (0.2..=0.5).contains(&((to - from) / rise)))
        && steps().all(|(from, to)| (from.1.saturating_sub(to.1) as f64) < limit / 10.0)
        && kill.1 as f64 - last.1 as f64 <= expected * 2.0 + limit / 10.0
}
