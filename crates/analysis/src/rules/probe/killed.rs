use podvitals_model::observation::{Action, Collector, KubeEventKind, Listener, Probe, WaitStatus};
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
    /// The probe's port is open only on this loopback address.
    Loopback(&'a Listener),
    /// The probe's port was never opened, and this one was.
    OtherPort(&'a Listener),
    /// The probe's port had been open for a while, and no Event says what the server did.
    Listening,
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

fn flaw<'a>(pod: &Pod<'a>, run: &Run<'a>, stop: &Stop, probe: &Probe) -> Option<Flaw<'a>> {
    let Some(digest) = probe.action.digest() else {
        let last = run.probe_events(pod, probe.kind).next_back();
        return match last {
            Some(last) if last.message.starts_with("HTTP ") => Some(Flaw::Answer(&last.fact.message)),
            // A server that is still loading may accept a connection and not answer.
            Some(last) if last.kind == KubeEventKind::ProbeTimedOut(probe.kind) => None,
            _ => by_sockets(pod, run, stop, probe),
        };
    };
    let cannot_run = match run.exits_of(digest).rfind(|exit| exit.time <= stop.requested) {
        Some(exit) => matches!(exit.status, WaitStatus::Exited(126 | 127)),
        None => run.failed_entries().any(|entry| entry.time <= stop.requested),
    };
    cannot_run.then_some(Flaw::Command)
}

fn by_sockets<'a>(pod: &Pod<'a>, run: &Run<'a>, stop: &Stop, probe: &Probe) -> Option<Flaw<'a>> {
    let (Action::Http { port, .. } | Action::Tcp { port } | Action::Grpc { port }) = &probe.action else { return None };
    let port: u16 = port.parse().ok()?;
    // A port that opened after the last check may well show a start that just took too long.
    let last_check = stop.requested - probe.period - probe.timeout;
    let all = || pod.siblings(run).chain([run]);
    let on_port: Vec<_> = all().flat_map(|run| &run.facts.listeners).filter(|listener| listener.port == port).collect();
    // A static pod is on the node's network, and its probes name loopback as their host.
    if let Some(open) = on_port.iter().find(|listener| !listener.address.is_loopback() || pod.spec.mirror_uid.is_some())
    {
        return (open.time < last_check).then_some(Flaw::Listening);
    }
    if all().any(|run| run.facts.created.is_none() || pod.was_blind(Collector::Listen, run.start, stop.requested)) {
        return None;
    }
    let other =
        run.facts.listeners.iter().find(|listener| listener.time < last_check && !listener.address.is_loopback());
    on_port
        .first()
        .map(|listener| Flaw::Loopback(listener.fact))
        .or(other.map(|listener| Flaw::OtherPort(listener.fact)))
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
