use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::observation::RestartPolicy;
use podvitals_model::{Code, ProbeKind, Severity, Span};

const PERCENT_OF_START: f64 = 40.0;
/// A start that loses less than this is not worth anyone's time.
const NOTABLE: Span = Span::secs(5);

/// Throttling took much of the time from the first exec to ready.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    // Without a probe, ready only says that kubelet has noticed the container.
    run.spec.probes.iter().find(|probe| probe.kind != ProbeKind::Liveness)?;
    let ready = run.first_ready(pod);
    let until = ready.unwrap_or(run.working_until(pod.now));
    let (took, throttled) = (until - run.start, run.throttled_between(run.start, until));
    let percent = 100.0 * throttled.share_of(took);
    if throttled < NOTABLE || percent < pod.threshold(Code::StartThrottled).unwrap_or(PERCENT_OF_START) {
        return None;
    }
    let is_batch = pod.spec.restart_policy != RestartPolicy::Always;
    let severity = if is_batch { Severity::Info } else { Severity::Warning };
    let draft = Draft::during_run(Code::StartThrottled, severity, pod, run, run.start)
        .active(ready.is_none() && run.end.is_none())
        .summary(format!("{} stood CPU-throttled for {throttled} of its {took} start ({percent:.0}%)", run.spec.name))
        .start(run)
        .moments(ready.map(|time| (time, "ready".into())))
        .notes(run.spec.resources.cpu_limit.map(|limit| format!("its CPU limit is {limit}m")))
        .fix("Raise or remove resources.limits.cpu: starting takes more CPU than running.");
    Some(draft)
}
