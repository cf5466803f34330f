use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::observation::{ContainerKind, RestartPolicy};
use podvitals_model::{Code, Severity, Span};

const PERCENT_OF_PERIODS: f64 = 5.0;
/// Fewer say nothing: the runtime's own start-up alone is throttled in a few.
const LEAST_PERIODS: u64 = 100;
/// The length of a quota period, unless kubelet is told otherwise.
const PERIOD: Span = Span::millis(100);
const LARGE_SHARE: f64 = 0.4;
/// Most programs are busy when they start, so the share means little before this.
const WARM_UP: Span = Span::secs(60);
/// Longer than the longest episode, so that one still under way counts.
const RECENT: Span = Span::secs(600);

/// The container was throttled in many of its CPU periods. That only hurts a service, and only if it takes much time.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let usage = run.usage().filter(|usage| usage.periods >= LEAST_PERIODS)?;
    let percent = 100.0 * usage.throttled_periods as f64 / usage.periods as f64;
    if percent <= pod.threshold(Code::CpuThrottled).unwrap_or(PERCENT_OF_PERIODS) {
        return None;
    }
    // Time summed over CPUs can exceed the periods that it fell in.
    let stood = usage.throttled_seconds.min(PERIOD * usage.throttled_periods as f64);
    let share = stood.share_of(usage.watched_seconds).min(1.0);
    let is_batch = pod.spec.restart_policy != RestartPolicy::Always || run.spec.kind == ContainerKind::Init;
    let hurts = share >= LARGE_SHARE && usage.watched_seconds >= WARM_UP && !is_batch;
    let limit = run.spec.resources.cpu_limit.or(pod.spec.resources.cpu_limit).map(|limit| format!("{limit}m "));
    let (first, last) = (run.facts.throttles.first(), run.facts.throttles.last());
    let severity = if hurts { Severity::Warning } else { Severity::Info };
    let draft =
        Draft::during_run(Code::CpuThrottled, severity, pod, run, first.map_or(run.start, |episode| episode.time))
            .active(run.end.is_none() && last.is_none_or(|episode| pod.now - episode.end < RECENT))
            .summary(format!(
                "{} stood throttled at its {}CPU limit for {:.0}% of the time",
                run.spec.name,
                limit.unwrap_or_default(),
                share * 100.0
            ))
            .note(format!("throttled in {} of {} periods ({percent:.0}%)", usage.throttled_periods, usage.periods))
            .note(format!(
                "{} throttled and {} of CPU used in {}",
                usage.throttled_seconds, usage.cpu_seconds, usage.watched_seconds
            ))
            .fix("If its speed matters, raise or remove resources.limits.cpu. The request alone keeps its share fair.");
    Some(draft)
}
