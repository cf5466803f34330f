use podvitals_model::observation::{Exit, Origin, Role, SignalSent, WaitStatus};
use podvitals_model::{Code, Ending, Severity, Signal, Span};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run, Stop};

/// A supervisor that kills a process this long after the stop signal has run out of its own time to wait.
const WAITED: Span = Span::secs(2);

pub(crate) struct ChildrenKilled<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub signal: At<'a, SignalSent>,
    pub exit: At<'a, Exit>,
    /// From the kernel, or from the victim's supervisor.
    pub kill: At<'a, SignalSent>,
    /// The stop signal as it was passed on to the victim.
    pub warning: Option<At<'a, SignalSent>>,
}

/// During a stop, a process that handles the stop signal was killed before it had finished, and the run looks clean.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = run.stop.as_ref().filter(|_| run.ended(Ending::Exited) || run.ended(Ending::Signaled))?;
    let (signal, exit) = (stop.signal?, run.exit.filter(|_| stop.kill.is_none())?);
    let warning = |kill: &At<SignalSent>| {
        run.facts.signals.iter().copied().find(|copy| {
            copy.target.pid == kill.target.pid && copy.signal != Signal::KILL && copy.time >= stop.requested
        })
    };
    let by_supervisor = run.facts.signals.iter().copied().filter(|kill| {
        let is_kill =
            kill.signal == Signal::KILL && kill.origin == Origin::Container && kill.target.role == Role::Child;
        is_kill
            && kill.sender_pid != kill.target.pid
            && kill.time - signal.time >= WAITED
            && (warning(kill).is_some() || kill.sender == kill.target.name)
    });
    let ended_by_itself = |kill: &At<SignalSent>| {
        let mut exits = run.facts.exits.iter().filter(|exit| exit.process == kill.target);
        exits.any(|exit| exit.status != WaitStatus::Signaled(Signal::KILL))
    };
    let victims = by_supervisor
        .chain(run.taken_down())
        .filter(|kill| kill.handles.contains(signal.signal) && !ended_by_itself(kill));
    let kill = victims.filter(|kill| kill.target.started < signal.time).min_by_key(|kill| kill.target.started)?;
    let evidence = ChildrenKilled { run, stop, signal, exit, kill, warning: warning(&kill) };
    Some(Draft::of_stop(Code::ChildrenKilled, Severity::Warning, pod, (run, stop), evidence))
}
