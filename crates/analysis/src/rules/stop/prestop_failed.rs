use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{KubeEventKind, WaitStatus};
use podvitals_model::{Code, Severity, Time};

/// The preStop hook failed or could not start, and kubelet went straight on to the stop signal.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let (stop, hook) = (run.stop.as_ref()?, run.spec.pre_stop.as_ref()?);
    // A hook that stops the app dies with it, and kubelet calls that a failure.
    let until = stop.signal.map(|signal| signal.time).or((!run.is_traced()).then_some(Time::MAX))?;
    let in_time = |time: Time| (stop.requested..=until).contains(&time);
    let exit = run.hook_exit(hook).filter(|exit| in_time(exit.time) && exit.status != WaitStatus::Exited(0));
    let never_ran =
        run.hook_digest(hook).is_some() && stop.hook.is_none() && !pod.kernel_was_blind(stop.requested, until);
    let entry = run.failed_entries().rfind(|entry| never_ran && in_time(entry.time));
    let event = run.events(pod, |kind| kind == KubeEventKind::PreStopFailed).find(|_| stop.hook.is_none());
    let what = match (exit, entry, event) {
        (Some(exit), ..) => exit.status.to_string(),
        (None, Some(_), _) => "could not start".into(),
        (None, None, Some(_)) => "failed".into(),
        (None, None, None) => return None,
    };
    let draft = Draft::of_run(Code::PrestopFailed, Severity::Warning, pod, run)
        .inferred_if(exit.is_none() && event.is_none())
        .needs_hub(exit.or(entry).is_none())
        .summary(format!(
            "The preStop hook of {} ({hook}) {what}, so the stop signal came with no delay",
            run.spec.name
        ))
        .stop(run, stop)
        .moments(entry.map(|entry| (entry.time, say::exit(run, &entry))))
        .events(event)
        .fix(
            "Correct lifecycle.preStop, and check that the image has what it needs. For a plain delay use its `sleep` \
             action, which needs nothing.",
        );
    Some(draft)
}
