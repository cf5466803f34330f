use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::{Code, Ending, Severity, Signal};

/// A fault or an abort ended the main program, even under an init or a shell.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let signal = crash_signal(run)?;
    let death = run.fatal_signal().map(|(death, _)| death);
    // PID 1 drops its own SIGABRT, so the C library's abort() goes on to fault on purpose.
    let abort = death.and_then(|death| {
        let mut own = run.facts.signals.iter().copied().filter(|sent| sent.sender_pid == death.process.pid);
        own.rfind(|sent| sent.signal == Signal::ABRT && sent.target.pid == death.process.pid)
    });
    let (what, fix) = match if abort.is_some() { Signal::ABRT } else { signal } {
        Signal::ABRT => (
            "aborted",
            "A failed assertion or a fatal error is usually named in the last lines of its log (`kubectl logs \
             --previous`).",
        ),
        Signal::ILL => (
            "ran an illegal instruction",
            "Build the `image` for this node's CPU, or keep the pod off such nodes with a nodeSelector.",
        ),
        Signal::SYS => ("made a forbidden system call", "Allow the call in securityContext.seccompProfile."),
        Signal::BUS => (
            "touched memory that was not there",
            "Look for a full /dev/shm or a mapped file that shrank. A Memory emptyDir in `volumes` gives a larger \
             /dev/shm.",
        ),
        _ => (
            "crashed",
            "This is a bug in the program or a native library. Read `kubectl logs --previous`, and roll the `image` \
             back if it is new.",
        ),
    };
    let who = death.map_or(run.spec.name.to_string(), |death| format!("{} in {}", death.process.name, run.spec.name));
    let draft = Draft::of_run(Code::Crashed, Severity::Critical, pod, run)
        .inferred_if(death.is_none())
        .summary(format!("{who} {what} ({signal}, exit {})", signal.exit_code()))
        .start(run)
        .signals(abort)
        .moments(death.map(|death| (death.time, say::exit(run, &death))))
        .end(run)
        .fix(fix);
    Some(draft)
}

/// The fault or abort that ended the main program. Without the kernel, the exit code is all there is to go by.
pub(super) fn crash_signal(run: &Run) -> Option<Signal> {
    let by_code = || Some(Signal(u8::try_from(run.verdict.exit_code?.checked_sub(128)?).ok()?));
    let signal = if run.exit.is_some() { run.fatal_signal().map(|(_, signal)| signal) } else { by_code() };
    let is_own_fault = !run.ended(Ending::OomKilled) && run.outside_signal().is_none();
    signal.filter(|signal| signal.is_crash() && is_own_fault)
}
