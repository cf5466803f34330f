//! What agent and hub say to each other. Either may be the newer, so fields are only added, and unknown ones ignored.

use podvitals_model::{Span, Time};
use serde::{Deserialize, Serialize};

/// Takes a POST of observations, one a line, with a [`Header`] as its query.
pub const PATH: &str = "/agent/v1/observations";
/// An agent ends a batch after the observation that takes it past this.
pub const BATCH_BYTES: usize = 128 << 10;
/// The most that the hub takes at once. The largest observation that an agent can make fits beside a full batch.
pub const MAX_BATCH_BYTES: usize = 2 << 20;
/// An agent calls at least this often, so that it notices a hub that lost its store, and the hub notices its silence.
pub const HEARTBEAT: Span = Span::secs(30);

/// Which stretch of the agent's store a batch is. An empty one only asks how far the hub has got.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    /// Which store.
    pub epoch: i64,
    /// The sequence that the batch follows.
    pub after: i64,
    /// The sequence that it ends with.
    pub through: i64,
    /// How far the agent's clock was ahead of the hub's at the last quick exchange.
    pub clock_offset: Option<Span>,
}

/// The hub's answer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Acknowledgement {
    /// How far it has the store. The agent goes on from here, which may be backwards.
    pub sequence: i64,
    /// Observations that it will never take, such as those of another node's pods.
    pub refused: usize,
    /// Its clock.
    pub time: Time,
}
