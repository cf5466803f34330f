use crate::lifecycle::{Pod, Run, Stop};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{KubeEventKind, Probe, WaitStatus};
use podvitals_model::{Code, ProbeKind, Severity, Span, Trigger};

/// From the last failed probe to the first sign of the stop.
const KUBELET_DELAY: Span = Span::secs(5);
const SHOWN: usize = 3;

/// Kubelet stopped the run because of its liveness or startup probe.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref()?;
    let probe = run.spec.probe(match stop.trigger {
        Trigger::Liveness => ProbeKind::Liveness,
        Trigger::Startup => ProbeKind::Startup,
        _ => return None,
    })?;
    let (name, action, lived) = (&run.spec.name, &probe.action, stop.requested - run.start);
    let (code, summary, fix) = match probe.kind {
        ProbeKind::Startup => (
            Code::StartupFailed,
            format!("{name} did not pass its startup probe ({action}) in {lived}, so kubelet stopped it"),
            format!(
                "If it needs more than {} to start, raise startupProbe.failureThreshold. Otherwise check what the \
                 probe asks for.",
                probe.budget()
            ),
        ),
        _ if was_starting(pod, run, stop, probe) => (
            Code::KilledWhileStarting,
            format!("The liveness probe ({action}) stopped {name} after {lived}, before it had finished starting"),
            format!("Add a startupProbe that covers the slowest start: liveness alone allows only {}.", probe.budget()),
        ),
        _ => (
            Code::LivenessFailed,
            format!("{name} failed its liveness probe ({action}) after {lived}, so kubelet stopped it"),
            "Find out why it stopped answering. If it was only slow, or a dependency was down, raise \
             livenessProbe.timeoutSeconds or failureThreshold, and probe only the process itself."
                .into(),
        ),
    };
    let exits = action.digest().into_iter().flat_map(|digest| run.exits_of(digest).rev());
    let failures =
        exits.filter(|exit| exit.time <= stop.requested).take_while(|exit| exit.status != WaitStatus::Exited(0));
    let is_failure =
        |kind| matches!(kind, KubeEventKind::ProbeFailed(k) | KubeEventKind::ProbeTimedOut(k) if k == probe.kind);
    let draft = Draft::of_run(code, Severity::Critical, pod, run)
        .confidence(stop.confidence)
        .needs_hub(stop.signal.is_none() && stop.hook.is_none())
        .summary(summary)
        .start(run)
        .moments(run.first_ready(pod).map(|time| (time, "ready".into())))
        .moments(failures.take(SHOWN).map(|exit| (exit.time, say::exit(run, &exit))))
        .events(run.events(pod, is_failure).next_back())
        .stop(run, stop)
        .end(run)
        .note(say::probe(probe))
        .fix(fix);
    Some(draft)
}

/// With no startup probe: it never passed its readiness probe, or liveness failed from its very first try.
fn was_starting(pod: &Pod, run: &Run, stop: &Stop, liveness: &Probe) -> bool {
    if run.spec.probe(ProbeKind::Startup).is_some() || run.facts.created.is_none() && run.is_traced() {
        return false;
    }
    let has_passed = run.command_totals(&liveness.action).map(|totals| totals.runs > totals.failures);
    if run.spec.probe(ProbeKind::Readiness).is_some() {
        return run.first_ready(pod).is_none() && !pod.watch_was_blind(run.start, stop.requested);
    }
    let first_try = (run.start + liveness.initial_delay).max(run.reported_running().unwrap_or(run.start));
    let earliest = first_try + liveness.period * f64::from(liveness.failure_threshold);
    has_passed.map_or(stop.requested <= earliest + KUBELET_DELAY, |has_passed| !has_passed)
}
