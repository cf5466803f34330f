use podvitals_model::{Code, Ending, Severity, Signal, Span, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

pub(crate) struct UnexplainedExit<'a> {
    pub run: &'a Run<'a>,
    pub code: i32,
}

/// SIGKILL ended the run, or seems to have, and no source shows why. That is no verdict, but it is not health either.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    // A stop whose reason was not seen is still a clean stop.
    let code = run.verdict.exit_code.filter(|code| *code == Signal::KILL.exit_code())?;
    let is_unexplained = match (run.verdict.ending?, run.trigger()) {
        (Ending::Exited | Ending::Signaled, Trigger::None | Trigger::Unknown) => has_unseen_sender(run),
        (Ending::GraceExpired, Trigger::Deletion | Trigger::Unknown) => {
            run.stop.as_ref().is_some_and(|stop| stop.signal.is_none() && stop.grace > Span::secs(1))
        }
        _ => false,
    };
    let draft = || {
        Draft::of_run(Code::UnexplainedExit, Severity::Warning, pod, run, UnexplainedExit { run, code })
            .inferred_if(run.exit.is_none())
    };
    (is_unexplained && run.outside_signal().is_none() && !pod.was_restarting_all(run.end?)).then(draft)
}

/// Whether it ended by a signal that must have had a sender, and that it did not send itself.
pub(super) fn has_unseen_sender(run: &Run) -> bool {
    match run.fatal_signal() {
        Some((death, signal)) => {
            signal == Signal::KILL && !run.facts.signals.iter().any(|sent| sent.sender_pid == death.process.pid)
        }
        None => {
            run.exit.is_none()
                && [Signal::KILL, Signal::TERM, Signal::INT]
                    .iter()
                    .any(|signal| Some(signal.exit_code()) == run.verdict.exit_code)
        }
    }
}
