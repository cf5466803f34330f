use podvitals_model::timeline::Interval;
use podvitals_model::{CauseCode, Code, Confidence, Severity, Span};

use crate::causes::Cause;
use crate::causes::memory::NoRoomForFiles;
use crate::draft::Draft;
use crate::lifecycle::{Episode, Pod, Run, episodes};

/// It reads back as much as its limit within this time.
const TURNOVER: Span = Span::secs(30);
/// Less is a cache that warms up again.
const LASTING: Span = Span::secs(20);
/// The share of the time that it must wait for those reads.
const STALLED: f64 = 0.01;

pub(crate) struct Thrashing<'a> {
    pub run: &'a Run<'a>,
    pub intervals: Vec<&'a Interval>,
}

/// The memory limit leaves so little for files that they are read from disk again and again.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let has_refaulted = || run.facts.totals.iter().any(|totals| totals.refaulted > 0);
    let Some(limit) = run.spec.resources.memory_limit.filter(|_| has_refaulted()) else { return Vec::new() };
    let is_thrashing = |interval: &&Interval| {
        let length = interval.end - interval.start;
        // A scan of files larger than any limit also refaults, but there it is not the heap that leaves no room.
        interval.memory_bytes >= limit / 2
            && interval.refaulted_bytes as f64 > limit as f64 * length.share_of(TURNOVER)
            && interval.pressure.is_none_or(|stalled| (stalled.memory + stalled.io).share_of(length) >= STALLED)
    };
    let draft = |episode: Episode<&'a Interval>| {
        let lasted: Span = episode.parts.iter().map(|interval| interval.end - interval.start).sum();
        let unreclaimable = episode.parts.last().filter(|_| lasted >= LASTING)?.memory_bytes;
        let room = NoRoomForFiles { container: run.spec, limit, unreclaimable };
        let evidence = Thrashing { run, intervals: episode.parts.clone() };
        let draft = Draft::of_episode(Code::MemoryThrashing, Severity::Warning, pod, run, &episode, evidence);
        Some(draft.because(Some(Cause::new(CauseCode::MemoryLimitTooLow, Confidence::Inferred, room))))
    };
    let intervals = run.series().iter().filter(is_thrashing);
    episodes(intervals, |interval| (interval.start, interval.end)).into_iter().filter_map(draft).collect()
}
