use super::crashed::crash_signal;
use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::{Code, Ending, Name, Severity, Signal, Span, Trigger};

/// A server has bound its ports within this time.
const BINDING: Span = Span::secs(60);

/// The main program failed by itself, and nobody had asked it to stop.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    let code = run.verdict.exit_code.filter(|code| *code != 0 && run.trigger() == Trigger::None)?;
    let is_own_doing = (run.ended(Ending::Exited) || run.ended(Ending::Signaled)) && run.outside_signal().is_none();
    let fatal = run.fatal_signal();
    // These signals have a sender, so without one the cause is simply not known.
    let was_killed = match fatal {
        Some((death, signal)) => {
            signal == Signal::KILL && !run.facts.signals.iter().any(|s| s.sender_pid == death.process.pid)
        }
        None => run.exit.is_none() && [Signal::KILL, Signal::TERM, Signal::INT].map(Signal::exit_code).contains(&code),
    };
    if !is_own_doing || was_killed || crash_signal(run).is_some() {
        return None;
    }
    let (name, lived) = (&run.spec.name, run.end? - run.start);
    let looks_like_a_signal = run.exit.is_some() && fatal.is_none() && (129..=159).contains(&code);
    let summary = match fatal {
        Some((death, signal)) => {
            format!("{} in {name} died of {signal} after {lived} (exit {code})", death.process.name)
        }
        None if looks_like_a_signal => format!("{name} exited {code} by itself after {lived}: no signal ended it"),
        None => format!("{name} exited {code} by itself after {lived}"),
    };
    let fix = match code {
        126 => "A shell could not execute a command. Check file modes in the image, and `command` and `args`.",
        127 => "A shell could not find a command or a library. Check `command` and `args` against the image.",
        _ => {
            "The program chose to exit. Its log says why (`kubectl logs --previous`); check its `args`, `env` and what \
             it depends on."
        }
    };
    let draft = Draft::of_run(Code::ExitedWithError, Severity::Critical, pod, run)
        .confidence(run.verdict.trigger_confidence)
        .summary(summary)
        .start(run)
        .moments(run.last_failed_children().next().map(|child| (child.time, say::exit(run, &child))))
        .end(run);
    Some(match shared_port(pod, run) {
        Some((port, other)) => draft.note(format!("{other} was running, and declares port {port} too")).fix(format!(
            "A pod's containers share one network. If its log says that the address is in use, give {name} other \
             `ports` than {other}."
        )),
        None => draft.fix(fix),
    })
}

/// A port of a run that ended at once, and the sibling that may have had it first.
fn shared_port<'a>(pod: &Pod<'a>, run: &Run) -> Option<(u16, &'a Name)> {
    let end = run.end.filter(|end| *end - run.start < BINDING)?;
    let mut alive = pod.siblings(run).filter(|other| other.start < end && other.end.is_none_or(|its| its > end));
    alive.find_map(|other| {
        Some((*run.spec.ports.iter().find(|port| other.spec.ports.contains(port))?, &other.spec.name))
    })
}
