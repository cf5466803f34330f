use super::cause::Cause;
use crate::lifecycle::{FOLLOW_UP, Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::OomScope;
use podvitals_model::{Code, Severity, Span};

/// For this long, the container may well be missing the process.
const RECENT: Span = Span::secs(600);

/// The OOM killer took a process and the container lived on. A nested container's own limit is not the pod's affair.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let mut incidents = run.oom_incidents();
    incidents.retain(|incident| !incident.is_fatal && incident.scope != OomScope::Nested);
    let (first, last) = (incidents.first()?, incidents.last()?);
    let again = if incidents.len() > 1 { format!(" ({} times in this run)", incidents.len()) } else { String::new() };
    let victim = if last.kill.victim.pid == 0 { "A process" } else { &last.kill.victim.name };
    let draft = Draft::during_run(Code::OomChild, Severity::Warning, pod, run, last.time)
        .active(run.end.is_none() && pod.now - last.time < RECENT)
        // Until then it may turn out to have been the main program.
        .settled(run.verdict.settled || (run.end.is_none() && pod.now - first.time > FOLLOW_UP))
        .summary(format!(
            "{victim} was OOM-killed in {} at {}{again}, and the container lived on",
            run.spec.name,
            say::oom_limit(run, last)
        ))
        .start(run)
        .end(run);
    Some(Cause::of(pod, run, last).explain(draft, pod, run, last))
}
