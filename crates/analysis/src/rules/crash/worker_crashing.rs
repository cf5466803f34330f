use crate::lifecycle::{At, Pod, Run};
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::{Exit, Role, WaitStatus};
use podvitals_model::program;
use podvitals_model::{Code, Severity, Span};

const DEATHS: f64 = 3.0;
/// So many deaths must fall within this time. A crash a week is not "keeps dying".
const WINDOW: Span = Span::secs(600);
const SHOWN: usize = 3;

/// Child processes keep dying while the container lives.
pub(in crate::rules) fn check(pod: &Pod, run: &Run) -> Option<Draft> {
    // A job that succeeded, such as a test suite, has dealt with its children.
    if run.verdict.exit_code == Some(0) && run.stop.is_none() {
        return None;
    }
    let until = run.working_until(pod.now);
    let deaths: Vec<_> = run.facts.exits.iter().copied().filter(|exit| exit.time < until && is_death(exit)).collect();
    let (first, last) = (deaths.first()?, deaths.last()?);
    let needed = pod.threshold(Code::WorkerCrashing).unwrap_or(DEATHS).max(1.0);
    // Only the first few are reported one by one.
    let counted: f64 = run.facts.totals.iter().map(|totals| f64::from(totals.child_crashes)).sum();
    let count = counted.max(deaths.len() as f64);
    let is_frequent = deaths.windows(needed as usize).any(|some| some[some.len() - 1].time - some[0].time <= WINDOW)
        || count >= needed * (until - first.time).share_of(WINDOW).max(1.0);
    if !is_frequent {
        return None;
    }
    let draft = Draft::during_run(Code::WorkerCrashing, Severity::Warning, pod, run, first.time)
        .summary(format!(
            "{} under {} keeps dying ({count} times) while {} lives on",
            last.process.name, last.parent, run.spec.name
        ))
        .moments(deaths.iter().rev().take(SHOWN).map(|exit| (exit.time, say::exit(run, exit))))
        .fix(
            "Kubernetes counts no restart for this. Read the container's log for the cause, and let a livenessProbe \
             check a worker, not just its supervisor.",
        );
    Some(draft)
}

/// A script's child may fail as it likes, and a recycled worker exits 0.
fn is_death(exit: &At<Exit>) -> bool {
    exit.process.role == Role::Child
        && match exit.status {
            WaitStatus::Signaled(signal) => signal.is_crash(),
            WaitStatus::Exited(255) if is_failed_spawn(exit) => false,
            WaitStatus::Exited(status) => status != 0 && program::is_supervised(&exit.process.name, &exit.parent),
        }
}

/// Python's child for a program that is missing exits at once, still under its parent's name.
fn is_failed_spawn(exit: &At<Exit>) -> bool {
    exit.process.name == exit.parent && exit.time - exit.process.started < Span::millis(500)
}
