//! The failed call that a program exited of.
//!
//! Most failed calls are harmless, and the last one is seldom the cause. One is blamed if the log bears it out, or if
//! it is of a kind that programs die of and this one did nothing more.

use podvitals_model::observation::{Call, Exit, FailedCall, FailedCalls, Role, WaitStatus, WordsSource};
use podvitals_model::{CauseCode, Confidence, Errno, Signal, Span, Time};

use super::calls::{OWN, SESSIONS, failures, interval, report_at};
use super::diagnosis::{Diagnosis, Failure, ProgramError, is_library, path};
use super::message::Message;
use super::noise::{is_noise, is_seldom_harmless, is_unanswered};
use crate::draft::Cause;
use crate::lifecycle::{At, Pod, Run};

/// A program that dies of a failure exits within this time.
const AT_ONCE: Span = Span::millis(2500);
/// With the log's word for it, it may have taken this long to clean up.
const CLEAN_UP: Span = Span::secs(30);
/// A program that gets no answer gives up within this time of its last try, and the kernel within the next.
const CLIENT_TIMEOUT: Span = Span::secs(12);
const KERNEL_TIMEOUT: Span = Span::secs(140);
/// It has lived with a failure that has gone on for this long.
const TOLERATED_AFTER: Span = Span::secs(300);
/// An error's words, with no target, are not about a failure that more work than this has followed.
const LITTLE_WORK: u32 = 8;

/// How a shell or the loader exits when a command or a library is missing.
const NOT_FOUND: Option<i32> = Some(127);

/// The log's final message is all there is to go by.
#[derive(Clone, Copy)]
pub(crate) enum LoggedError {
    ServiceVariable,
    NoSpace,
    ReadOnly,
    OpenFiles,
}

/// Why the main program exited with an error, or aborted.
pub(crate) fn of_run<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Cause<'a>> {
    let end = run.end?;
    let message = Message::before(run, end);
    if !pod.spec.no_service_links && message.rejects_service_address() {
        return Some(Cause::new(CauseCode::ServiceVariable, Confidence::Inferred, LoggedError::ServiceVariable));
    }
    // An earlier report does not say what was made good, or done, since.
    let report = run.facts.failed_calls.last().filter(|report| report.time >= end - Span::millis(100));
    let by_calls = report.and_then(|report| {
        let exit_code = run.verdict.exit_code;
        let mut failures: Vec<_> = failures(pod, run, report.fact, &OWN)
            .into_iter()
            .map(|failure| failure.or_program(exit_code == NOT_FOUND))
            .collect();
        // What was only just asked has not failed, but a lookup fails at once where no DNS server listens.
        failures.retain(|Failure { call, .. }| {
            !is_unanswered(call)
                || end - call.first >= Span::secs(1)
                || call.call == Call::Resolve && message.names(call)
        });
        if let Some(place) = borne_out(&failures, report, &message, end) {
            return Some(failures.swap_remove(place).or_program(true).cause(Confidence::Observed));
        }
        let is_last_act = |failure: &Failure| {
            is_fatal_kind(failure, report, exit_code)
                && did_nothing_more(failure)
                && ended_soon_after(run, failure.call, end)
                && !may_be_background(run, failure.call, end)
                && !message.contradicts(failure.call)
        };
        Some(failures.into_iter().find(is_last_act)?.cause(Confidence::Inferred))
    });
    by_calls.or_else(|| by_log(&message).filter(|_| report.is_none_or(|report| report.since.is_none())))
}

/// The system call for which seccomp killed the main program.
pub(crate) fn of_seccomp_kill<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>) -> Option<Cause<'a>> {
    let end = run.end?;
    let mut failures = failures(pod, run, report_at(run, end)?.fact, &OWN).into_iter();
    let kill = failures.find(|it| it.call.errno == Errno::NOSYS && ended_soon_after(run, it.call, end))?;
    Some(kill.cause(Confidence::Observed))
}

/// Why the hook that ended so failed. What a hook prints is not in the log.
pub(crate) fn of_hook<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>, exit: At<Exit>) -> Option<Cause<'a>> {
    let report = run.facts.failed_calls.iter().find(|report| report.time >= exit.time)?;
    let exit_code = Some(exit.status.exit_code());
    let mut failures =
        failures(pod, run, report.fact, &SESSIONS).into_iter().map(|it| it.or_program(exit_code == NOT_FOUND));
    let failure = failures.find(|failure| {
        failure.call.last >= exit.process.started
            && is_fatal_kind(failure, report, exit_code)
            && ended_soon_after(run, failure.call, exit.time)
    })?;
    Some(failure.cause(Confidence::Inferred))
}

/// Why workers die: the last act of one of those that ended so, the latest first.
pub(crate) fn of_workers<'a>(
    pod: &'a Pod<'a>,
    run: &'a Run<'a>,
    exits: impl Iterator<Item = At<'a, Exit>>,
) -> Option<Cause<'a>> {
    let log = Message::whole(run);
    let gave_up = |exit: &At<Exit>| matches!(exit.status, WaitStatus::Exited(_) | WaitStatus::Signaled(Signal::ABRT));
    exits.filter(gave_up).find_map(|exit| {
        let report = run.facts.failed_calls.iter().find(|report| report.time >= exit.time)?;
        let exit_code = Some(exit.status.exit_code());
        let mut failures =
            failures(pod, run, report.fact, &[Role::Child]).into_iter().map(|it| it.or_program(exit_code == NOT_FOUND));
        // Its successor's work counts in `work_after` too, so that says nothing here.
        let failure = failures.find(|failure| {
            failure.call.pid == exit.process.pid
                && is_fatal_kind(failure, report, exit_code)
                && ended_soon_after(run, failure.call, exit.time)
                && !log.contradicts(failure.call)
        })?;
        Some(failure.cause(Confidence::Inferred))
    })
}

/// The failure whose target the final message names, or else whose error it quotes.
fn borne_out(failures: &[Failure], report: &FailedCalls, message: &Message, end: Time) -> Option<usize> {
    let is_recent = |call: &FailedCall| end - call.last <= if is_unanswered(call) { KERNEL_TIMEOUT } else { CLEAN_UP };
    let is_named = |Failure { run, call, .. }: &Failure| {
        // Even a cache, or a port that it has itself, is fatal to a program that says so.
        let counts = !is_noise(run, call, &report.calls)
            || (path(call).is_some() || call.call == Call::Bind) && message.quotes_error(call);
        is_recent(call) && counts && message.names(call) && !worked_on(run, call, end)
    };
    let is_quoted = |Failure { run, call, .. }: &Failure| {
        is_recent(call)
            && is_seldom_harmless(call)
            && !is_noise(run, call, &report.calls)
            // Python imports modules to print a traceback, but its `[Errno 111]` is surely from a call of its own.
            && (call.work_after.is_none_or(|work| work <= LITTLE_WORK)
                || message.has_any(&[&format!("[errno {}]", call.errno.0)]))
            && message.quotes_error(call)
            && !message.is_warning()
    };
    failures.iter().position(is_named).or_else(|| failures.iter().position(is_quoted))
}

/// Whether it complained as the call failed, and then went on working.
fn worked_on(run: &Run, call: &FailedCall, end: Time) -> bool {
    let written = run.last_words(WordsSource::Log).and_then(|log| log.written);
    let lived_on = |written: Time| end - written - run.throttled_between(written, end) > Span::secs(1);
    call.work_after.is_some_and(|work| work > LITTLE_WORK)
        && written.is_some_and(|written| written - call.last < Span::millis(100) && lived_on(written))
}

/// Whether programs die of its kind, or the spec or the exit code shows that this one would.
fn is_fatal_kind(failure: &Failure, report: &FailedCalls, exit_code: Option<i32>) -> bool {
    let is_fatal = match failure.diagnosis {
        Diagnosis::Program(ProgramError::Missing) => exit_code == NOT_FOUND,
        // A shell runs a script that has no `#!` line by itself, and exits 126 or 2 if it was none.
        Diagnosis::Program(ProgramError::WrongFormat) => failure.call.work_after == Some(0) || exit_code == Some(126),
        _ => is_seldom_harmless(failure.call) || failure.is_expected_file(),
    };
    is_fatal && !is_noise(failure.run, failure.call, &report.calls)
}

fn did_nothing_more(Failure { call, diagnosis, .. }: &Failure) -> bool {
    match call.work_after {
        // musl's loader opens the other libraries before it gives up.
        Some(_) if *diagnosis == Diagnosis::Program(ProgramError::Missing) && path(call).is_some_and(is_library) => {
            true
        }
        // A shell opens a file that the kernel would not run, to see whether it is a script.
        Some(work) if matches!(call.call, Call::Exec | Call::Interpreter) => work <= 1,
        // The last children that it did start are still loading their programs.
        Some(work) if call.call == Call::Fork => work <= 2,
        Some(work) => work == 0,
        None => call.call == Call::Connect && !call.has_recovered,
    }
}

fn ended_soon_after(run: &Run, call: &FailedCall, end: Time) -> bool {
    let since_last = end - call.last - run.throttled_between(call.last, end);
    if is_unanswered(call) {
        return end - call.first >= Span::secs(1) && since_last <= CLIENT_TIMEOUT.max(call.last - call.first);
    }
    call.last <= end && since_last <= AT_ONCE
}

/// Whether it repeats on a timer, as telemetry does, so that any exit follows it soon.
fn may_be_background(run: &Run, call: &FailedCall, end: Time) -> bool {
    let length = call.last - call.first;
    let is_periodic = call.count >= 3 && length >= Span::secs(1) && call.call != Call::Bind && !is_unanswered(call);
    let since_last = end - call.last - run.throttled_between(call.last, end);
    length > TOLERATED_AFTER || is_periodic && since_last > (interval(call) * 0.25).min(Span::secs(1))
}

fn by_log<'a>(message: &Message) -> Option<Cause<'a>> {
    const PHRASES: [(&str, CauseCode, LoggedError); 3] = [
        ("no space left on device", CauseCode::NoSpace, LoggedError::NoSpace),
        ("read-only file system", CauseCode::ReadOnlyFilesystem, LoggedError::ReadOnly),
        ("too many open files", CauseCode::TooManyOpenFiles, LoggedError::OpenFiles),
    ];
    // inotify's limits have the same errors.
    let is_clear = !message.is_warning() && !message.has_any(&["inotify", "watch"]);
    let (_, code, logged) = PHRASES.into_iter().find(|(phrase, ..)| is_clear && message.has_any(&[phrase]))?;
    Some(Cause::new(code, Confidence::Inferred, logged))
}
