//! The CPU request from the mean use, and the limit from throttling that hurt.

use super::{LONG_ENOUGH_TO_LOWER, Subject};
use crate::advice::build::Build;
use crate::render::count;
use podvitals_model::advice::{Advice, Topic, Verdict};
use podvitals_model::observation::Resources;
use podvitals_model::{Code, Severity, Span};

/// Before this, the start outweighs the rest in a mean.
const LONG_ENOUGH: Span = Span::secs(300);
const THROTTLING: [Code; 3] = [Code::CpuThrottled, Code::StartThrottled, Code::ProbeThrottled];

pub(super) fn advise(subject: &Subject) -> Option<Advice> {
    let spec = subject.spec;
    let (name, Resources { cpu_request: request, cpu_limit: limit, .. }) = (&spec.name, spec.resources);
    let advice = |verdict, summary: String| Advice::new(Topic::Cpu, Some(spec), verdict, summary);
    let sum = |of: fn(&podvitals_model::timeline::Usage) -> Span| subject.usages().map(of).sum::<Span>();
    let mean = (sum(|usage| usage.cpu_seconds).share_of(sum(|usage| usage.watched_seconds)) * 1000.0).ceil() as u32;
    let peak = subject.usages().map(|usage| usage.cpu_peak_millicores).max().unwrap_or(0).max(mean);
    let seen = format!("It uses {mean}m on average, and {peak}m at most between two samples.");

    let was_hurt =
        |sample: &&super::Sample| sample.finding(&THROTTLING).is_some_and(|found| found.severity > Severity::Info);
    let hurt = subject.runs.iter().filter(was_hurt).count();
    if let Some(limit) = limit.filter(|_| hurt > 0) {
        let new = round(f64::from(limit) * 2.0).max(100);
        let mut advice =
            advice(Verdict::Change, format!("Raise the CPU limit of {name} from {limit}m to {new}m, or remove it"));
        advice = advice.set(Some(spec), "resources.limits.cpu", format!("{new}m"));
        // Equal values stay equal, so that the QoS class stays too.
        let wanted = if request == Some(limit) { new } else { round(mean.into()).min(new) };
        if request.is_none_or(|request| request < wanted) {
            advice = advice.set(Some(spec), "resources.requests.cpu", format!("{wanted}m"));
        }
        let throttled =
            format!("The limit held back {}, for {} in all.", count(hurt, "run"), sum(|usage| usage.throttled_seconds));
        return Some(advice.because([throttled, seen]).lower_bound(hurt));
    }

    let (samples, watched) = (subject.usages().count(), subject.longest_watched());
    let finished = subject.runs.iter().filter(|sample| sample.run.exit_code == Some(0) && sample.run.stop.is_none());
    if watched < LONG_ENOUGH && (mean == 0 || finished.count() < super::ENOUGH_RUNS) {
        let summary = format!("{name}'s CPU was watched for {watched} of the {LONG_ENOUGH} needed");
        return Some(advice(Verdict::NotEnoughData, summary).measured(samples));
    }
    let has = request.map_or("no request".to_owned(), |request| format!("a request of {request}m"));
    let wanted = round(f64::from(mean) * 1.2).min(limit.unwrap_or(u32::MAX));
    let advice = match request.or(subject.pod.resources.cpu_request) {
        Some(request) if request / 4 > peak.max(25) && watched >= LONG_ENOUGH_TO_LOWER => {
            let enough = round(peak.into());
            advice(
                Verdict::Review,
                format!("{name} requests {request}m, and {enough}m would do if its busiest time was watched"),
            )
        }
        Some(request) if request >= mean.min(wanted) => {
            advice(Verdict::Keep, format!("{name} uses {mean}m, with {has}"))
        }
        _ => advice(Verdict::Change, format!("Give {name} a CPU request of {wanted}m; it has {has}")).set(
            Some(spec),
            "resources.requests.cpu",
            format!("{wanted}m"),
        ),
    };
    Some(advice.because([seen]).measured(samples))
}

fn round(millicores: f64) -> u32 {
    let step = if millicores > 200.0 { 50 } else { 10 };
    (millicores as u32).div_ceil(step).max(1).saturating_mul(step)
}
