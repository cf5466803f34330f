//! The CPU request from the mean use, and the limit from throttling that hurt.

use podvitals_model::advice::Topic;
use podvitals_model::observation::Resources;
use podvitals_model::timeline::Usage;
use podvitals_model::{Alert, Severity, Span};

use crate::advice::recommendation::{Conclusion, Evidence, Recommendation};
use crate::advice::subject::{ENOUGH_RUNS, LONG_ENOUGH_TO_LOWER, Subject};
use crate::advice::window::Length;

/// Before this, the start outweighs the rest in a mean.
const LONG_ENOUGH: Span = Span::secs(300);

pub(super) fn advise<'a>(subject: &Subject<'a>) -> Recommendation<'a> {
    let Resources { cpu_request: request, cpu_limit: limit, .. } = subject.spec.resources;
    let advice = |conclusion| Recommendation::new(Topic::Cpu, Some(subject.spec), conclusion);
    let (hour, day) = (subject.window(Length::Hour), subject.window(Length::Day));
    let (of_hour, usages) = (subject.usages(hour), subject.usages(day));
    // The day's mean would hide a load that has just risen.
    let has_risen = longest(&of_hour) >= LONG_ENOUGH && mean(&of_hour) > mean(&usages);
    let (window, mean) = if has_risen { (hour, mean(&of_hour)) } else { (day, mean(&usages)) };
    // The series does not keep short bursts, and it is safer to lower a request by all that is known.
    let ever = subject.runs.iter().filter_map(|sample| sample.run.usage.as_ref());
    let peak = ever.chain(&usages).map(|usage| usage.cpu_peak_millicores).fold(mean, u32::max);
    let seen = Evidence::CpuUse { mean, peak, window };

    let mut hurt = subject.findings_at_limit(|resources| resources.cpu_limit.map(u64::from));
    hurt.retain(|finding| {
        finding.code.traits().alert == Some(Alert::ThrottlingHurts)
            && finding.severity > Severity::Info
            && day.holds(finding)
    });
    if !hurt.is_empty() {
        let (times, throttled) = (hurt.len(), usages.iter().map(|usage| usage.throttled_seconds).sum());
        let evidence = [Evidence::HeldBack { times, throttled, window: day }, seen];
        let pods_limit = subject.pod.resources.cpu_limit.unwrap_or(u32::MAX);
        let raised = limit.map(|limit| (limit, round(f64::from(limit) * 2.0).max(100).min(pods_limit)));
        let Some((from, to)) = raised.filter(|(from, to)| to > from) else {
            return advice(Conclusion::PodCpuLimit).because(evidence).samples(times);
        };
        let mut advice = advice(Conclusion::RaiseCpuLimit { from, to }).set("resources.limits.cpu", format!("{to}m"));
        // Equal values stay equal, so that the QoS class stays too.
        let wanted = if request == limit { to } else { round(mean.into()).min(to) };
        if request.is_none_or(|request| request < wanted) {
            advice = advice.set("resources.requests.cpu", format!("{wanted}m"));
        }
        return advice.because(evidence).lower_bound(times);
    }

    let watched = longest(&usages);
    if usages.is_empty() {
        return advice(Conclusion::NotSampled);
    } else if watched < LONG_ENOUGH && (mean == 0 || subject.finished(day) < ENOUGH_RUNS) {
        return advice(Conclusion::WatchedBriefly { watched, needed: LONG_ENOUGH }).samples(usages.len());
    }
    let to = round(f64::from(mean) * 1.2).min(limit.unwrap_or(u32::MAX));
    let advice = match request.or(subject.pod.resources.cpu_request) {
        Some(request) if request / 4 > peak.max(25) && watched >= LONG_ENOUGH_TO_LOWER => {
            advice(Conclusion::LowerCpu { request, enough: round(peak.into()) })
        }
        Some(reserved) if reserved >= mean.min(to) => advice(Conclusion::CpuFits { mean, request }),
        _ => advice(Conclusion::RaiseCpuRequest { from: request, to }).set("resources.requests.cpu", format!("{to}m")),
    };
    advice.because([seen]).samples(usages.len())
}

fn mean(usages: &[Usage]) -> u32 {
    let sum = |of: fn(&Usage) -> Span| usages.iter().map(of).sum::<Span>();
    let microcores = sum(|usage| usage.cpu_seconds).share_of(sum(|usage| usage.watched_seconds)) * 1e6;
    (microcores.round() as u32).div_ceil(1000)
}

fn longest(usages: &[Usage]) -> Span {
    usages.iter().map(|usage| usage.watched_seconds).max().unwrap_or_default()
}

fn round(millicores: f64) -> u32 {
    let step = if millicores > 200.0 { 50 } else { 10 };
    (millicores as u32).div_ceil(step).max(1).saturating_mul(step)
}
