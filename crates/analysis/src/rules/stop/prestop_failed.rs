use podvitals_model::observation::{Action, Collector, Exit, KubeEvent, KubeEventKind, WaitStatus};
use podvitals_model::{Code, Severity, Time};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run, Stop};

pub(crate) struct PrestopFailed<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub hook: &'a Action,
    pub exit: Option<At<'a, Exit>>,
    /// The runtime's failure to start it.
    pub entry: Option<At<'a, Exit>>,
    pub event: Option<At<'a, KubeEvent>>,
}

/// The preStop hook failed or could not start, and kubelet went straight on to the stop signal.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let (stop, hook) = (run.stop.as_ref()?, run.spec.pre_stop.as_ref()?);
    // A hook that stops the app dies with it, and kubelet calls that a failure.
    let until = stop.signal.map(|signal| signal.time).or((!run.is_traced()).then_some(Time::MAX))?;
    let in_time = |time: Time| (stop.requested..=until).contains(&time);
    let exit = run.hook_exit(hook).filter(|exit| in_time(exit.time) && exit.status != WaitStatus::Exited(0));
    let never_ran = run.hook_digest(hook).is_some()
        && stop.hook.is_none()
        && !pod.was_blind(Collector::Exec, stop.requested, until);
    let entry = run.failed_entries().rfind(|entry| never_ran && in_time(entry.time));
    let event = run.events(pod, |kind| kind == KubeEventKind::PreStopFailed).find(|_| stop.hook.is_none());
    if exit.or(entry).is_none() && event.is_none() {
        return None;
    }
    let draft = Draft::of_stop(
        Code::PrestopFailed,
        Severity::Warning,
        pod,
        (run, stop),
        PrestopFailed { run, stop, hook, exit, entry, event },
    );
    Some(draft.inferred_if(exit.is_none() && event.is_none()).needs_hub(exit.or(entry).is_none()))
}
