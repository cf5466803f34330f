use crate::model::{Pod, Run};
use crate::observation::ContainerSpec;
use crate::rules::Draft;
use crate::{Code, Ending, Severity};

const FIX: &str = "Check `command` against the image: the file must exist, be executable and be built for this node's \
                   architecture, and a script's interpreter must exist. Then check volumeMounts and securityContext.";

/// The runtime could not start the container's command.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    if !run.ended(Ending::StartFailed) {
        return None;
    }
    let error = run.facts.terminated.map(|end| end.fact.message.as_str()).unwrap_or_default();
    let program = run.spec.program.as_deref().unwrap_or("its image's entry point");
    let draft = Draft::of_run(Code::StartFailed, Severity::Critical, pod, run)
        .summary(format!("The runtime could not start {program} in {}{}", run.spec.name, gist(error)))
        .at(run.end?, "the container ended before any program ran")
        .note(error)
        .fix(FIX);
    Some(draft)
}

/// Some runtimes notice the same faults before there is a container.
pub(in crate::rules) fn check_creation(pod: &Pod, container: &ContainerSpec) -> Option<Draft> {
    let (since, error) = pod.stuck_on(&container.name, &["CreateContainerError"])?;
    let draft = Draft::of_obstacle(Code::StartFailed, pod, since)
        .in_container(&container.name)
        .summary(format!("The runtime could not create {}{}", container.name, gist(&error.message)))
        .at(since, format!("{}: {}", error.reason, error.message))
        .fix(FIX);
    Some(draft)
}

/// The innermost of a chain of wrapped errors.
fn gist(error: &str) -> String {
    let innermost = error.trim_end_matches(": unknown").rsplit(": ").next().filter(|gist| !gist.is_empty());
    innermost.map(|gist| format!(": {gist}")).unwrap_or_default()
}
