//! A run's failed calls at one moment, and the one that a waiting or unhealthy run keeps repeating.

use std::cmp::Reverse;

use podvitals_model::observation::{Call, FailedCall, FailedCalls, Role, Target};
use podvitals_model::{Confidence, Errno, Span, Time};

use super::diagnosis::{Diagnosis, Failure, FileError};
use super::noise::{is_noise, is_seldom_harmless};
use crate::draft::Cause;
use crate::lifecycle::{At, FOLLOW_UP, Pod, Run};

/// The container's own processes, and those of its hooks and probes.
pub(crate) const OWN: [Role; 2] = [Role::Init, Role::Child];
pub(crate) const SESSIONS: [Role; 2] = [Role::ExecSession, Role::ExecChild];

/// A failure that began this long before the trouble may still have led to it.
const LEAD: Span = Span::secs(30);
/// A wait for a file does no more between two looks than start `sleep` and print.
const POLLING_WORK: u32 = 8;

/// The report nearest to that time.
pub(crate) fn report_at<'a>(run: &Run<'a>, time: Time) -> Option<At<'a, FailedCalls>> {
    run.facts.failed_calls.iter().copied().min_by_key(|report| (report.time - time).abs())
}

/// The failures of processes in those roles that healthy runs do not have too, the latest first.
pub(super) fn failures<'a>(
    pod: &'a Pod<'a>,
    run: &'a Run<'a>,
    report: &'a FailedCalls,
    roles: &[Role],
) -> Vec<Failure<'a>> {
    let interpreters: Vec<_> = report.calls.iter().filter(|call| call.call == Call::Interpreter).collect();
    // The program is there. It is its interpreter that is not.
    let is_echo = |call: &FailedCall| {
        call.call == Call::Exec
            && interpreters.iter().any(|its| its.pid == call.pid && (call.last - its.last).abs() < Span::secs(1))
    };
    let calls = report.calls.iter().rev().filter(|call| roles.contains(&call.role) && !call.is_usual && !is_echo(call));
    let mut failures: Vec<_> = calls.filter_map(|call| Failure::of(pod, run, report, call)).collect();
    failures.sort_by_key(|failure| Reverse(failure.call.last));
    failures
}

/// The one failure that the run's own processes still repeated at about `until`. `since_trouble` is when the run went
/// wrong, if it had been healthy before.
pub(crate) fn standing<'a>(
    pod: &'a Pod<'a>,
    run: &'a Run<'a>,
    until: Time,
    since_trouble: Option<Time>,
) -> Option<Cause<'a>> {
    let report = report_at(run, until).filter(|report| since_trouble.is_none_or(|since| report.time >= since))?;
    Some(repeated(pod, run, report, &OWN, since_trouble)?.cause(Confidence::Inferred))
}

/// The one failure that held up processes in those roles. `passed` is when the wait came to a good end.
pub(crate) fn awaited<'a>(
    pod: &'a Pod<'a>,
    run: &'a Run<'a>,
    roles: &[Role],
    passed: Option<Time>,
) -> Option<Cause<'a>> {
    let (reports, end) = (&run.facts.failed_calls, passed.unwrap_or(Time::MAX));
    let (during, after) = reports.split_at(reports.partition_point(|report| report.time < end));
    let failure = repeated(pod, run, *during.last()?, roles, None)?;
    // What still failed when the wait ended did not hold it up.
    let still_stood =
        after.first().is_some_and(|next| next.calls.iter().any(|call| call.target == failure.call.target));
    (!still_stood).then(|| failure.cause(Confidence::Inferred))
}

/// The last few failures before `until` that are worth showing where none can be blamed, the latest first.
pub(crate) fn suspects<'a>(pod: &'a Pod<'a>, run: &'a Run<'a>, roles: &[Role], until: Time) -> Vec<&'a FailedCall> {
    let Some(report) = report_at(run, until) else { return Vec::new() };
    let is_suspect = |call: &&FailedCall| {
        (until.min(report.time) - call.last <= FOLLOW_UP || is_repeating(call, report.time))
            && (is_seldom_harmless(call) || call.work_after == Some(0))
            && !is_noise(run, call, &report.calls)
    };
    failures(pod, run, report.fact, roles).iter().map(|failure| failure.call).filter(is_suspect).take(3).collect()
}

/// The mean time between two failures of a row.
pub(super) fn interval(call: &FailedCall) -> Span {
    (call.last - call.first) * (1.0 / f64::from(call.count.saturating_sub(1).max(1)))
}

/// Whether it has gone on for a while and its next try is not overdue. A back-off doubles the wait each time.
fn is_repeating(call: &FailedCall, now: Time) -> bool {
    call.count >= 2 && call.last - call.first >= Span::secs(1) && now - call.last <= interval(call) * 3.0 + FOLLOW_UP
}

fn repeated<'a>(
    pod: &'a Pod<'a>,
    run: &'a Run<'a>,
    report: At<'a, FailedCalls>,
    roles: &[Role],
    since_trouble: Option<Time>,
) -> Option<Failure<'a>> {
    let mut failures = failures(pod, run, report.fact, roles);
    failures.retain(|Failure { call, .. }| {
        is_repeating(call, report.time)
            && !is_noise(run, call, &report.calls)
            && since_trouble.is_none_or(|since| began_with(run, &report, call, since))
    });
    if failures.iter().any(|failure| is_seldom_harmless(failure.call)) {
        failures.retain(|failure| is_seldom_harmless(failure.call));
    } else {
        // A server looks for optional files with every request.
        let may_wait = roles == SESSIONS || run.facts.listeners.is_empty();
        failures.retain(|Failure { call, diagnosis, .. }| {
            matches!(diagnosis, Diagnosis::File(FileError::Missing | FileError::NoToken))
                && may_wait
                && call.count >= 3
                && call.work_after.is_some_and(|work| work <= POLLING_WORK)
        });
    }
    let latest = failures.first()?.call;
    let is_alone = failures.iter().all(|other| is_same_target(other.call, latest));
    failures.into_iter().next().filter(|_| is_alone)
}

/// The addresses of one name, such as localhost's two, are one peer.
fn is_same_target(one: &FailedCall, other: &FailedCall) -> bool {
    match (&one.target, &other.target) {
        (Target::Address(one), Target::Address(other)) => one.port() == other.port(),
        (one, other) => one == other,
    }
}

/// Whether the run was without it for most of its healthy time.
fn began_with(run: &Run, report: &FailedCalls, call: &FailedCall, trouble: Time) -> bool {
    let lead = LEAD.min((trouble - run.start) * 0.5);
    // Only connections are always watched. Another failure that was there as soon as watching began may be old.
    let may_be_old = !matches!(call.errno, Errno::NOSPC | Errno::DQUOT | Errno::MFILE)
        && call.call != Call::Connect
        && report.since.is_some_and(|since| since > trouble - lead && call.first - since <= interval(call) * 2.0);
    call.first >= trouble - lead && !may_be_old
}
