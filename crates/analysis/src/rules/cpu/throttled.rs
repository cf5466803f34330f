use podvitals_model::observation::{ContainerKind, RestartPolicy};
use podvitals_model::timeline::Interval;
use podvitals_model::{Code, ProbeKind, Severity, Span, Time};

use crate::draft::Draft;
use crate::lifecycle::{Episode, PERIOD, Pod, Run, Stall, episodes};

const PERCENT_OF_PERIODS: f64 = 5.0;
/// Fewer say nothing: the runtime's own start-up alone is throttled in a few.
const LEAST_PERIODS: u64 = 100;
/// A service is hurt if it stands for this share of one window.
const LARGE_SHARE: f64 = 0.4;
const WINDOW: Span = Span::secs(60);

pub(crate) struct CpuThrottled<'a> {
    pub run: &'a Run<'a>,
    /// The share of the time in which it stood.
    pub share: f64,
    /// The parts of its series that show it.
    pub intervals: Vec<&'a Interval>,
}

/// The container stood throttled for much of a minute, or was throttled in many of its periods for a while.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    let throttled: Vec<_> = run.series().iter().filter(|interval| interval.throttled_periods > 0).collect();
    let least_percent = pod.threshold(Code::CpuThrottled).unwrap_or(PERCENT_OF_PERIODS);
    let is_frequent = |intervals: &[&Interval]| {
        let sum = |of: fn(&Interval) -> u64| intervals.iter().map(|interval| of(interval) as f64).sum::<f64>();
        100.0 * sum(|interval| interval.throttled_periods) > least_percent * sum(|interval| interval.periods)
    };
    let during = |start: Time, end: Time| {
        throttled.iter().copied().filter(move |interval| interval.start < end && interval.end > start)
    };

    // Only a service is hurt by being slow.
    let is_service = pod.spec.restart_policy == RestartPolicy::Always && run.spec.kind != ContainerKind::Init;
    let mut heavy = if is_service && !throttled.is_empty() { heavy_episodes(pod, run, &throttled) } else { Vec::new() };
    if pod.threshold(Code::CpuThrottled).is_some() {
        heavy.retain(|episode| is_frequent(&during(episode.start, episode.end).collect::<Vec<_>>()));
    }
    let warnings = heavy.iter().map(|episode| {
        let sampled: Span =
            during(episode.start, episode.end).map(|interval| stall(interval).within(episode.start, episode.end)).sum();
        let share =
            sampled.max(run.throttled_between(episode.start, episode.end)).share_of(episode.end - episode.start);
        let evidence = CpuThrottled { run, share, intervals: during(episode.start, episode.end).collect() };
        Draft::of_episode(Code::CpuThrottled, Severity::Warning, pod, run, episode, evidence)
    });

    // All the lighter throttling of a run is one finding, since bursts cross the threshold all day.
    let is_apart = |interval: &Interval| {
        heavy.iter().all(|episode| interval.start >= episode.end + WINDOW || interval.end <= episode.start - WINDOW)
    };
    let light = throttled.iter().copied().filter(|interval| is_frequent(&[interval]) && is_apart(interval));
    let is_long = |episode: &Episode<&Interval>| {
        episode.parts.iter().map(|interval| interval.periods).fold(0, u64::saturating_add) >= LEAST_PERIODS
    };
    let light: Vec<_> = episodes(light, |interval| (interval.start, interval.end))
        .into_iter()
        .filter(is_long)
        .flat_map(|episode| episode.parts)
        .collect();
    let note = light.first().zip(light.last()).map(|(first, last)| {
        let stood: Span = light.iter().map(|interval| stall(interval).stood).sum();
        let share = stood.share_of(light.iter().map(|interval| interval.end - interval.start).sum());
        let start = run
            .stalls()
            .iter()
            .find(|stall| stall.end > first.start)
            .map_or(first.start, |stall| stall.start.min(first.end));
        let whole = Episode::<()> { start, end: last.end, parts: Vec::new() };
        Draft::of_episode(
            Code::CpuThrottled,
            Severity::Info,
            pod,
            run,
            &whole,
            CpuThrottled { run, share, intervals: light.clone() },
        )
    });
    warnings.chain(note).collect()
}

/// The kernel's episodes show trouble at once, and the series shows it where those were dropped or never seen.
fn heavy_episodes(pod: &Pod, run: &Run, throttled: &[&Interval]) -> Vec<Episode<Stall>> {
    // Most programs are busy when they start, and a slow start has a finding of its own.
    let has_start = run.spec.probes.iter().any(|probe| probe.kind != ProbeKind::Liveness);
    let serving = run.first_ready(pod).filter(|_| has_start).unwrap_or(run.start);
    if run.end.unwrap_or(pod.now) - serving < WINDOW {
        return Vec::new();
    }
    let sampled: Vec<_> = throttled.iter().map(|interval| stall(interval)).collect();
    let heavy = |stalls: &[Stall]| -> Vec<Stall> {
        let stood =
            |from: Time| stalls.iter().map(|stall| stall.within(from.max(serving), from + WINDOW)).sum::<Span>();
        let is_heavy = |stall: &Stall| {
            stall.end > serving
                && stall.stood.share_of(stall.end - stall.start) >= LARGE_SHARE / 2.0
                && stood(stall.start).max(stood(stall.end - WINDOW)) >= WINDOW * LARGE_SHARE
        };
        stalls
            .iter()
            .copied()
            .filter(is_heavy)
            .map(|stall| Stall { start: stall.start.max(serving), ..stall })
            .collect()
    };
    let traced = heavy(run.stalls());
    // An interval's edges are only as exact as its samples, so it counts for what no episode covers.
    let is_covered = |stall: &Stall| run.throttled_between(stall.start, stall.end) >= stall.stood * 0.8;
    let untraced = heavy(&sampled).into_iter().filter(|stall| !is_covered(stall));
    episodes(traced.into_iter().chain(untraced), |stall| (stall.start, stall.end))
}

fn stall(interval: &Interval) -> Stall {
    // Time summed over CPUs can exceed the periods that it fell in.
    let stood =
        interval.throttled_seconds.min(PERIOD * interval.throttled_periods as f64).min(interval.end - interval.start);
    Stall { start: interval.start, end: interval.end, stood }
}
