use crate::lifecycle::{Pod, Run, Stop};
use crate::rules::Draft;
use podvitals_model::observation::{Action, ContainerKind};
use podvitals_model::{Code, Ending, Severity, Span};

/// The preStop hook used up the grace period.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref().filter(|stop| overran(pod, run, stop))?;
    let (hook, signal) = (run.spec.pre_stop.as_ref()?, stop.signal?);
    let outcome = if run.ended(Ending::GraceExpired) { ", and it was killed" } else { "" };
    let draft = Draft::of_run(Code::PrestopOverran, Severity::Warning, pod, run)
        .inferred_if(matches!(hook, Action::Http { .. }))
        .summary(format!(
            "The preStop hook of {} ({hook}) used up the {} grace period, which left {} to drain{outcome}",
            run.spec.name,
            stop.grace,
            stop.deadline - signal.time
        ))
        .stop(run, stop)
        .end(run)
        .fix("Shorten lifecycle.preStop, or raise terminationGracePeriodSeconds to cover both the hook and the drain.");
    Some(draft)
}

pub(super) fn overran(pod: &Pod, run: &Run, stop: &Stop) -> bool {
    let (Some(hook), Some(signal)) = (&run.spec.pre_stop, stop.signal) else { return false };
    // A hard eviction or a forced delete leaves no hook any time, which is not the hook's fault.
    let had_time = stop.grace > Span::secs(1) || stop.grace >= pod.spec.grace;
    let took_it_all = signal.time - stop.requested >= stop.grace - Span::millis(500);
    had_time
        && match hook {
            Action::Sleep(sleep) => *sleep >= stop.grace,
            Action::Exec { .. } => {
                let was_running = stop.hook.is_some() && run.hook_exit(hook).is_none_or(|exit| exit.time > signal.time);
                was_running && !pod.kernel_was_blind(stop.requested, signal.time)
            }
            _ => took_it_all && run.spec.kind != ContainerKind::Sidecar,
        }
}
