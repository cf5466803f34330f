use podvitals_model::observation::{Origin, Role, SignalResult, SignalSent};
use podvitals_model::{Code, Ending, Severity, Signal, Trigger, program};

use crate::draft::Draft;
use crate::lifecycle::{At, Pod, Run, Stop};

pub(crate) struct SignalIgnored<'a> {
    pub run: &'a Run<'a>,
    pub stop: &'a Stop<'a>,
    pub lost: At<'a, SignalSent>,
    pub kill: At<'a, SignalSent>,
    /// The handler was installed after the signal.
    pub came_early: bool,
    /// Set if PID 1 is a shell.
    pub under_shell: Option<UnderShell<'a>>,
}

/// What a shell was running when it was killed.
#[derive(Clone, Copy)]
pub(crate) enum UnderShell<'a> {
    /// The program that the container is most likely there for.
    Program { name: &'a str, handles_it: bool },
    /// Only its own script, with `sleep` and the like.
    Script,
}

/// The stop signal was thrown away, so only SIGKILL could end the run.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Draft<'a>> {
    let stop = forced_stop(run)?;
    let (lost, kill) = (lost_signal(run, stop)?, stop.kill?);
    let came_early = lost.result == SignalResult::Dropped && kill.handles.contains(lost.signal);
    let under_shell =
        (lost.target.role == Role::Init && run.init_is_shell() && !came_early).then(|| under_shell(run, lost.signal));
    let evidence = SignalIgnored { run, stop, lost, kill, came_early, under_shell };
    Some(Draft::of_stop(Code::StopSignalIgnored, Severity::Warning, pod, (run, stop), evidence))
}

/// The stop, if it ran out of time. A restart of all containers is meant to kill them within moments.
pub(super) fn forced_stop<'a>(run: &'a Run<'a>) -> Option<&'a Stop<'a>> {
    run.stop.as_ref().filter(|stop| run.ended(Ending::GraceExpired) && stop.trigger != Trigger::PodRestart)
}

/// The stop signal, or the copy that an init passed on, if the kernel threw it away.
pub(super) fn lost_signal<'a>(run: &Run<'a>, stop: &Stop<'a>) -> Option<At<'a, SignalSent>> {
    let signal = stop.signal?;
    // A shell blocks every signal while it forks, and one that comes just then is dropped a moment later.
    let was_only_blocked = signal.result == SignalResult::Awaited
        && program::is_shell(&signal.target.name)
        && stop.kill.is_some_and(|kill| !kill.handles.contains(signal.signal));
    if signal.was_lost() || was_only_blocked {
        return Some(signal);
    }
    let mut passed_on =
        run.facts.signals.iter().copied().filter(|copy| {
            copy.time >= signal.time && copy.signal == signal.signal && copy.origin == Origin::Container
        });
    passed_on.clone().next().filter(|_| passed_on.all(|copy| copy.was_lost()))
}

pub(super) fn under_shell<'a>(run: &Run<'a>, signal: Signal) -> UnderShell<'a> {
    const FILLERS: [&str; 4] = ["sleep", "tail", "cat", "tee"];

    let is_program =
        |kill: &At<SignalSent>| !program::is_shell(&kill.target.name) && !FILLERS.contains(&&*kill.target.name);
    let likeliest = run.taken_down().filter(is_program).min_by_key(|kill| (kill.handles.0 == 0, kill.target.started));
    likeliest.map_or(UnderShell::Script, |kill| UnderShell::Program {
        name: &kill.fact.target.name,
        handles_it: kill.handles.contains(signal),
    })
}
