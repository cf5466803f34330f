//! What agent and hub say to each other. Either may be the newer, so fields are only added, and unknown ones ignored.

use podvitals_core::observation::Role;
use podvitals_core::{Fact, Span, Time};
use serde::{Deserialize, Serialize};

/// Takes a POST of observations, one a line, with a [`Header`] as its query.
pub(crate) const PATH: &str = "/agent/v1/observations";
/// An agent ends a batch after the observation that takes it past this.
pub(crate) const BATCH_BYTES: usize = 128 << 10;
/// The most that the hub takes at once. The largest observation that an agent can make fits beside a full batch.
pub(crate) const MAX_BATCH_BYTES: usize = 2 << 20;
/// An agent calls at least this often, so that it notices a hub that lost its store, and the hub notices its silence.
pub(crate) const HEARTBEAT: Span = Span::secs(20);

/// Which stretch of the agent's store a batch is. An empty one only asks how far the hub has got.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Header {
    pub(crate) epoch: i64,
    pub(crate) after: i64,
    pub(crate) through: i64,
    /// How far the agent's clock was ahead of the hub's at the last quick exchange.
    pub(crate) clock_offset: Option<Span>,
}

/// The hub's answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Acknowledgement {
    /// How far it has the store. The agent goes on from here, which may be backwards.
    pub(crate) sequence: i64,
    /// Observations that it will never take, such as those of another node's pods.
    pub(crate) refused: usize,
    /// Its clock.
    pub(crate) time: Time,
}

/// How soon a fact is wanted at the hub.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Urgency {
    /// Every running pod makes these.
    Routine,
    /// It changes an answer.
    News,
    /// It is part of a death, and the node itself may be next.
    Death,
}

impl Urgency {
    pub(crate) fn of(fact: &Fact) -> Self {
        match fact {
            Fact::Totals(_) | Fact::Throttled(_) => Self::Routine,
            Fact::Exit(exit) if exit.process.role == Role::Init => Self::Death,
            Fact::Signal(signal) if signal.target.role == Role::Init => Self::Death,
            Fact::Oom(_) | Fact::Removed(_) => Self::Death,
            _ => Self::News,
        }
    }
}
