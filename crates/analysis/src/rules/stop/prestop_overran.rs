use podvitals_model::observation::{Action, Collector, ContainerKind};
use podvitals_model::{Code, Severity, Span, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

pub(crate) struct PrestopOverran<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub hook: &'a Action,
    /// From the stop signal to the deadline.
    pub left: Span,
}

/// The preStop hook used up the grace period.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = run.stop.as_ref().filter(|stop| overran(pod, run, stop))?;
    let (hook, signal) = (run.spec.pre_stop.as_ref()?, stop.signal?);
    let evidence = PrestopOverran { run, stop, hook, left: stop.deadline - signal.time };
    Some(
        Draft::of_stop(Code::PrestopOverran, Severity::Warning, pod, (run, stop), evidence)
            .inferred_if(matches!(hook, Action::Http { .. })),
    )
}

pub(super) fn overran(pod: &Pod, run: &Run, stop: &Stop) -> bool {
    let (Some(hook), Some(signal)) = (&run.spec.pre_stop, stop.signal) else { return false };
    // A hard eviction or a forced delete leaves no hook any time, which is not the hook's fault.
    let had_time = stop.grace > Span::secs(1) || stop.grace >= pod.spec.grace;
    let took_it_all = signal.time - stop.requested >= stop.grace - Span::millis(500);
    had_time
        && stop.trigger != Trigger::PodRestart
        && match hook {
            Action::Sleep(sleep) => *sleep >= stop.grace,
            Action::Exec { .. } => {
                let was_running = stop.hook.is_some() && run.hook_exit(hook).is_none_or(|exit| exit.time > signal.time);
                was_running && !pod.was_blind(Collector::Exit, stop.requested, signal.time)
            }
            _ => took_it_all && run.spec.kind != ContainerKind::Sidecar,
        }
}
