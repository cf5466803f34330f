use podvitals_model::{Code, Ending, Name, Severity, Span, Trigger};

use super::crashed::crash_signal;
use super::unexplained_exit::has_unseen_sender;
use crate::causes::{exit, fault};
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

/// A server has bound its ports within this time.
const BINDING: Span = Span::secs(60);

pub(crate) struct ExitedWithError<'a> {
    pub run: &'a Run<'a>,
    pub code: i32,
    /// A port of its own, and the sibling that may have had it first.
    pub shared_port: Option<(u16, &'a Name)>,
}

/// The main program failed by itself, and nobody had asked it to stop.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let code = run.verdict.exit_code.filter(|code| *code != 0 && run.trigger() == Trigger::None)?;
    let is_own_doing = (run.ended(Ending::Exited) || run.ended(Ending::Signaled)) && run.outside_signal().is_none();
    if !is_own_doing || has_unseen_sender(run) || crash_signal(run).is_some() {
        return None;
    }
    let evidence = ExitedWithError { run, code, shared_port: shared_port(pod, run) };
    Some(
        Draft::of_run(Code::ExitedWithError, Severity::Critical, pod, run, evidence)
            .confidence(run.verdict.trigger_confidence)
            .because(fault::of_run(run).or_else(|| exit::of_run(pod, run))),
    )
}

fn shared_port<'a>(pod: &Pod<'a>, run: &Run) -> Option<(u16, &'a Name)> {
    let end = run.end.filter(|end| *end - run.start < BINDING)?;
    let mut alive = pod.siblings(run).filter(|other| other.start < end && other.end.is_none_or(|its| its > end));
    alive.find_map(|other| {
        Some((*run.spec.ports.iter().find(|port| other.spec.ports.contains(port))?, &other.spec.name))
    })
}
