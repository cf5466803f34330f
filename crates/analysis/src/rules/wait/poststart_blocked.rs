use podvitals_model::Code;
use podvitals_model::observation::{Action, Collector};

use crate::causes::calls;
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

pub(crate) struct PoststartBlocked<'a> {
    pub run: &'a Run<'a>,
    pub hook: &'a Action,
}

/// A postStart hook did not return for a while.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let (hook, end) = (run.spec.post_start.as_ref()?, pod.post_start_end(run));
    let until = end.unwrap_or(pod.now);
    // A status is also late when the next container's image is, so only the hook's own exit times one that returned.
    let is_timed = end.is_none()
        || run.hook_exit(hook).is_some()
        || run.asked().or(run.end) == end
        || pod.halt.is_some_and(|halt| halt.time <= until);
    if !is_timed
        || until - run.start < pod.least_wait(Code::PoststartBlocked)
        || pod.was_blind(Collector::PodWatch, until, until)
    {
        return None;
    }
    let passed = run.hook_exit(hook).filter(|exit| exit.status.exit_code() == 0).map(|exit| exit.time);
    let severity = pod.severity_of_start(Some(run), until);
    Some(
        Draft::of_state(Code::PoststartBlocked, severity, pod, (run.start, end), PoststartBlocked { run, hook })
            .in_run(run)
            .because(calls::awaited(pod, run, &calls::SESSIONS, passed)),
    )
}
