use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::Code;

/// A postStart hook has not returned for a while. It clears when the hook does.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let hook = run.spec.post_start.as_ref()?;
    let until = pod.post_start_end(run).unwrap_or(pod.now);
    let never_returned = pod.post_start_end(run).is_none() || pod.halt.is_some_and(|halt| halt.time <= until);
    let waited = Some(until - run.start).filter(|waited| *waited >= pod.patience(Code::PoststartBlocked))?;
    if !never_returned || pod.watch_was_blind(until, until) {
        return None;
    }
    let draft = Draft::during_run(Code::PoststartBlocked, pod.severity_of_wait(false), pod, run, run.start)
        .summary(format!("{} is running, and its postStart hook ({hook}) has not returned for {waited}", run.spec.name))
        .start(run)
        .moments(run.hook_exec(hook).map(|exec| (exec.time, say::exec(run, &exec))))
        .note("until it does, the status says ContainerCreating, no probe runs and no later container starts")
        .fix("Give lifecycle.postStart a timeout, since kubelet has none, or wait with a startupProbe instead.");
    Some(draft)
}
