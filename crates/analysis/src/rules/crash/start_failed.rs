use podvitals_model::observation::{ContainerSpec, Waiting};
use podvitals_model::{Code, Ending, Severity};

use crate::causes::{memory, start};
use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run};

/// Words of runc, crun and containerd. "no such file or directory" is said of commands, mounts and sandboxes alike.
const CAUSES: [(Cause, &[&str]); 3] = [
    (Cause::Command, &["exec: ", "executable", "is not a regular file", "no command specified"]),
    (Cause::Memory, &["OOM-killed"]),
    (Cause::Node, &["/ns/", "sandbox container", "context deadline", "context canceled", "ttrpc", "container name"]),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Cause {
    Command,
    Memory,
    Node,
    Other,
}

pub(crate) struct StartFailed<'a> {
    pub run: &'a Run<'a>,
    pub error: &'a str,
    pub cause: Cause,
}

/// Some runtimes notice the same faults before there is a container.
pub(crate) struct CreationFailed<'a> {
    pub container: &'a ContainerSpec,
    pub error: At<'a, Waiting>,
    pub cause: Cause,
}

/// The runtime could not create or start the container.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, container: &'a ContainerSpec) -> Vec<Draft<'a>> {
    let by_error = |container, error| {
        let is_of_command = Cause::of(error) == Cause::Command;
        memory::wrong_unit([container]).or_else(|| start::of_error(pod, container, error).filter(|_| is_of_command))
    };
    let of_runs = pod.runs_of(&container.name).filter(|run| run.ended(Ending::StartFailed)).map(|run| {
        let error = run.facts.terminated.map(|end| end.fact.message.as_str()).unwrap_or_default();
        Draft::of_run(
            Code::StartFailed,
            Severity::Critical,
            pod,
            run,
            StartFailed { run, error, cause: Cause::of(error) },
        )
        .because(start::of_exec(pod, run).or_else(|| by_error(run.spec, error)))
    });
    let of_creations = pod.blocked_on(&container.name, &["CreateContainerError"]).into_iter().filter_map(|blocked| {
        let error = blocked.latest();
        let evidence = CreationFailed { container, error, cause: Cause::of(&error.message) };
        Some(
            Draft::of_obstacle(Code::StartFailed, pod, (blocked.first.time, blocked.cleared), evidence)?
                .in_container(&container.name)
                .because(by_error(container, &error.fact.message)),
        )
    });
    of_runs.chain(of_creations).collect()
}

impl Cause {
    pub(crate) fn of(error: &str) -> Self {
        // The runtime has reported success by the time that an execve fails.
        if error.is_empty() {
            return Self::Command;
        }
        let known = CAUSES.iter().find(|(_, words)| words.iter().any(|words| error.contains(words)));
        known.map_or(Self::Other, |(cause, _)| *cause)
    }
}
