use podvitals_model::observation::{Collector, Probe, WaitStatus};
use podvitals_model::{Code, ProbeKind, Severity, Span, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

/// From the last failed probe to the first sign of the stop.
const KUBELET_DELAY: Span = Span::secs(5);

pub(crate) struct ProbeKill<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub probe: &'a Probe,
    /// What shows that more time would not have helped.
    pub flaw: Option<Flaw<'a>>,
    pub never_passed: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Flaw<'a> {
    /// A server was up, and gave this answer, such as `HTTP 401`.
    Answer(&'a str),
    /// The probe's own command cannot run.
    Command,
}

/// Kubelet stopped the run because of its liveness or startup probe.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = run.stop.as_ref()?;
    let probe = run.spec.probe(match stop.trigger {
        Trigger::Liveness => ProbeKind::Liveness,
        Trigger::Startup => ProbeKind::Startup,
        _ => return None,
    })?;
    let (flaw, never_passed) = (flaw(pod, run, stop, probe), never_passed(pod, run, stop, probe));
    let code = match probe.kind {
        ProbeKind::Startup => Code::StartupFailed,
        _ if never_passed && flaw.is_none() => Code::KilledWhileStarting,
        _ => Code::LivenessFailed,
    };
    let draft = Draft::of_run(code, Severity::Critical, pod, run, ProbeKill { run, stop, probe, flaw, never_passed });
    Some(draft.confidence(stop.confidence).needs_hub(stop.signal.is_none() && stop.hook.is_none()))
}

fn flaw<'a>(pod: &Pod<'a>, run: &Run, stop: &Stop, probe: &Probe) -> Option<Flaw<'a>> {
    let Some(digest) = probe.action.digest() else {
        let last = run.probe_events(pod, probe.kind).next_back()?;
        return last.message.starts_with("HTTP ").then_some(Flaw::Answer(&last.fact.message));
    };
    let cannot_run = match run.exits_of(digest).rfind(|exit| exit.time <= stop.requested) {
        Some(exit) => matches!(exit.status, WaitStatus::Exited(126 | 127)),
        None => run.failed_entries().any(|entry| entry.time <= stop.requested),
    };
    cannot_run.then_some(Flaw::Command)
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
