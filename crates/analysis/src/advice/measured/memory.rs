//! The memory request and limit, from the peak without reclaimable cache.

use podvitals_model::advice::Topic;
use podvitals_model::observation::Resources;
use podvitals_model::timeline::{Finding, Usage};
use podvitals_model::{Alert, CauseCode, Code, Death, Span, units};

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation};
use crate::advice::subject::{LONG_ENOUGH_TO_LOWER, Sample, Subject};
use crate::advice::window::{Length, Window};

const MIB: u64 = 1 << 20;
/// A peak only grows with more watching, so a short look is enough to raise a value.
const LONG_ENOUGH: Span = Span::secs(60);

pub(super) fn advise<'a>(subject: &Subject<'a>) -> Recommendation<'a> {
    let Resources { memory_request: request, memory_limit: limit, .. } = subject.spec.resources;
    let window = subject.window(Length::Week);
    let usages = subject.usages(window);
    let mut kills = subject.findings_at_limit(|resources| resources.memory_limit);
    let is_thrashing = kills.iter().any(|finding| finding.code == Code::MemoryThrashing && window.holds(finding));
    kills.retain(|finding| finding.code.traits().alert == Some(Alert::OomKill));
    let (kills, old): (Vec<_>, Vec<_>) = kills.into_iter().partition(|finding| window.holds(finding));
    let (by_node, kills): (Vec<_>, Vec<_>) =
        kills.into_iter().partition(|finding| finding.code.traits().death == Some(Death::OfNode));
    let context = context(subject, &usages, &kills);

    let doubled = || {
        let fits_pod = |limit: &u64| subject.pod.resources.memory_limit.is_none_or(|of_pod| of_pod / 2 >= *limit);
        match limit.filter(fits_pod) {
            Some(limit) => raise(subject, limit.max(request.unwrap_or(0)), Some(round(limit as f64 * 2.0))),
            None => advice(subject, Conclusion::PodMemoryLimit),
        }
    };
    if !kills.is_empty() {
        let causes = kills.iter().filter_map(|finding| Some((finding.lasted_until(), finding.cause.as_ref()?.code)));
        let leaks = causes.max().is_some_and(|(_, latest)| latest == CauseCode::MemoryLeak);
        // Of a count that reaches back further, only the last is known to be in the window.
        let counts = kills.iter().map(|finding| if finding.time >= window.start() { finding.count } else { 1 });
        let kills = counts.fold(0, u32::saturating_add);
        let evidence = [Evidence::OomKills { kills, window }].into_iter().chain(context);
        if leaks {
            return advice(subject, Conclusion::MemoryLeaks).because(evidence).samples(kills);
        }
        return doubled().because(evidence).lower_bound(kills).because([Evidence::MayLeak]);
    } else if is_thrashing {
        return doubled().because([Evidence::Thrashed { window }]).because(context).lower_bound(usages.len());
    }

    let last_kill = old.iter().map(|finding| finding.lasted_until()).max();
    let peak = subject.runs_in(window).filter_map(|sample| peak(sample, window)).max().unwrap_or(0);
    let watched = usages.iter().map(|usage| usage.watched_seconds).max().unwrap_or_default();
    if peak == 0 {
        return advice(subject, Conclusion::NotSampled);
    } else if watched < LONG_ENOUGH && by_node.is_empty() && subject.finished(window) == 0 {
        return advice(subject, Conclusion::WatchedBriefly { watched, needed: LONG_ENOUGH }).samples(usages.len());
    }
    let is_tight = limit.is_some_and(|limit| peak as f64 > limit as f64 * 0.85);
    let is_unrequested = request.or(subject.pod.resources.memory_request).is_none_or(|request| request < peak);
    // It is safer to lower a request by all that is known than by one week.
    let ever = subject.runs.iter().filter_map(|sample| sample.run.usage.as_ref());
    let most = ever.map(|usage| usage.memory_peak_bytes).fold(peak, u64::max);
    let is_lavish = |request: &u64| request / 3 > most.max(32 * MIB) && watched >= LONG_ENOUGH_TO_LOWER;
    let advice = if is_tight || is_unrequested {
        let wanted = round(peak as f64 * 1.15).max(request.unwrap_or(0));
        raise(subject, wanted, is_tight.then(|| round(peak as f64 * 1.5)))
    } else if let Some(request) = request.filter(|request| is_lavish(request) && last_kill.is_none()) {
        advice(subject, Conclusion::LowerMemory { request, enough: round(most as f64 * 1.5) })
    } else {
        advice(subject, Conclusion::MemoryFits { peak, settings: (request, limit) })
    };
    advice
        .because([Evidence::Peak { bytes: peak, watched, window }])
        .because(last_kill.map(|time| Evidence::OldOomKill { ago: window.end - time + window.idle }))
        .because(context)
        .samples(usages.len())
}

/// Where the series is too coarse to tell when a run peaked, an OOM kill from before the window tells.
fn peak(sample: Sample, window: Window) -> Option<u64> {
    let peak = sample.run.usage_since(window.start())?.memory_peak_bytes;
    let series = &sample.run.series;
    let at_kill = sample.finding(&[Code::OomChild]).filter(|kill| !window.holds(kill)).and_then(|kill| {
        series.iter().find(|interval| interval.end >= kill.lasted_until()).map(|interval| interval.memory_peak_bytes)
    });
    let within = series.iter().filter(|interval| interval.end > window.start());
    if at_kill == Some(peak) { within.map(|interval| interval.memory_bytes).max() } else { Some(peak) }
}

fn advice<'a>(subject: &Subject<'a>, conclusion: Conclusion<'a>) -> Recommendation<'a> {
    Recommendation::new(Topic::Memory, Some(subject.spec), conclusion)
}

fn raise<'a>(subject: &Subject<'a>, request: u64, limit: Option<u64>) -> Recommendation<'a> {
    let old = subject.spec.resources;
    // Equal values stay equal, so that the QoS class stays too.
    let request = limit.filter(|_| old.memory_request == old.memory_limit).unwrap_or(request);
    let request = limit.or(old.memory_limit).map_or(request, |limit| request.min(limit));
    let (from, to) = ((old.memory_request, old.memory_limit), (Some(request), limit.or(old.memory_limit)));
    let mut advice = advice(subject, Conclusion::RaiseMemory { from, to });
    for (field, new, old) in [("requests", to.0, from.0), ("limits", to.1, from.1)] {
        if let Some(new) = new.filter(|new| Some(*new) != old) {
            advice = advice.set(&format!("resources.{field}.memory"), units::quantity(new));
        }
    }
    advice
}

fn round(bytes: f64) -> u64 {
    let step = if bytes > (8192 * MIB) as f64 {
        1024 * MIB
    } else if bytes > (1024 * MIB) as f64 {
        128 * MIB
    } else {
        16 * MIB
    };
    (bytes as u64).div_ceil(step).saturating_mul(step)
}

/// What else counts against the limit, or depends on it.
fn context(subject: &Subject, usages: &[Usage], kills: &[&Finding]) -> Vec<Evidence<'static>> {
    let bytes = usages.iter().map(|usage| usage.tmpfs_peak_bytes).max().unwrap_or(0);
    // While runc starts a container, its own copy of itself counts as some 10Mi of shared memory.
    let least = if subject.pod.memory_volumes.is_empty() { 32 * MIB } else { MIB };
    let tmpfs = if kills.iter().any(|finding| finding.code == Code::OomTmpfs) {
        Some(Evidence::MostlyTmpfs)
    } else {
        (bytes >= least).then_some(Evidence::Tmpfs { bytes })
    };
    let is_jvm = subject.runs.iter().any(|sample| sample.run.programs.iter().any(|program| program == "java"));
    tmpfs.into_iter().chain(is_jvm.then_some(Evidence::Jvm)).collect()
}
