//! When each agent last called, and how its clock stands.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use podvitals_model::{Name, Span, Time};

/// Three heartbeats, and longer than an agent waits between two tries.
pub(super) const SILENCE: Span = Span::secs(90);
/// A clock that is off by less is not worth a word: API times have a resolution of one second.
pub(super) const NOTICEABLE_OFFSET: Span = Span::secs(2);
/// How far an offset must move to be noted. Measurements differ by less.
pub(super) const OFFSET_STEP: Span = Span::secs(1);
const FORGET_AFTER: Span = Span::secs(3600);
/// Fewer than the port has room for, so that readers get through however far behind the hub is.
const MAX_SENDING: usize = 600;

/// What is known of one node's agent.
#[derive(Clone, Copy)]
pub(super) enum Contact {
    /// It calls, and its clock is this far ahead, if that has been measured.
    Calling(Option<Span>),
    /// It has not called since then.
    Silent(Time),
    /// The hub has only just started.
    Awaited,
}

struct Agent {
    heard: Time,
    contact: Contact,
    /// It has more that the hub lacks, or has only just come back and may have.
    is_resending: bool,
}

impl Agent {
    fn new(heard: Time, contact: Contact) -> Self {
        Self { heard, contact, is_resending: true }
    }

    fn is_calling(&self) -> bool {
        matches!(self.contact, Contact::Calling(_))
    }
}

pub(super) struct Agents {
    started: Time,
    by_node: Mutex<HashMap<Name, Agent>>,
    sending: Mutex<HashSet<Name>>,
}

/// One node's batch is on its way in, until this is dropped.
pub(super) struct Sending<'a>(&'a Agents, Name);

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        self.0.sending.lock().unwrap_or_else(PoisonError::into_inner).remove(&self.1);
    }
}

impl Agents {
    /// Starts by waiting for those `expected`.
    pub(super) fn new(expected: Vec<String>, now: Time) -> Self {
        let awaited = |node: String| (node.into(), Agent::new(now, Contact::Awaited));
        Self {
            started: now,
            by_node: Mutex::new(expected.into_iter().map(awaited).collect()),
            sending: Mutex::default(),
        }
    }

    /// Takes a place in the queue of batches, or says why there is none. A node has one at most.
    pub(super) fn start_sending(&self, node: &Name) -> Result<Sending<'_>, &'static str> {
        let mut sending = self.sending.lock().unwrap_or_else(PoisonError::into_inner);
        if sending.len() >= MAX_SENDING {
            return Err("too many batches are waiting");
        }
        let is_first = sending.insert(node.clone());
        is_first.then(|| Sending(self, node.clone())).ok_or("this node is already sending a batch")
    }

    /// Notes a call. Returns whether it changes the answers about the node's pods.
    pub(super) fn heard(&self, node: &Name, offset: Option<Span>, now: Time) -> bool {
        let mut agents = self.lock();
        let agent = agents.entry(node.clone()).or_insert(Agent::new(now, Contact::Silent(now)));
        let (was_silent, known) = match agent.contact {
            Contact::Calling(offset) => (false, offset),
            Contact::Silent(_) => (true, None),
            Contact::Awaited => (false, None),
        };
        let moved = offset.filter(|offset| (*offset - known.unwrap_or_default()).abs() > OFFSET_STEP);
        (agent.heard, agent.contact) = (now, Contact::Calling(moved.or(known).or(offset)));
        was_silent || moved.is_some()
    }

    pub(super) fn contact(&self, node: &str) -> Contact {
        self.lock().get(node).map_or(Contact::Silent(self.started), |agent| agent.contact)
    }

    /// Returns the nodes whose agents have now been silent for too long.
    pub(super) fn sweep(&self, now: Time) -> Vec<Name> {
        let mut agents = self.lock();
        agents.retain(|_, agent| now - agent.heard < FORGET_AFTER);
        let overdue = |agent: &Agent| !matches!(agent.contact, Contact::Silent(_)) && now - agent.heard > SILENCE;
        let fall_silent = |(node, agent): (&Name, &mut Agent)| {
            *agent = Agent::new(agent.heard, Contact::Silent(agent.heard));
            node.clone()
        };
        agents.iter_mut().filter(|(_, agent)| overdue(agent)).map(fall_silent).collect()
    }

    /// How many agents there are, calling or not.
    pub(super) fn len(&self) -> usize {
        self.lock().len()
    }

    pub(super) fn calling(&self) -> usize {
        self.lock().values().filter(|agent| agent.is_calling()).count()
    }

    pub(super) fn set_resending(&self, node: &Name, is_resending: bool) {
        self.lock().entry(node.clone()).and_modify(|agent| agent.is_resending = is_resending);
    }

    pub(super) fn is_resending(&self, node: &str) -> bool {
        self.lock().get(node).is_some_and(|agent| agent.is_calling() && agent.is_resending)
    }

    pub(super) fn resending(&self) -> usize {
        self.lock().values().filter(|agent| agent.is_calling() && agent.is_resending).count()
    }

    /// Whether an agent that is well may not have called yet.
    pub(super) fn is_starting(&self, now: Time) -> bool {
        now - self.started <= SILENCE
    }

    /// How many of these nodes are still waited for. Some have no agent, so the wait ends, unless no agent calls at all.
    pub(super) fn awaited(&self, nodes: &[Name], now: Time) -> usize {
        let agents = self.lock();
        let silent = nodes.iter().filter(|node| !agents.get(*node).is_some_and(Agent::is_calling)).count();
        if self.is_starting(now) || silent == nodes.len() { silent } else { 0 }
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<Name, Agent>> {
        self.by_node.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_without_an_agent_is_awaited_only_at_first_unless_no_agent_calls() {
        let (start, nodes) = (Time::default(), ["a", "b"].map(Name::from));
        let (agents, later) = (Agents::new(Vec::new(), start), start + SILENCE * 2.0);
        assert_eq!([start, later].map(|now| agents.awaited(&nodes, now)), [2, 2]);
        agents.heard(&nodes[0], None, start);
        assert_eq!([start, later].map(|now| agents.awaited(&nodes, now)), [1, 0]);
    }
}
