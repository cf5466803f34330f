use podvitals_model::observation::RestartPolicy;
use podvitals_model::{Code, ProbeKind, Severity, Span, Time};

use crate::draft::Draft;
use crate::lifecycle::{Pod, QUIET, Run};

const PERCENT_OF_START: f64 = 40.0;
/// A start that loses less than this is not worth anyone's time.
const NOTABLE: Span = Span::secs(5);

pub(crate) struct StartThrottled<'a> {
    pub run: &'a Run<'a>,
    pub ready: Option<Time>,
    pub throttled: Span,
    pub took: Span,
}

/// Throttling took much of the time from the first exec to ready.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    // Without a probe, ready only says that kubelet has noticed the container.
    run.spec.probes.iter().find(|probe| probe.kind != ProbeKind::Liveness)?;
    let last = run.stalls().last()?.end;
    let ready = run.first_ready(pod);
    // A start that never ends is not made good by the idle time that follows.
    let is_stale = ready.is_none() && run.working_until(pod.now) - last >= QUIET;
    let until = ready.unwrap_or(if is_stale { last } else { run.working_until(pod.now) });
    let (took, throttled) = (until - run.start, run.throttled_between(run.start, until));
    if throttled < NOTABLE
        || 100.0 * throttled.share_of(took) < pod.threshold(Code::StartThrottled).unwrap_or(PERCENT_OF_START)
    {
        return None;
    }
    let severity = if pod.spec.restart_policy == RestartPolicy::Always { Severity::Warning } else { Severity::Info };
    let end = (ready.is_some() || is_stale || run.end.is_some()).then_some(until);
    Some(
        Draft::of_state(
            Code::StartThrottled,
            severity,
            pod,
            (run.start, end),
            StartThrottled { run, ready, throttled, took },
        )
        .in_run(run),
    )
}
