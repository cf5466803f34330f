use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::KubeEventKind;
use podvitals_model::{Code, Severity, Trigger};

/// The postStart hook failed, so kubelet stopped the container.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref().filter(|stop| stop.trigger == Trigger::PostStart)?;
    let hook = run.spec.post_start.as_ref()?;
    let exit = run.hook_exit(hook).or(run.failed_entries().next());
    let what = run.hook_exit(hook).map_or("failed".into(), |exit| exit.status.to_string());
    let draft = Draft::of_run(Code::PoststartFailed, Severity::Critical, pod, run)
        .confidence(stop.confidence)
        .needs_hub(stop.signal.is_none() && stop.hook.is_none())
        .summary(format!("The postStart hook of {} ({hook}) {what}, so kubelet stopped the container", run.spec.name))
        .start(run)
        .moments(exit.map(|exit| (exit.time, say::exit(run, &exit))))
        .events(run.events(pod, |kind| kind == KubeEventKind::PostStartFailed).next())
        .stop(run, stop)
        .fix(
            "Correct lifecycle.postStart. It runs at the same moment as the app, so it cannot count on the app being \
             up.",
        );
    Some(draft)
}
