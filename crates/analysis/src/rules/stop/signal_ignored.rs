use crate::lifecycle::{At, Pod, Run, Stop};
use crate::rules::Draft;
use podvitals_model::observation::{Origin, Role, SignalResult, SignalSent};
use podvitals_model::program;
use podvitals_model::{Code, Ending, Severity};

/// The stop signal was thrown away, so only SIGKILL could end the run.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref().filter(|_| run.ended(Ending::GraceExpired))?;
    let (lost, kill) = (lost_signal(run, stop)?, stop.kill?);
    let (name, signal, first) = (&run.spec.name, lost.signal, &lost.target.name);
    let came_early = lost.result == SignalResult::Dropped && kill.handles.contains(signal);
    let program = real_program(run).filter(|_| lost.target.role == Role::Init && run.init_is_shell() && !came_early);
    let fix = match (program, lost.result) {
        _ if came_early => format!(
            "{signal} came {} after the start, before {} had its handler. Install that first thing, or start it under \
             tini in `command`.",
            lost.time - run.start,
            kill.target.name
        ),
        (_, SignalResult::Ignored) => {
            format!("Have {first} stop ignoring {signal}, or set the image's STOPSIGNAL to one that it handles.")
        }
        (Some(program), _) => {
            format!("In `command` or the entry point, start {program} with exec, or under `tini -g`.")
        }
        (None, _) => {
            format!("Handle {signal} in {first}, or start it under tini in `command`: PID 1 gets no default action.")
        }
    };
    let draft = Draft::of_run(Code::StopSignalIgnored, Severity::Warning, pod, run)
        .summary(format!(
            "{name} ignored {signal} and was killed after {} (exit 137, not out of memory)",
            kill.time - lost.time
        ))
        .stop(run, stop)
        .signals([lost])
        .notes(program.map(|program| format!("PID 1 is a shell ({first}) over {program}, which never got a signal")))
        .fix(format!("{fix} A longer grace period will not help."));
    Some(draft)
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

/// Of the processes under a shell, the one that the container is most likely there for.
pub(super) fn real_program<'a>(run: &Run<'a>) -> Option<&'a str> {
    let by_likelihood =
        |kill: &At<SignalSent>| (kill.handles.0 == 0, program::is_shell(&kill.target.name), kill.target.started);
    run.taken_down().min_by_key(by_likelihood).map(|kill| kill.fact.target.name.as_str())
}
