//! A fault that a language's runtime caught, and then exited of.

use podvitals_model::observation::{CaughtFault, Exit, Role};
use podvitals_model::{CauseCode, Confidence, Span};

use super::message::Message;
use crate::draft::Cause;
use crate::lifecycle::{At, Run};

/// Go prints its stacks and exits 2 within this time.
const PANIC: Span = Span::secs(2);

pub(crate) struct FatalFault<'a> {
    pub run: &'a Run<'a>,
    pub fault: At<'a, CaughtFault>,
}

/// A JVM faults routinely and returns from its handler, so only one that stayed there counts.
pub(crate) fn of_run<'a>(run: &'a Run<'a>) -> Option<Cause<'a>> {
    let (end, exit_code) = (run.end?, run.verdict.exit_code?);
    let is_main = |fault: &CaughtFault| {
        let passed_on =
            |child: At<Exit>| child.process.pid == fault.process.pid && child.status.exit_code() == exit_code;
        fault.process.role == Role::Init || run.last_failed_children().any(passed_on)
    };
    let is_go_panic = |fault: &At<CaughtFault>| {
        // A server may recover from one panic, and die of another.
        let is_other_panic = || {
            let message = Message::before(run, end);
            message.has_any(&["panic: "]) && !message.has_any(&["[signal ", "nil pointer", "divide by zero"])
        };
        fault.on_own_stack
            && exit_code == 2
            && end - fault.time <= PANIC + run.throttled_between(fault.time, end)
            && !is_other_panic()
    };
    let mut faults = run.facts.faults.iter().copied();
    let fault = faults.rfind(|fault| is_main(fault) && (fault.died_in_handler || is_go_panic(fault)))?;
    let confidence = if fault.died_in_handler { Confidence::Observed } else { Confidence::Inferred };
    Some(Cause::new(CauseCode::CaughtFault, confidence, FatalFault { run, fault }))
}
