use podvitals_model::observation::{Origin, SignalSent};
use podvitals_model::{Code, Ending, Severity, Trigger};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run};

pub(crate) struct KilledByProcess<'a> {
    pub run: &'a Run<'a>,
    pub signal: At<'a, SignalSent>,
    pub code: i32,
}

/// A process other than kubelet's runtime sent the signal that ended the main program.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let signal = run.outside_signal().filter(|_| !run.ended(Ending::OomKilled))?;
    // Once kubelet is stopping it, a hook or a script may help; only a process on the node has no business doing so.
    let was_being_stopped = run.trigger() != Trigger::None && run.asked().is_none_or(|asked| asked <= signal.time);
    if was_being_stopped && signal.origin != Origin::Host {
        return None;
    }
    let evidence = KilledByProcess { run, signal, code: run.verdict.exit_code? };
    let mut draft = Draft::of_run(Code::KilledByProcess, Severity::Critical, pod, run, evidence);
    draft.finding.sender = (signal.origin == Origin::Host).then(|| signal.sender.clone());
    Some(draft)
}
