use podvitals_model::observation::{Origin, Role, SignalResult, SignalSent};
use podvitals_model::{Code, Severity, Signal, Span, Time};

use super::prestop_overran::overran;
use super::signal_ignored::{UnderShell, forced_stop, lost_signal, under_shell};
use crate::causes::stop::{Drain, of_drain};
use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run, Stop};

pub(crate) struct StopTooSlow<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub signal: At<'a, SignalSent>,
    pub kill: At<'a, SignalSent>,
    pub reason: Reason<'a>,
}

pub(crate) enum Reason<'a> {
    /// It takes SIGTERM as an order to restart itself.
    Systemd,
    /// A shell runs no trap while a foreground child lives.
    TrapNeverRan(UnderShell<'a>),
    /// The stop was given less than the pod's own grace period.
    CutShort,
    Draining(Drain<'a>),
}

/// The stop signal was taken, and SIGKILL came first.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = forced_stop(run)?;
    let (signal, kill) = (stop.signal?, stop.kill?);
    if lost_signal(run, stop).is_some() || overran(pod, run, stop) {
        return None;
    }
    let reason = if signal.signal == Signal::TERM && run.init().is_some_and(|init| init.name == "systemd") {
        Reason::Systemd
    } else if run.init_is_shell() && run.taken_down().next().is_some() && trap_never_ran(run, stop, signal.time) {
        Reason::TrapNeverRan(under_shell(run, signal.signal))
    } else if stop.grace < pod.spec.grace {
        Reason::CutShort
    } else {
        Reason::Draining(of_drain(run, stop, signal.time, kill.time))
    };
    let cause = if let Reason::Draining(Drain::Because(cause)) = &reason { Some(cause.clone()) } else { None };
    let evidence = StopTooSlow { run, stop, signal, kill, reason };
    Some(Draft::of_stop(Code::StopTooSlow, Severity::Warning, pod, (run, stop), evidence).because(cause))
}

/// Whether, after the signal, the shell started nothing and signalled nobody, while a child from before lived on.
fn trap_never_ran(run: &Run, stop: &Stop, signaled: Time) -> bool {
    let caught = stop.signal.is_some_and(|signal| signal.result == SignalResult::Caught);
    let started = run.facts.execs.iter().any(|exec| exec.time > signaled && exec.process.role == Role::Child)
        || run.taken_down().any(|kill| kill.target.started > signaled - Span::millis(1));
    let passed_on = run.facts.signals.iter().any(|signal| signal.time > signaled && signal.origin == Origin::Container);
    caught && !started && !passed_on
}
