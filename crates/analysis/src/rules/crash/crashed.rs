use podvitals_model::observation::{Exit, SignalSent};
use podvitals_model::{Code, Ending, Severity, Signal};

use crate::causes::{exit, fault};
use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run};

pub(crate) struct Crashed<'a> {
    pub run: &'a Run<'a>,
    pub signal: Signal,
    pub death: Option<At<'a, Exit>>,
    /// PID 1 drops its own SIGABRT, so the C library's abort() goes on to fault on purpose.
    pub abort: Option<At<'a, SignalSent>>,
}

/// A fault or an abort ended the main program, even under an init or a shell.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let signal = crash_signal(run)?;
    let death = run.fatal_signal().map(|(death, _)| death);
    let abort = death.and_then(|death| {
        let mut own = run.facts.signals.iter().copied().filter(|sent| sent.sender_pid == death.process.pid);
        own.rfind(|sent| sent.signal == Signal::ABRT && sent.target.pid == death.process.pid)
    });
    let cause = fault::of_run(run).or_else(|| match signal {
        Signal::SYS => exit::of_seccomp_kill(pod, run),
        _ if signal == Signal::ABRT || abort.is_some() => exit::of_run(pod, run),
        _ => None,
    });
    Some(
        Draft::of_run(Code::Crashed, Severity::Critical, pod, run, Crashed { run, signal, death, abort })
            .inferred_if(death.is_none())
            .because(cause),
    )
}

/// The fault or abort that ended the main program. Without the kernel, the exit code is all there is to go by.
pub(super) fn crash_signal(run: &Run) -> Option<Signal> {
    let by_code = || Some(Signal(u8::try_from(run.verdict.exit_code?.checked_sub(128)?).ok()?));
    let signal = if run.exit.is_some() { run.fatal_signal().map(|(_, signal)| signal) } else { by_code() };
    let is_own_fault = !run.ended(Ending::OomKilled) && run.outside_signal().is_none();
    signal.filter(|signal| signal.is_crash() && is_own_fault)
}
