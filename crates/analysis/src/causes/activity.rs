//! What held a container up, by the last samples of its threads and sockets.

use std::net::SocketAddr;

use podvitals_model::observation::{Activity, Probe, Socket, SocketState, ThreadState};
use podvitals_model::{CauseCode, Confidence, Name, Span, Time};

use super::diagnosis::remote;
use crate::draft::{Cause, FailedPeer};
use crate::lifecycle::{At, Run};

/// One sample can catch a passing state, so a state must show in each of the last few.
const COMPARED: usize = 3;
/// The share of the time in which it stood throttled or stalled, from which that is to blame.
const STALLED: f64 = 0.4;
/// The share of one CPU at which a program has no time for anything else.
const SATURATED: f64 = 0.8;
/// A request that has waited no longer than this may just be under way.
const PROMPT_ANSWER: Span = Span::secs(1);

/// The last samples within a stretch of time. There is at least one.
#[derive(Clone, Copy)]
pub(crate) struct Samples<'a> {
    pub last: At<'a, Activity>,
    all: &'a [At<'a, Activity>],
}

/// What kept a container from answering or from ending. Shares are of the samples' time.
#[derive(Clone, Copy)]
pub(crate) enum Bottleneck<'a> {
    CpuLimit(f64),
    CpuStarved(f64),
    CpuBusy(f64),
    Disk(Option<&'a Name>),
    /// `blocked` is the program that has a thread blocked on the socket.
    Peer {
        peer: SocketAddr,
        socket: &'a Socket,
        blocked: Option<&'a Name>,
    },
    FileLock(&'a Name),
    Lock(&'a Name),
}

/// What the container was held up in.
#[derive(Clone, Copy)]
pub(crate) enum Task<'a> {
    Probe(&'a Probe),
    Stop,
    Kill,
}

pub(crate) struct Held<'a> {
    pub run: &'a Run<'a>,
    pub bottleneck: Bottleneck<'a>,
    pub task: Task<'a>,
    pub sample: At<'a, Activity>,
}

impl<'a> Samples<'a> {
    /// Those taken after `from`, up to `to`.
    pub(crate) fn between(run: &'a Run<'a>, from: Time, to: Time) -> Option<Self> {
        let all = &run.facts.activity;
        let until = all.partition_point(|sample| sample.time <= to);
        let first = all[..until].partition_point(|sample| sample.time <= from).max(until.saturating_sub(COMPARED));
        let all = &all[first..until];
        Some(Self { last: *all.last()?, all })
    }

    /// The last alone.
    pub(super) fn latest(self) -> Self {
        Self { all: &self.all[self.all.len() - 1..], ..self }
    }

    /// Whether each of them shows it.
    pub(super) fn always(self, shows: impl Fn(&Activity) -> bool) -> bool {
        self.all.iter().all(|sample| shows(sample))
    }

    pub(super) fn ever(self, shows: impl Fn(&Activity) -> bool) -> bool {
        self.all.iter().any(|sample| shows(sample))
    }

    fn share(self, part: impl Fn(&Activity) -> Span) -> f64 {
        let whole = self.all.iter().map(|sample| sample.window).sum::<Span>();
        self.all.iter().map(|sample| part(sample)).sum::<Span>().share_of(whole)
    }

    /// Its use, as a share of one CPU.
    pub(super) fn cpu(self) -> f64 {
        self.share(|sample| sample.cpu)
    }

    pub(super) fn cpu_limit(self) -> Option<Bottleneck<'a>> {
        let share = self.share(|sample| sample.throttled);
        (share >= STALLED).then_some(Bottleneck::CpuLimit(share))
    }

    /// Throttling counts as pressure too, and so do a container's own threads that queue for all the node's CPUs.
    pub(super) fn cpu_starved(self) -> Option<Bottleneck<'a>> {
        let share = self.share(|sample| sample.pressure.map_or(Span::ZERO, |stalled| stalled.cpu - sample.throttled));
        (share >= STALLED && self.cpu() < SATURATED).then_some(Bottleneck::CpuStarved(share))
    }

    pub(super) fn cpu_busy(self) -> Option<Bottleneck<'a>> {
        Some(self.cpu()).filter(|share| *share >= SATURATED).map(Bottleneck::CpuBusy)
    }

    pub(super) fn disk(self) -> Option<Bottleneck<'a>> {
        let stuck = self.staying_in(ThreadState::Disk).next();
        let is_stalled = self.share(|sample| sample.pressure.map_or(Span::ZERO, |stalled| stalled.io)) >= STALLED;
        (is_stalled || (stuck.is_some() && self.all.len() > 1)).then_some(Bottleneck::Disk(stuck))
    }

    /// The one peer that has kept it waiting. A wait from before `since`, such as a long poll, is not the trouble,
    /// unless the program does nothing else.
    pub(super) fn peer(self, since: Time) -> Option<Bottleneck<'a>> {
        let last = self.last;
        let is_recent = |socket: &Socket| is_pending(socket) && last.time - socket.idle >= since;
        let is_lasting = |peer| {
            let is_it = |socket: &Socket| socket.peer == Some(peer) && is_pending(socket);
            self.always(|sample| sample.sockets.iter().any(is_it))
                && self.ever(|sample| {
                    sample.sockets.iter().any(|it| is_it(it) && (it.idle >= PROMPT_ANSWER || it.count > 1))
                })
        };
        let outgoing = last.fact.sockets.iter().filter(|socket| is_outgoing(socket));
        let outgoing = outgoing.filter_map(|socket| Some((socket.peer?, socket)));
        let blocked = outgoing.clone().filter_map(|(peer, socket)| {
            let program = self.staying_in(ThreadState::Peer(peer)).next()?;
            let is_all_it_does = !last.is_partial
                && last.threads.iter().all(|it| it.state == ThreadState::Peer(peer) || it.state == ThreadState::Child);
            let is_it = is_all_it_does || (is_recent(socket) && is_lasting(peer));
            is_it.then_some((peer, socket, Some(program)))
        });
        let unanswered = outgoing.filter(|(peer, socket)| !last.is_partial && is_recent(socket) && is_lasting(*peer));
        let (peer, socket, blocked) =
            one_peer(blocked).or_else(|| one_peer(unanswered.map(|(peer, socket)| (peer, socket, None))))?;
        Some(Bottleneck::Peer { peer, socket, blocked })
    }

    /// An idle pool waits on a futex too, so that counts only in a program that has no thread left to wake it.
    pub(super) fn lock(self) -> Option<Bottleneck<'a>> {
        let is_awake = |state| {
            matches!(state, ThreadState::Events | ThreadState::Running | ThreadState::Timer | ThreadState::Peer(_))
        };
        let is_stuck = |program: &&Name| {
            self.always(|sample| {
                !sample.is_partial && !sample.threads.iter().any(|it| it.program == **program && is_awake(it.state))
            })
        };
        let on_file = self.staying_in(ThreadState::FileLock).next().map(Bottleneck::FileLock);
        on_file.or_else(|| self.staying_in(ThreadState::Lock).find(is_stuck).map(Bottleneck::Lock))
    }

    /// A server that starts a thread for each request has one more on the lock after each.
    pub(super) fn lock_queue(self) -> Option<Bottleneck<'a>> {
        let grows = |program: &&Name| {
            let waiting = self.all.iter().map(|sample| threads_in(sample, program, ThreadState::Lock));
            let requests = |sample: &Activity| requests(sample).map(|socket| socket.count).fold(0, u32::saturating_add);
            waiting.clone().is_sorted()
                && waiting.clone().min() < waiting.max()
                && requests(&self.all[0]) < requests(&self.last)
        };
        self.staying_in(ThreadState::Lock).find(grows).filter(|_| !self.ever(|it| it.is_partial)).map(Bottleneck::Lock)
    }

    /// The programs that have a thread in this state in each sample.
    pub(super) fn staying_in(self, state: ThreadState) -> impl Iterator<Item = &'a Name> {
        let now = self.last.fact.threads.iter().filter(move |threads| threads.state == state);
        now.map(|threads| &threads.program).filter(move |program| self.always(|it| threads_in(it, program, state) > 0))
    }

    pub(super) fn blame(self, run: &'a Run<'a>, task: Task<'a>, bottleneck: Bottleneck<'a>) -> Cause<'a> {
        use Confidence::{Inferred, Observed};

        let (code, confidence) = match bottleneck {
            Bottleneck::CpuLimit(_) => (CauseCode::CpuLimit, Inferred),
            Bottleneck::CpuStarved(_) => (CauseCode::CpuStarved, Inferred),
            Bottleneck::CpuBusy(_) => (CauseCode::CpuBusy, Inferred),
            Bottleneck::Disk(program) => (CauseCode::WaitingOnDisk, program.map_or(Inferred, |_| Observed)),
            Bottleneck::Peer { blocked, .. } => (CauseCode::WaitingOnPeer, blocked.map_or(Inferred, |_| Observed)),
            Bottleneck::FileLock(_) => (CauseCode::WaitingOnLock, Observed),
            Bottleneck::Lock(_) => (CauseCode::WaitingOnLock, Inferred),
        };
        let (last, is_running) = (self.last.time, run.end.is_none());
        let peer = if let Bottleneck::Peer { peer, .. } = bottleneck { remote(peer) } else { None };
        let peer = peer.map(|peer| FailedPeer { peer, first: run.start, last, is_running });
        Cause { peer, ..Cause::new(code, confidence, Held { run, bottleneck, task, sample: self.last }) }
    }
}

/// How many of a program's threads are in a state.
pub(super) fn threads_in(sample: &Activity, program: &str, state: ThreadState) -> u32 {
    let alike = sample.threads.iter().filter(|threads| threads.program == program && threads.state == state);
    alike.map(|threads| threads.count).fold(0, u32::saturating_add)
}

/// Clients' connections whose request has no answer yet.
pub(super) fn requests(sample: &Activity) -> impl Iterator<Item = &Socket> {
    sample.sockets.iter().filter(|socket| socket.state == SocketState::Inbound && socket.is_unanswered)
}

fn is_outgoing(socket: &Socket) -> bool {
    matches!(socket.state, SocketState::Outbound | SocketState::Connecting)
}

fn is_pending(socket: &Socket) -> bool {
    socket.state == SocketState::Connecting || (socket.state == SocketState::Outbound && socket.is_unanswered)
}

/// The first, if all have one peer.
fn one_peer<A, B>(mut waits: impl Iterator<Item = (SocketAddr, A, B)>) -> Option<(SocketAddr, A, B)> {
    waits.next().filter(|first| waits.all(|other| other.0 == first.0))
}
