use super::cause::Cause;
use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say::{self, Bytes};
use podvitals_model::observation::OomScope;
use podvitals_model::{Code, Confidence, Ending, Severity, Signal};

/// The OOM killer ended the run.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    if !run.ended(Ending::OomKilled) {
        return None;
    }
    let Some(incident) = run.oom_incidents().pop().filter(|incident| incident.is_fatal) else {
        return Some(reported_only(pod, run));
    };
    let cause = Cause::of(pod, run, &incident);
    let (code, why) = match &cause {
        Cause::Limit => (
            Code::OomLimit,
            incident.kill.rss.map(|rss| format!(": {} held {}", incident.kill.victim.name, Bytes(rss.anon))),
        ),
        Cause::Tmpfs { volume, .. } => (Code::OomTmpfs, Some(format!(", filled by the memory volume {}", volume.name))),
        Cause::Node => (Code::OomNode, Some(", not at a limit of its own".into())),
    };
    let draft = Draft::of_run(code, Severity::Critical, pod, run)
        .inferred_if(run.verdict.exit_code.is_some_and(|code| code != Signal::KILL.exit_code()))
        .inferred_if(incident.scope == OomScope::Unknown || matches!(cause, Cause::Tmpfs { measured: false, .. }))
        .summary(format!(
            "{} was OOM-killed at {}{}",
            run.spec.name,
            say::oom_limit(run, &incident),
            why.unwrap_or_default()
        ))
        .start(run)
        .end(run);
    Some(cause.explain(draft, pod, run, &incident))
}

/// The status says only that there was an OOM kill. With a limit of its own, that is the likely one.
fn reported_only(pod: &Pod, run: &Run) -> Draft {
    let name = &run.spec.name;
    let (code, place, field) = match run.spec.resources.memory_limit.or(pod.spec.resources.memory_limit) {
        Some(limit) => (Code::OomLimit, format!("most likely at its {} memory limit", Bytes(limit)), "limits"),
        None => (Code::OomNode, "with no limit of its own, so the node ran out".into(), "requests"),
    };
    Draft::of_run(code, Severity::Critical, pod, run)
        .confidence(Confidence::Inferred)
        .summary(format!("{name} was OOM-killed, {place}"))
        .start(run)
        .end(run)
        .note("the kernel's view of the kill is missing")
        .fix(format!("Raise resources.{field}.memory of {name}, or find out why the program grows."))
}
