//! Why a probe fails: what the container listens on, what it answered, or what its handler was waiting for.

use std::net::IpAddr;

use podvitals_model::observation::{
    Action, Activity, Call, FailedCall, KubeEventKind, Probe, SocketState, Target, WaitStatus,
};
use podvitals_model::{CauseCode, Confidence, Span, Time};

use super::activity::{Samples, Task, requests};
use super::calls::{self, OWN, SESSIONS};
use super::ports::Ports;
use super::starting::{self, StartingSign, StillStarting};
use crate::draft::Cause;
use crate::lifecycle::{At, Pod, Run};

/// An Event's time can be cut to the second, and a probe's last failure is reported after it.
const REPORT_DELAY: Span = Span::secs(1);

/// A stretch of time in which a probe failed.
#[derive(Clone, Copy)]
pub(crate) struct ProbeFailure<'a> {
    pub run: &'a Run<'a>,
    pub probe: &'a Probe,
    pub since: Time,
    pub until: Time,
    /// The probe has passed in this run, before or since, so it does reach the container.
    pub has_passed: bool,
    /// Nothing shows that the run had finished starting.
    pub is_start: bool,
    /// Kubelet stopped the run for it.
    pub is_fatal: bool,
}

/// The cause, and the evidence that a finding shows with or without one.
pub(crate) struct ProbeDiagnosis<'a> {
    pub failure: ProbeFailure<'a>,
    pub cause: Option<Cause<'a>>,
    /// There is evidence that it was still starting, or waiting for something in order to.
    pub was_starting: bool,
    /// It rejects the probe, but is so busy that it may still be loading.
    pub may_pass: bool,
    pub ports: Ports,
    /// The probe's port was open to kubelet in time.
    pub is_open: bool,
    /// It did not listen on the probe's port.
    pub is_closed: bool,
    pub sample: Option<At<'a, Activity>>,
    /// What failed in exec sessions meanwhile, the latest first.
    pub probe_calls: Vec<&'a FailedCall>,
}

/// What is wrong between the probe and the container.
pub(crate) struct Mismatch<'a> {
    pub failure: ProbeFailure<'a>,
    pub kind: MismatchKind<'a>,
}

pub(crate) enum MismatchKind<'a> {
    WrongPort { asked: u16, served: Vec<u16> },
    Loopback { asked: u16, address: IpAddr },
    Scheme,
    Rejected { status: u16, may_pass: bool },
    Unhealthy(&'a str),
    Command,
}

/// A call that keeps failing, behind the probe's failure.
pub(crate) struct RepeatedFailure<'a> {
    pub failure: ProbeFailure<'a>,
    pub cause: Cause<'a>,
    pub answer: Option<&'a str>,
    /// The probe reached it, so it is the check itself that depends on what fails.
    pub is_checked: bool,
}

/// What the probe's last try came to.
#[derive(Clone, Copy, PartialEq)]
enum Outcome<'a> {
    Rejected(u16),
    Unhealthy(&'a str),
    WrongScheme,
    CannotRun,
    TimedOut,
    Unknown,
}

pub(crate) fn diagnose<'a>(pod: &'a Pod<'a>, failure: ProbeFailure<'a>) -> ProbeDiagnosis<'a> {
    let ProbeFailure { run, probe, since, until, .. } = failure;
    let (ports, samples) = (Ports::of(pod, run, until), Samples::between(run, since, until));
    let (asked, outcome) = (port_of(probe), outcome(pod, failure, samples));
    // A static pod's probes name loopback as their host.
    let takes_loopback = probe.has_host || pod.spec.mirror_uid.is_some();
    let reachable = asked.and_then(|asked| ports.on(asked).find(|port| takes_loopback || !port.is_loopback()).copied());
    let is_late = reachable.is_some_and(|port| port.is_traced && port.since >= until - probe.period - probe.timeout);
    let is_closed = asked.is_some() && reachable.is_none() && ports.is_complete && !probe.has_host;
    let has_answered = matches!(outcome, Outcome::Rejected(_) | Outcome::Unhealthy(_) | Outcome::WrongScheme);
    let is_open = has_answered || reachable.is_some_and(|port| !is_late && !port.is_closed);
    let work = failure.is_start.then(|| starting::work(run, samples, since, until)).flatten();
    let behind = |cause: Cause<'a>, is_checked| {
        let answer = if let Outcome::Unhealthy(answer) = outcome { Some(answer) } else { None };
        let peer = cause.peer.clone();
        Cause {
            peer,
            ..Cause::new(cause.code, cause.confidence, RepeatedFailure { failure, cause, answer, is_checked })
        }
    };
    let standing = || standing(pod, failure).map(|cause| behind(cause, is_open));
    let dependency = dependency(pod, failure).map(|cause| behind(cause, true));

    let by_ports = asked.filter(|_| is_closed && !has_answered && !failure.has_passed);
    // A server can answer 404 until it has loaded its application.
    let may_pass = outcome == Outcome::Rejected(404) && work.is_some();
    let mismatch = match outcome {
        Outcome::CannotRun => Some(MismatchKind::Command),
        Outcome::WrongScheme => Some(MismatchKind::Scheme),
        Outcome::Rejected(status) => Some(MismatchKind::Rejected { status, may_pass }),
        _ => {
            by_ports.and_then(|asked| loopback(&ports, asked).or_else(|| wrong_port(pod, failure, &ports, asked, work)))
        }
    };
    let sign = match asked {
        _ if mismatch.is_some() || dependency.is_some() || !failure.is_start => None,
        Some(asked) if is_late && !has_answered => Some(StartingSign::LatePort(asked)),
        Some(asked)
            if is_closed
                && !has_answered
                && ports.on(asked).next().is_none()
                && opens_later(pod, failure, &ports, asked) =>
        {
            Some(StartingSign::NoPort(Some(asked)))
        }
        Some(_) => work,
        None => work.or_else(|| starting::new_program(run, since, until)).or_else(|| no_port(run, &ports)),
    };

    let cause = match mismatch {
        // It may as well serve metrics while it waits for a database.
        Some(MismatchKind::WrongPort { .. }) if standing().is_some() => None,
        Some(kind) => Some(blame(failure, kind)),
        None => {
            let starting = sign.filter(|_| failure.is_fatal).map(|sign| {
                let confidence = if is_late { Confidence::Observed } else { Confidence::Inferred };
                Cause::new(CauseCode::StillStarting, confidence, StillStarting { probe, sign })
            });
            let can_hang = outcome == Outcome::TimedOut && !is_closed && starting.is_none();
            let unhealthy = || match outcome {
                Outcome::Unhealthy(answer) => Some(blame(failure, MismatchKind::Unhealthy(answer))),
                _ => None,
            };
            let held = samples.filter(|_| can_hang).and_then(|samples| timeout(failure, samples));
            dependency.or(held).or_else(standing).or(starting).or_else(unhealthy)
        }
    };
    let mut probe_calls = probe.action.digest().map_or(Vec::new(), |_| calls::suspects(pod, run, &SESSIONS, until));
    probe_calls.retain(|call| call.last >= since);
    let (was_starting, sample) = (sign.is_some(), samples.map(|samples| samples.last));
    ProbeDiagnosis { failure, cause, was_starting, may_pass, ports, is_open, is_closed, sample, probe_calls }
}

impl ProbeDiagnosis<'_> {
    /// Whether the probe asks for something that the container does not offer.
    pub(crate) fn is_mismatch(&self) -> bool {
        use CauseCode::{ProbeCommandBroken, ProbeLoopbackOnly, ProbeRejected, ProbeWrongPort, ProbeWrongScheme};

        self.cause.as_ref().is_some_and(|cause| {
            [ProbeWrongPort, ProbeLoopbackOnly, ProbeWrongScheme, ProbeRejected, ProbeCommandBroken]
                .contains(&cause.code)
        })
    }
}

/// The number of the port that a probe asks.
pub(crate) fn port_of(probe: &Probe) -> Option<u16> {
    let (Action::Http { port, .. } | Action::Tcp { port } | Action::Grpc { port }) = &probe.action else { return None };
    port.parse().ok()
}

fn blame<'a>(failure: ProbeFailure<'a>, kind: MismatchKind<'a>) -> Cause<'a> {
    use Confidence::{Inferred, Observed};

    let (code, confidence) = match kind {
        MismatchKind::WrongPort { .. } => (CauseCode::ProbeWrongPort, Inferred),
        MismatchKind::Loopback { .. } => (CauseCode::ProbeLoopbackOnly, Observed),
        MismatchKind::Scheme => (CauseCode::ProbeWrongScheme, Observed),
        MismatchKind::Rejected { .. } => (CauseCode::ProbeRejected, Observed),
        MismatchKind::Unhealthy(_) => (CauseCode::ProbeUnhealthy, Observed),
        MismatchKind::Command => (CauseCode::ProbeCommandBroken, Observed),
    };
    Cause::new(code, confidence, Mismatch { failure, kind })
}

fn outcome<'a>(pod: &Pod<'a>, failure: ProbeFailure<'a>, samples: Option<Samples>) -> Outcome<'a> {
    let ProbeFailure { run, probe, since, until, has_passed, .. } = failure;
    // Kubelet holds back repeated Events, so an old one still tells of a probe that has never passed.
    let during = (if has_passed { since - probe.period } else { run.start })..=until + REPORT_DELAY;
    if let Some(digest) = probe.action.digest() {
        match run.exits_of(digest).rfind(|exit| exit.time <= until) {
            Some(exit) if exit.session.as_ref().is_some_and(|session| session.cut_off) => return Outcome::TimedOut,
            Some(exit) if matches!(exit.status, WaitStatus::Exited(126 | 127)) => return Outcome::CannotRun,
            Some(exit) if exit.status != WaitStatus::Exited(0) => return Outcome::Unknown,
            Some(_) => {}
            // Someone's `kubectl exec` can fail too, but then the probe's own command has been seen to start.
            None if run.facts.execs.iter().any(|exec| exec.digest == Some(digest)) => {}
            None if run.failed_entries().any(|entry| during.contains(&entry.time)) => return Outcome::CannotRun,
            None => {}
        }
    }
    let Some(event) = run.probe_events(pod, probe.kind).rfind(|event| during.contains(&event.time)) else {
        let hangs = |asked| {
            samples.is_some_and(|samples| {
                samples.always(|it| keeps_waiting(it, Some(asked), probe))
                    || samples.ever(|it| nearly_times_out(it, asked, probe))
            })
        };
        return if port_of(probe).is_some_and(hangs) { Outcome::TimedOut } else { Outcome::Unknown };
    };
    let message = event.fact.message.as_str();
    match (message.strip_prefix("HTTP ").and_then(|status| status.parse().ok()), message) {
        _ if event.kind == KubeEventKind::ProbeTimedOut(probe.kind) => Outcome::TimedOut,
        (Some(status @ 400..500), _) => Outcome::Rejected(status),
        (Some(500..), _) | (_, "NOT_SERVING") => Outcome::Unhealthy(message),
        (_, "server gave HTTP response to HTTPS client" | "first record does not look like a TLS handshake")
            if probe.is_https =>
        {
            Outcome::WrongScheme
        }
        (_, "malformed HTTP response (a TLS record)") if !probe.is_https => Outcome::WrongScheme,
        (_, "command not found") => Outcome::CannotRun,
        _ => Outcome::Unknown,
    }
}

/// Whether a client of this port, or of any, waits to be accepted or has waited for as long as the probe does.
fn keeps_waiting(sample: &Activity, port: Option<u16>, probe: &Probe) -> bool {
    let unaccepted = sample.sockets.iter().filter(|it| it.state == SocketState::Listening && it.count > 0);
    let unanswered = requests(sample).filter(|it| it.idle >= probe.timeout || it.count > 1);
    unaccepted.chain(unanswered).any(|socket| port.is_none_or(|port| socket.local.port() == port))
}

/// Whether a request has used half of the probe's time. One that is older than the timeout is not kubelet's.
fn nearly_times_out(sample: &Activity, port: u16, probe: &Probe) -> bool {
    requests(sample).any(|it| it.local.port() == port && (probe.timeout * 0.5..probe.timeout).contains(&it.idle))
}

fn timeout<'a>(failure: ProbeFailure<'a>, samples: Samples<'a>) -> Option<Cause<'a>> {
    let ProbeFailure { run, probe, since, .. } = failure;
    // An exec probe is a process of its own, which the app's threads hold up only if it asks them.
    let asks_the_app = probe.action.digest().is_none()
        || samples.ever(|sample| requests(sample).next().is_some() || keeps_waiting(sample, None, probe));
    let by_the_app = || {
        let busy = samples.cpu_busy().or_else(|| samples.disk());
        busy.or_else(|| samples.peer(since - probe.period)).or_else(|| samples.lock()).or_else(|| samples.lock_queue())
    };
    let hold = samples.cpu_limit().or_else(|| samples.cpu_starved());
    let hold = hold.or_else(|| if asks_the_app { by_the_app() } else { samples.disk() })?;
    Some(samples.blame(run, Task::Probe(probe), hold))
}

fn loopback<'a>(ports: &Ports, asked: u16) -> Option<MismatchKind<'a>> {
    let port = ports.on(asked).find(|port| !port.is_closed)?;
    Some(MismatchKind::Loopback { asked, address: port.address.ip().to_canonical() })
}

fn wrong_port<'a>(
    pod: &Pod,
    failure: ProbeFailure,
    ports: &Ports,
    asked: u16,
    work: Option<StartingSign>,
) -> Option<MismatchKind<'a>> {
    let (served, declared) = (served(failure, ports), &failure.run.spec.ports);
    // With all of them in `ports`, it may as well be that the metrics are up and the app is not.
    let is_as_declared = declared.contains(&asked) && served.iter().all(|port| declared.contains(port));
    let is_wrong = ports.on(asked).next().is_none() && !opens_later(pod, failure, ports, asked) && !is_as_declared;
    (is_wrong && work.is_none()).then_some(MismatchKind::WrongPort { asked, served })
}

fn served(ProbeFailure { probe, until, .. }: ProbeFailure, ports: &Ports) -> Vec<u16> {
    ports.served_since(until - probe.period * 2.0)
}

/// Whether the port is still to come: the run has served no other for long, or another run got as far as opening it.
fn opens_later(pod: &Pod, failure: ProbeFailure, ports: &Ports, asked: u16) -> bool {
    let others = pod.runs_of(&failure.run.spec.name).filter(|other| other.spec.image == failure.run.spec.image);
    served(failure, ports).is_empty() || others.flat_map(|other| &other.facts.listeners).any(|it| it.port == asked)
}

/// An exec probe names no port, but the container declares one.
fn no_port<'a>(run: &Run, ports: &Ports) -> Option<StartingSign<'a>> {
    let is_awaited = !run.spec.ports.is_empty() && ports.is_complete && !ports.opened.iter().any(|port| port.is_own);
    is_awaited.then_some(StartingSign::NoPort(None))
}

/// What the container's own processes kept failing at meanwhile.
fn standing<'a>(pod: &'a Pod<'a>, failure: ProbeFailure<'a>) -> Option<Cause<'a>> {
    let ProbeFailure { run, since, until, has_passed, is_start, is_fatal, .. } = failure;
    if is_start && has_passed && !is_fatal {
        return calls::awaited(pod, run, &OWN, Some(until));
    }
    calls::standing(pod, run, until, (has_passed && !is_start).then_some(since))
}

/// The one other host that an exec probe's command keeps failing to reach.
fn dependency<'a>(pod: &'a Pod<'a>, failure: ProbeFailure<'a>) -> Option<Cause<'a>> {
    let ProbeFailure { run, probe, since, until, .. } = failure;
    let report = probe.action.digest().and_then(|_| calls::report_at(run, until))?;
    let is_local = |address: IpAddr| address.is_loopback() || address.is_unspecified();
    // The pod's own address is told by its port.
    let is_own = |port| run.spec.ports.contains(&port) || run.facts.listeners.iter().any(|own| own.port == port);
    let mut connects = calls::failures(pod, run, report.fact, &SESSIONS).into_iter().filter(|failure| {
        let FailedCall { call, target: Target::Address(peer), count, last, .. } = *failure.call else { return false };
        call == Call::Connect
            && count > 1
            && last >= since
            && !is_local(peer.ip().to_canonical())
            && !is_own(peer.port())
    });
    let connect = connects.next().filter(|_| connects.next().is_none())?;
    // A call does not say which probe's it was.
    let mut others = run.spec.probes.iter().filter(|other| other.action != probe.action);
    let is_alone = !others.any(|other| run.failure_streaks(other).last().is_some_and(|streak| streak.end >= since));
    is_alone.then(|| connect.cause(Confidence::Inferred))
}
