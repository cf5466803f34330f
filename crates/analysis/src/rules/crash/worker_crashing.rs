use podvitals_model::observation::{Exit, Origin, Role, SignalSent, WaitStatus};
use podvitals_model::timeline::Interval;
use podvitals_model::{Code, Severity, Signal, Span, Time, program};

use crate::causes::exit;
use crate::draft::Draft;
use crate::lifecycle::{At, Episode, Pod, QUIET, Run, episodes};

const DEATHS: f64 = 3.0;
/// So many deaths must fall within this time. A crash a week is not "keeps dying".
const WINDOW: Span = Span::secs(600);

pub(crate) struct WorkerCrashing<'a> {
    pub run: &'a Run<'a>,
    pub count: u32,
    /// The deaths that were reported one by one, oldest first.
    pub deaths: Vec<Death<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Death<'a> {
    Exit(At<'a, Exit>),
    /// Its supervisor ended it, as one does a worker that takes too long. The worker may catch that and exit 0.
    Aborted(At<'a, SignalSent>),
    /// So many more were only counted.
    Counted(&'a Interval, u32),
}

/// Child processes keep dying while the container lives.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Vec<Draft<'a>> {
    // A job that succeeded, such as a test suite, has dealt with its children.
    if run.verdict.exit_code == Some(0) && run.stop.is_none() {
        return Vec::new();
    }
    let until = run.working_until(pod.now);
    let deaths = deaths(run).into_iter().filter(|death| death.span().0 < until);
    let needed = pod.threshold(Code::WorkerCrashing).unwrap_or(DEATHS).max(1.0);
    let draft = |episode: Episode<Death<'a>>| {
        let (counted, deaths): (Vec<_>, Vec<_>) =
            episode.parts.iter().copied().partition(|death| matches!(death, Death::Counted(..)));
        let count = episode.parts.iter().map(Death::count).fold(0, u32::saturating_add);
        let is_dense = |death: &Death| {
            let (start, end) = death.span();
            f64::from(death.count()) >= needed * (end - start).share_of(WINDOW).max(1.0)
        };
        let is_frequent =
            deaths.windows(needed as usize).any(|some| some[some.len() - 1].span().0 - some[0].span().0 <= WINDOW)
                || counted.iter().any(is_dense)
                || f64::from(count) >= needed * (episode.end - episode.start).share_of(WINDOW).max(1.0);
        is_frequent.then(|| {
            let exits =
                deaths.iter().rev().filter_map(|death| if let Death::Exit(exit) = death { Some(*exit) } else { None });
            let (cause, evidence) = (exit::of_workers(pod, run, exits), WorkerCrashing { run, count, deaths });
            Draft::of_episode(Code::WorkerCrashing, Severity::Warning, pod, run, &episode, evidence).because(cause)
        })
    };
    episodes(deaths, Death::span).into_iter().filter_map(draft).collect()
}

fn deaths<'a>(run: &'a Run<'a>) -> Vec<Death<'a>> {
    let mut aborts: Vec<_> = run.facts.signals.iter().copied().filter(|sent| is_abort(run, sent)).collect();
    aborts.dedup_by_key(|sent| (sent.target.pid, sent.target.started));
    let was_aborted = |exit: &At<Exit>| {
        aborts.iter().any(|sent| (sent.target.pid, sent.target.started) == (exit.process.pid, exit.process.started))
    };
    let exits = run.facts.exits.iter().copied().filter(is_death);
    let counted = run.series().iter().filter(|interval| interval.child_crashes > 0).filter_map(|interval| {
        let is_crash = |exit: &At<Exit>| {
            matches!(exit.status, WaitStatus::Signaled(_)) && (interval.start..=interval.end).contains(&exit.time)
        };
        let more = interval.child_crashes.saturating_sub(exits.clone().filter(is_crash).count() as u32);
        // Of a few in a long interval, nothing says when they were.
        (more > 0 && QUIET * f64::from(more) >= interval.end - interval.start).then_some(Death::Counted(interval, more))
    });
    exits
        .clone()
        .filter(|exit| !was_aborted(exit))
        .map(Death::Exit)
        .chain(aborts.iter().copied().map(Death::Aborted))
        .chain(counted)
        .collect()
}

impl Death<'_> {
    fn span(&self) -> (Time, Time) {
        match self {
            Self::Exit(At { time, .. }) | Self::Aborted(At { time, .. }) => (*time, *time),
            Self::Counted(interval, _) => (interval.start, interval.end),
        }
    }

    fn count(&self) -> u32 {
        if let Self::Counted(_, count) = self { *count } else { 1 }
    }
}

fn is_abort(run: &Run, sent: &SignalSent) -> bool {
    let is_by_another =
        sent.origin == Origin::Container && sent.sender_pid != sent.target.pid && sent.target.role == Role::Child;
    // A supervisor also kills the workers that outlast a reload, and those it has asked to go first.
    let was_asked = || {
        run.facts.signals.iter().any(|other| {
            other.target == sent.target
                && matches!(other.signal, Signal::TERM | Signal::QUIT | Signal::INT | Signal::HUP)
        })
    };
    let is_harakiri = sent.signal == Signal::KILL
        && program::is_supervised(&sent.target.name, &sent.sender)
        && sent.target.name == sent.sender
        && !was_asked();
    is_by_another && !sent.was_lost() && (sent.signal == Signal::ABRT || is_harakiri)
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
