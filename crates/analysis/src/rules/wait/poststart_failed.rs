use podvitals_model::observation::Action;
use podvitals_model::{Code, Severity, Trigger};

use crate::causes::{exit, start};
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run, Stop};

pub(crate) struct PoststartFailed<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub hook: &'a Action,
}

/// The postStart hook failed, so kubelet stopped the container.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = run.stop.as_ref().filter(|stop| stop.trigger == Trigger::PostStart)?;
    let hook = run.spec.post_start.as_ref()?;
    let cause = run.hook_exit(hook).map_or_else(|| start::of_exec(pod, run), |end| exit::of_hook(pod, run, end));
    let evidence = PoststartFailed { run, stop, hook };
    let draft = Draft::of_run(Code::PoststartFailed, Severity::Critical, pod, run, evidence).because(cause);
    Some(draft.confidence(stop.confidence).needs_hub(stop.signal.is_none() && stop.hook.is_none()))
}
