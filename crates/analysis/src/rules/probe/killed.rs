use podvitals_model::observation::{Collector, Probe};
use podvitals_model::{Code, ProbeKind, Severity, Span, Trigger};

use crate::causes::probe::{ProbeDiagnosis, ProbeFailure, diagnose};
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

/// From the last failed probe to the first sign of the stop.
const KUBELET_DELAY: Span = Span::secs(5);

pub(crate) struct ProbeKill<'a> {
    pub stop: &'a Stop<'a>,
    pub diagnosis: ProbeDiagnosis<'a>,
}

/// Kubelet stopped the run because of its liveness or startup probe.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = run.stop.as_ref()?;
    let probe = run.spec.probe(match stop.trigger {
        Trigger::Liveness => ProbeKind::Liveness,
        Trigger::Startup => ProbeKind::Startup,
        _ => return None,
    })?;
    // A check that runs out of time can put off the next.
    let tries = probe.period.max(probe.timeout) * f64::from(probe.failure_threshold) + probe.timeout;
    let is_startup = probe.kind == ProbeKind::Startup;
    let failure = ProbeFailure {
        run,
        probe,
        since: (stop.requested - tries).max(run.start),
        until: stop.requested,
        has_passed: !is_startup && has_passed(pod, run, stop, probe),
        is_start: is_startup || never_passed(pod, run, stop, probe),
        is_fatal: true,
    };
    let diagnosis = diagnose(pod, failure);
    let code = match probe.kind {
        ProbeKind::Startup => Code::StartupFailed,
        _ if diagnosis.was_starting => Code::KilledWhileStarting,
        _ => Code::LivenessFailed,
    };
    let cause = diagnosis.cause.clone();
    let draft = Draft::of_run(code, Severity::Critical, pod, run, ProbeKill { stop, diagnosis }).because(cause);
    Some(draft.confidence(stop.confidence).needs_hub(stop.signal.is_none() && stop.hook.is_none()))
}

/// By the kernel's count, by a readiness probe that asks the same, or because the run lived well beyond what failures alone allow.
fn has_passed(pod: &Pod, run: &Run, stop: &Stop, liveness: &Probe) -> bool {
    let started_up = run.spec.probe(ProbeKind::Startup).and(run.started_up());
    let first_try =
        (run.start + liveness.initial_delay).max(started_up.or(run.reported_running()).unwrap_or(run.start));
    let longest = liveness.period.max(liveness.timeout) * (f64::from(liveness.failure_threshold) + 1.0);
    let is_alike = |other: &Probe| {
        (&other.action, other.is_https, other.has_host) == (&liveness.action, liveness.is_https, liveness.has_host)
    };
    let seems_so = stop.requested > first_try + longest + KUBELET_DELAY * 3.0
        || (run.spec.probe(ProbeKind::Readiness).is_some_and(is_alike) && run.first_ready(pod).is_some());
    run.command_totals(&liveness.action).map_or(seems_so, |totals| totals.runs > totals.failures)
}

/// With no startup probe: it never passed its readiness probe, or liveness failed from its very first try.
fn never_passed(pod: &Pod, run: &Run, stop: &Stop, liveness: &Probe) -> bool {
    if run.spec.probe(ProbeKind::Startup).is_some() || run.facts.created.is_none() && run.is_traced() {
        return false;
    }
    let has_passed = run.command_totals(&liveness.action).map(|totals| totals.runs > totals.failures);
    if run.spec.probe(ProbeKind::Readiness).is_some() {
        return run.first_ready(pod).is_none() && !pod.was_blind(Collector::PodWatch, run.start, stop.requested);
    }
    let first_try = (run.start + liveness.initial_delay).max(run.reported_running().unwrap_or(run.start));
    let earliest = first_try + liveness.period * f64::from(liveness.failure_threshold);
    has_passed.map_or(stop.requested <= earliest + KUBELET_DELAY, |has_passed| !has_passed)
}
