use super::prestop_overran::overran;
use super::signal_ignored::{lost_signal, real_program};
use crate::lifecycle::{Pod, Run, Stop};
use crate::rules::Draft;
use podvitals_model::observation::{ContainerKind, Origin, Role, SignalResult};
use podvitals_model::{Code, Ending, Severity, Signal, Span, Time, Trigger};

/// The stop signal was taken, and SIGKILL came first.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref().filter(|_| run.ended(Ending::GraceExpired))?;
    let (signal, kill) = (stop.signal?, stop.kill?);
    if lost_signal(run, stop).is_some() || overran(pod, run, stop) {
        return None;
    }
    let (before, drain) = (signal.time - stop.requested, kill.time - signal.time);
    let went = match (&run.spec.pre_stop, run.spec.kind) {
        (_, ContainerKind::Sidecar) => Some("waiting for the main containers"),
        (Some(_), _) => Some("preStop"),
        (None, _) => None,
    };
    let throttled = run.throttled_between(signal.time, kill.time);
    let draft = Draft::of_run(Code::StopTooSlow, Severity::Warning, pod, run)
        .summary(format!(
            "{} took {} and was still running {drain} later, so it was killed (exit 137, not out of memory)",
            run.spec.name, signal.signal
        ))
        .stop(run, stop)
        .notes(
            went.map(|went| {
                format!("of the {} grace period, {before} went to {went} and {drain} to draining", stop.grace)
            }),
        )
        .notes((throttled.share_of(drain) > 0.25).then(|| format!("it was CPU-throttled for {throttled} of its drain")))
        .fix(fix(pod, run, stop, signal.time));
    Some(draft)
}

fn fix(pod: &Pod, run: &Run, stop: &Stop, signaled: Time) -> String {
    let first = run.init().map_or("", |init| &init.name);
    let is_term = stop.signal.is_some_and(|signal| signal.signal == Signal::TERM);
    if first == "systemd" && is_term {
        return "Set STOPSIGNAL SIGRTMIN+3 in the image: systemd takes SIGTERM as an order to restart itself. A \
                longer grace period will not help."
            .into();
    }
    if let Some(child) = real_program(run).filter(|_| run.init_is_shell() && trap_never_ran(run, stop, signaled)) {
        return format!(
            "The shell passed nothing on to {child}, and runs no trap while a foreground child lives. In `command`, \
             start {child} with exec, or with `&` and `wait` and signal it from the trap. A longer grace period will \
             not help."
        );
    }
    match stop.trigger {
        Trigger::Eviction if stop.grace < pod.spec.grace => {
            "Prevent the eviction: it cuts the grace period short, whatever terminationGracePeriodSeconds says.".into()
        }
        _ if stop.grace < pod.spec.grace => format!(
            "This stop was given {} of the pod's {}. Raise the grace period of the delete, or the probe's \
             terminationGracePeriodSeconds.",
            stop.grace, pod.spec.grace
        ),
        _ => format!(
            "Raise terminationGracePeriodSeconds (now {}) above the longest drain, or drain faster.",
            stop.grace
        ),
    }
}

/// Whether, after the signal, the shell started nothing and signalled nobody, while a child from before lived on.
fn trap_never_ran(run: &Run, stop: &Stop, signaled: Time) -> bool {
    let caught = stop.signal.is_some_and(|signal| signal.result == SignalResult::Caught);
    let started = run.facts.execs.iter().any(|exec| exec.time > signaled && exec.process.role == Role::Child)
        || run.taken_down().any(|kill| kill.target.started > signaled - Span::millis(1));
    let passed_on = run.facts.signals.iter().any(|signal| signal.time > signaled && signal.origin == Origin::Container);
    caught && !started && !passed_on
}
