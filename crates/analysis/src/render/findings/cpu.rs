//! CPU throttling in words.

use podvitals_model::Span;
use podvitals_model::timeline::{Finding, Interval};

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{Pod, Run};
use crate::render::explanation::tense;
use crate::rules::cpu::start_throttled::StartThrottled;
use crate::rules::cpu::throttled::CpuThrottled;

impl Evidence for StartThrottled<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { run, ready, throttled, took } = *self;
        let percent = 100.0 * throttled.share_of(took);
        Explanation::new(format!(
            "{} was CPU-throttled for {throttled} of its {took} start ({percent:.0}%)",
            run.spec.name
        ))
        .start(run)
        .moments(ready.map(|time| (time, "ready".into())))
        .notes(run.spec.resources.cpu_limit.map(|limit| format!("its CPU limit is {limit}m")))
        .fix(format!("Raise or remove {}: starting takes more CPU than running.", limit(pod, run).1))
    }
}

impl Evidence for CpuThrottled<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let Self { run, share, intervals } = self;
        let (limit, field) = limit(pod, run);
        let sum = |of: fn(&Interval) -> u64| intervals.iter().map(|interval| of(interval)).fold(0, u64::saturating_add);
        let time = |of: fn(&Interval) -> Span| intervals.iter().map(|interval| of(interval)).sum::<Span>();
        let (throttled, periods) = (sum(|interval| interval.throttled_periods), sum(|interval| interval.periods));
        Explanation::new(format!(
            "{} {} throttled at {limit} for {:.0}% of the time",
            run.spec.name,
            tense(finding, "is", "was"),
            share.min(1.0) * 100.0
        ))
        .note(format!(
            "throttled in {throttled} of {periods} periods ({:.0}%)",
            100.0 * throttled as f64 / periods.max(1) as f64
        ))
        .note(format!(
            "{} throttled and {} of CPU used in {}",
            time(|interval| interval.throttled_seconds),
            time(|interval| interval.cpu_seconds),
            time(|interval| interval.end - interval.start)
        ))
        .fix(format!(
            "If its speed matters, raise or remove {field}. Its CPU request still guarantees its share of the node."
        ))
    }
}

/// The limit that holds the run back, and its field.
fn limit(pod: &Pod, run: &Run) -> (String, &'static str) {
    match (run.spec.resources.cpu_limit, pod.spec.resources.cpu_limit) {
        (Some(own), of_pod) if of_pod.is_none_or(|of_pod| own < of_pod) => {
            (format!("its {own}m CPU limit"), "resources.limits.cpu")
        }
        (_, Some(of_pod)) => (format!("the pod's {of_pod}m CPU limit"), "the pod's spec.resources.limits.cpu"),
        _ => ("its CPU limit".into(), "resources.limits.cpu"),
    }
}
