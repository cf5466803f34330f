use crate::lifecycle::{At, Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{SignalSent, WaitStatus};
use podvitals_model::{Code, Ending, Severity, Signal};

/// During a stop the first process ended, and took down one that handles the stop signal and had not finished.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let stop = run.stop.as_ref().filter(|_| run.ended(Ending::Exited) || run.ended(Ending::Signaled))?;
    let (signal, exit) = (stop.signal?, run.exit.filter(|_| stop.kill.is_none())?);
    let ended_by_itself = |kill: &At<SignalSent>| {
        let mut exits = run.facts.exits.iter().filter(|exit| exit.process == kill.target);
        exits.any(|exit| exit.status != WaitStatus::Signaled(Signal::KILL))
    };
    let victims = run.taken_down().filter(|kill| kill.handles.contains(signal.signal) && !ended_by_itself(kill));
    let kill = victims.filter(|kill| kill.target.started < signal.time).min_by_key(|kill| kill.target.started)?;
    let [first, victim] = say::apart([&exit.process, &kill.target]);
    let warning =
        run.facts.signals.iter().copied().find(|copy| {
            copy.target.pid == kill.target.pid && copy.signal != Signal::KILL && copy.time >= stop.requested
        });
    let (state, fix) = match warning {
        Some(_) => ("was still draining".into(), format!("Have {first} wait for {victim} to exit before it does.")),
        None => (format!("never got {}", signal.signal), format!("Have {first} pass {} on and wait.", signal.signal)),
    };
    let draft = Draft::of_run(Code::ChildrenKilled, Severity::Warning, pod, run)
        .summary(format!("In {}, {first} exited first and took down {victim}, which {state}", run.spec.name))
        .stop(run, stop)
        .signals(warning)
        .end(run)
        .signals([kill])
        .note(format!("{} had a handler for {}", kill.target, signal.signal))
        .fix(format!("{fix} Or make {victim} the container's `command`, or start it with exec."));
    Some(draft)
}
