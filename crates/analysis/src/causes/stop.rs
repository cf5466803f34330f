//! What a program was doing when its grace period ran out, or when SIGKILL did not end it.

use podvitals_model::observation::{Activity, Role, Socket, SocketState, ThreadState};
use podvitals_model::{CauseCode, Confidence, Name, Span, Time};

use super::activity::{Samples, Task, requests, threads_in};
use crate::draft::Cause;
use crate::lifecycle::{At, Run, Stop};

/// The share of one CPU that shows work.
const WORKING: f64 = 0.1;
/// Data that moved within this time shows a connection in use.
const MOVING: Span = Span::secs(2);
/// The end of a stop, in which progress counts.
const LATE: Span = Span::secs(5);
/// The stop's first sample is taken within this time of its signal, and tells of the time before.
const FIRST_SAMPLE: Span = Span::millis(500);
/// A handler starts its delay within this time of the signal.
const REACTION: Span = Span::secs(2);

pub(crate) struct Stopping<'a> {
    pub stop: &'a Stop<'a>,
    pub doing: StopActivity<'a>,
    pub sample: At<'a, Activity>,
}

#[derive(Clone, Copy)]
pub(crate) enum StopActivity<'a> {
    Draining(Progress),
    OpenRequest(&'a Socket),
    IdleConnection(&'a Socket),
    Asleep(&'a Name),
    Idle,
}

#[derive(Clone, Copy)]
pub(crate) enum Progress {
    /// As a share of one CPU.
    Cpu(f64),
    Data,
    Exits(usize),
}

/// What the samples say of a stop.
pub(crate) enum Drain<'a> {
    Because(Cause<'a>),
    /// It is as busy as before and still listens, as if it had had no signal.
    CarriesOn(At<'a, Activity>),
    Unknown(Option<At<'a, Activity>>),
}

pub(crate) fn of_drain<'a>(run: &'a Run<'a>, stop: &'a Stop<'a>, signal: Time, kill: Time) -> Drain<'a> {
    let Some(late) = Samples::between(run, (signal + FIRST_SAMPLE).max(kill - LATE), kill) else {
        return Drain::Unknown(None);
    };
    let (sample, before) = (late.last, Samples::between(run, stop.requested - LATE, signal + FIRST_SAMPLE));
    let held = |hold| Drain::Because(late.blame(run, Task::Stop, hold));
    let doing = |doing| {
        let (code, confidence) = match doing {
            StopActivity::Draining(_) => (CauseCode::StillDraining, Confidence::Inferred),
            StopActivity::OpenRequest(_) => (CauseCode::OpenRequest, Confidence::Inferred),
            StopActivity::IdleConnection(_) => (CauseCode::IdleConnection, Confidence::Inferred),
            // Advice tells these two apart by their confidence.
            StopActivity::Asleep(_) => (CauseCode::IdleInStop, Confidence::Observed),
            StopActivity::Idle => (CauseCode::IdleInStop, Confidence::Inferred),
        };
        Drain::Because(Cause::new(code, confidence, Stopping { stop, doing, sample }))
    };

    if let Some(hold) = late.disk() {
        return held(hold);
    }
    let exits = workers_exiting(run, signal, kill);
    if exits.is_none() && before.is_some_and(|before| carries_on(before, late)) {
        return Drain::CarriesOn(sample);
    }
    if let Some(hold) = late.cpu_limit() {
        return held(hold);
    }
    if let Some(progress) = Some(late.cpu()).filter(|cpu| *cpu >= WORKING).map(Progress::Cpu).or(exits) {
        return doing(StopActivity::Draining(progress));
    }
    // Clients and probes keep asking a program that only waits out a delay.
    if let Some(program) = late.staying_in(ThreadState::Timer).find(|program| is_delay(run, program, signal)) {
        return doing(StopActivity::Asleep(program));
    }
    if late.always(|sample| sample.sockets.iter().any(is_moving)) {
        return doing(StopActivity::Draining(Progress::Data));
    }
    let request = requests(sample.fact).next();
    // The handler of an open request may have called its peer before the stop.
    let since = request.map_or(signal, |request| signal.min(sample.time - request.idle)) - FIRST_SAMPLE;
    if let Some(hold) = late.peer(since) {
        return held(hold);
    }
    if let Some(request) = request {
        return doing(StopActivity::OpenRequest(request));
    }
    let client = sample.fact.sockets.iter().find(|socket| socket.state == SocketState::Inbound && socket.idle > MOVING);
    if let Some(client) = client.filter(|_| !sample.is_partial) {
        return doing(StopActivity::IdleConnection(client));
    }
    if let Some(hold) = late.lock() {
        return held(hold);
    }
    if let Some(program) = late.staying_in(ThreadState::Timer).find(|program| only_sleeps(run, &sample, program)) {
        return doing(StopActivity::Asleep(program));
    }
    let is_quiet = |sample: &Activity| !sample.is_partial && !sample.threads.is_empty();
    let wants_cpu = late.cpu_starved().is_some() || late.staying_in(ThreadState::Running).next().is_some();
    if late.always(is_quiet) && !wants_cpu { doing(StopActivity::Idle) } else { Drain::Unknown(Some(sample)) }
}

/// Why SIGKILL has not ended it.
pub(crate) fn of_stuck_kill<'a>(run: &'a Run<'a>, kill: Time, until: Time) -> Option<Cause<'a>> {
    let samples = Samples::between(run, kill - LATE, until)?;
    Some(samples.blame(run, Task::Kill, samples.disk()?))
}

/// A request that waits for its answer is no progress, however new.
fn is_moving(socket: &Socket) -> bool {
    let is_open = matches!(socket.state, SocketState::Inbound | SocketState::Outbound);
    is_open && socket.idle <= if socket.is_unanswered { MOVING * 0.5 } else { MOVING }
}

fn carries_on(before: Samples, late: Samples) -> bool {
    let listens = late.last.sockets.iter().any(|socket| socket.state == SocketState::Listening);
    let serves = |sample: &Activity| sample.sockets.iter().any(|it| it.state == SocketState::Inbound && is_moving(it));
    let is_as_busy = (before.cpu() * 0.7..=before.cpu() * 1.5).contains(&late.cpu());
    let is_quiet = before.cpu().max(late.cpu()) < WORKING;
    listens && if is_quiet { before.ever(serves) && late.always(serves) } else { is_as_busy }
}

/// Processes from before the stop, of which some still ended late in it.
fn workers_exiting(run: &Run, signal: Time, kill: Time) -> Option<Progress> {
    let workers = run.facts.exits.iter().filter(|exit| {
        exit.process.role == Role::Child && exit.process.started < signal && (signal..kill).contains(&exit.time)
    });
    let late = (kill - LATE).max(signal + (kill - signal) * 0.5);
    let (all, last) = (workers.clone().count(), workers.map(|exit| exit.time).max()?);
    (all > 1 && last >= late).then_some(Progress::Exits(all))
}

/// Whether the stop signal's handler started this program, which lasted until the kill.
fn is_delay(run: &Run, program: &str, signal: Time) -> bool {
    let started_then = |started| (signal..=signal + REACTION).contains(&started);
    program == "sleep" && run.taken_down().any(|kill| kill.target.name == program && started_then(kill.target.started))
}

/// Runtimes always have a thread on a timer, so all of a program's must be. A `sleep` that is no delay of the handler's
/// is left over from before the stop, or is one turn of a loop that waits for something else.
fn only_sleeps(run: &Run, sample: &Activity, program: &str) -> bool {
    let threads = sample.threads.iter().filter(|threads| threads.program == program);
    let seen = run.taken_down().filter(|kill| kill.target.name == program).count();
    let is_known_sleep = program == "sleep" && seen >= threads_in(sample, program, ThreadState::Timer) as usize;
    !sample.is_partial && !is_known_sleep && threads.into_iter().all(|threads| threads.state == ThreadState::Timer)
}
