//! The TCP ports that a probe of a run could reach.

use std::net::SocketAddr;

use podvitals_model::Time;
use podvitals_model::observation::{Collector, SocketState};

use crate::lifecycle::{Pod, Run};

/// The kernel reports no more of one container's sockets.
const REPORTED: usize = 16;

/// What a run and its siblings, which share its network, have listened on.
pub(crate) struct Ports {
    /// Oldest first.
    pub opened: Vec<Port>,
    /// None can have gone unseen.
    pub is_complete: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Port {
    pub address: SocketAddr,
    /// When it was first seen open.
    pub since: Time,
    /// That is when it was opened, and not when a sample found it.
    pub is_traced: bool,
    /// It is the run's, and not a sibling's.
    pub is_own: bool,
    /// A later sample no longer has it.
    pub is_closed: bool,
}

impl Ports {
    /// Up to the run's end. Samples are read only up to `until`, since a stop closes ports.
    pub(crate) fn of(pod: &Pod, run: &Run, until: Time) -> Self {
        let mut ports = Self { opened: Vec::new(), is_complete: true };
        ports.add(pod, run, until, true);
        pod.siblings(run).filter(|other| other.start <= until).for_each(|other| ports.add(pod, other, until, false));
        ports.opened.retain(|port| run.end.is_none_or(|end| port.since <= end));
        ports.opened.sort_by_key(|port| port.since);
        ports
    }

    fn add(&mut self, pod: &Pod, run: &Run, until: Time, is_own: bool) {
        let samples = run.facts.activity.iter().filter(|sample| sample.time <= until);
        let whole = samples.clone().rfind(|sample| !sample.is_partial);
        let traced = run.facts.listeners.iter().map(|it| (SocketAddr::new(it.address, it.port), it.time, true));
        let sampled = samples.flat_map(|sample| {
            let listening = sample.sockets.iter().filter(|socket| socket.state == SocketState::Listening);
            listening.map(|socket| (socket.local, sample.time, false))
        });
        let first = self.opened.len();
        for (address, since, is_traced) in traced.chain(sampled) {
            let is_it = |other: SocketAddr| other.port() == address.port();
            let is_closed = whole.is_some_and(|sample| {
                let mut listening = sample.sockets.iter().filter(|socket| socket.state == SocketState::Listening);
                sample.time > since && !listening.any(|socket| is_it(socket.local))
            });
            if !self.opened[first..].iter().any(|known| known.address == address) {
                self.opened.push(Port { address, since, is_traced, is_own, is_closed });
            }
        }
        let was_traced = run.facts.created.is_some()
            && run.facts.listeners.len() < REPORTED
            && !pod.was_blind(Collector::Listen, run.start, until);
        self.is_complete &= was_traced || whole.is_some();
    }

    pub(crate) fn on(&self, number: u16) -> impl Iterator<Item = &Port> {
        self.opened.iter().filter(move |port| port.address.port() == number)
    }

    /// The numbers of the run's own ports that have been open to the network since before `time`.
    pub(super) fn served_since(&self, time: Time) -> Vec<u16> {
        let served =
            self.opened.iter().filter(|it| it.is_own && !it.is_closed && !it.is_loopback() && it.since <= time);
        let mut numbers: Vec<_> = served.map(|port| port.address.port()).collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers
    }
}

impl Port {
    /// A JVM binds 127.0.0.1 as `::ffff:127.0.0.1`.
    pub(crate) fn is_loopback(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }
}
