//! Why the runtime could not start a command.

use podvitals_model::observation::{ContainerSpec, Role};
use podvitals_model::{CauseCode, Confidence};

use super::calls::failures;
use super::diagnosis::{Diagnosis, ProgramError};
use super::mount::{Mounted, is_under};
use crate::draft::Cause;
use crate::lifecycle::{Pod, Run};

/// Where images keep their commands.
const PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// The command is not in the volume that is mounted where it should be.
pub(crate) struct HiddenByMount<'a> {
    pub command: &'a str,
    pub mounted: Mounted<'a>,
}

pub(crate) struct NotExecutable<'a> {
    pub command: &'a str,
    pub mounted: Option<Mounted<'a>>,
}

/// The `execve` that failed in the runtime's helper, for the container's command or a hook's.
pub(crate) fn of_exec<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Cause<'a>> {
    let mut failures = failures(pod, run, run.facts.failed_calls.last()?.fact, &[Role::Runtime]).into_iter();
    // A binary's missing loader has the same error as a missing binary, so that alone says nothing.
    let failure =
        failures.find(|it| matches!(it.diagnosis, Diagnosis::Program(error) if error != ProgramError::Missing))?;
    Some(failure.cause(Confidence::Observed))
}

/// What the runtime's error says of the command, which it looks for before it runs it.
pub(crate) fn of_error<'a>(pod: &Pod<'a>, container: &'a ContainerSpec, error: &'a str) -> Option<Cause<'a>> {
    let quoted = |before: &str, after: char| Some(error.split_once(before)?.1.split_once(after)?.0);
    let command = quoted("exec: \"", '"').or_else(|| quoted("executable file `", '`'));
    let command = command.or(container.program.as_deref())?;
    let (mounted, error) = (Mounted::at(pod.spec, container, command), error.to_lowercase());
    if error.contains("not found") || error.contains("no such file") {
        let over_path = || PATH.iter().find_map(|directory| Mounted::at(pod.spec, container, directory));
        let mounted = if command.contains('/') { mounted } else { over_path() }?;
        return Some(Cause::new(CauseCode::HiddenByMount, Confidence::Inferred, HiddenByMount { command, mounted }));
    }
    // Some runtimes say the same of a directory.
    let is_directory = mounted.is_some_and(|it| is_under(&it.mount.path, command) && !it.mount.is_sub_path);
    (error.contains("permission denied") && !is_directory)
        .then(|| Cause::new(CauseCode::NotExecutable, Confidence::Observed, NotExecutable { command, mounted }))
}
