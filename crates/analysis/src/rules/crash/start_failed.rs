use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use podvitals_model::observation::ContainerSpec;
use podvitals_model::{Code, Ending, Severity};

/// Words of runc, crun and containerd. "no such file or directory" is said of commands, mounts and sandboxes alike.
const CAUSES: [(Cause, &[&str]); 3] = [
    (Cause::Command, &["exec: ", "executable", "is not a regular file", "no command specified"]),
    (Cause::Memory, &["OOM-killed"]),
    (Cause::Node, &["/ns/", "sandbox container", "context deadline", "context canceled", "ttrpc", "container name"]),
];

#[derive(Clone, Copy, PartialEq)]
enum Cause {
    Command,
    Memory,
    Node,
    Other,
}

/// The runtime could not start the container.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    if !run.ended(Ending::StartFailed) {
        return None;
    }
    let error = run.facts.terminated.map(|end| end.fact.message.as_str()).unwrap_or_default();
    let (cause, name) = (Cause::of(error), &run.spec.name);
    let program = run.spec.program.as_deref().unwrap_or("its image's entry point");
    let what = if cause == Cause::Command { format!("{program} in {name}") } else { name.to_string() };
    let draft = Draft::of_run(Code::StartFailed, Severity::Critical, pod, run)
        .summary(format!("The runtime could not start {what}{}", gist(error)))
        .at(run.end?, "the container ended before any program ran")
        .note(error)
        .fix(cause.fix());
    Some(draft)
}

/// Some runtimes notice the same faults before there is a container.
pub(in crate::rules) fn check_creation(pod: &Pod, container: &ContainerSpec) -> Option<Draft> {
    let (since, error) = pod.stuck_on(&container.name, &["CreateContainerError"])?;
    let draft = Draft::of_obstacle(Code::StartFailed, pod, since)
        .in_container(&container.name)
        .summary(format!("The runtime could not create {}{}", container.name, gist(&error.message)))
        .at(since, format!("{}: {}", error.reason, error.message))
        .fix(Cause::of(&error.message).fix());
    Some(draft)
}

impl Cause {
    fn of(error: &str) -> Self {
        // The runtime has reported success by the time that an execve fails.
        if error.is_empty() {
            return Self::Command;
        }
        let known = CAUSES.iter().find(|(_, words)| words.iter().any(|words| error.contains(words)));
        known.map_or(Self::Other, |(cause, _)| *cause)
    }

    fn fix(self) -> &'static str {
        match self {
            Self::Command => {
                "Check `command` against the image: the file must exist, be executable and be built for this node's \
                 architecture, and a script's interpreter must exist. Then check volumeMounts and securityContext."
            }
            Self::Memory => {
                "Raise resources.limits.memory: the runtime's own start-up does not fit. Files that earlier runs left in \
                 a memory volume count too."
            }
            Self::Node => {
                "Look at the node's load and its runtime's log: the runtime timed out or lost the pod's sandbox. A new \
                 pod with the same spec may well start."
            }
            Self::Other => {
                "Correct what the runtime's error names. It is often in volumeMounts, workingDir or securityContext; \
                 otherwise see the runtime's log on the node."
            }
        }
    }
}

/// The innermost of a chain of wrapped errors, and what it is about unless that is the command.
fn gist(error: &str) -> String {
    let links: Vec<_> = error.trim_end_matches(": unknown").split(": ").collect();
    let kept = if matches!(Cause::of(error), Cause::Command | Cause::Memory) { 1 } else { 2 };
    let gist = links[links.len().saturating_sub(kept)..].join(": ");
    if gist.is_empty() { gist } else { format!(": {gist}") }
}
