//! How complete the hub's answers are. The JSON form of these types is the HTTP API, so fields are only ever added.

use crate::{Name, Span, Time, answers};

answers! {
    /// What the hub lacks. It names no node and no namespace, since every reader may see it.
    pub struct HubStatus {
        /// The hub's clock.
        pub as_of: Time,
        /// The resources of the API server that it has not listed yet, or can no longer watch.
        pub unwatched: Vec<Name>,
        /// Nodes whose agent has not called since the hub started, while they are still expected to.
        pub agents_awaited: usize,
        /// Agents that are still sending what the hub has missed.
        pub agents_resending: usize,
        /// How far lists are behind what has arrived. Null if that is no more than usual.
        #[serde(rename = "lagSeconds")]
        pub lag: Option<Span>,
        /// When its store was new. Of earlier times it has only what the agents still held.
        pub store_since: Time,
        /// How long it keeps finished pods.
        #[serde(rename = "retentionSeconds")]
        pub retention: Span,
        /// Its store is lost with its pod.
        pub ephemeral_store: bool,
    }
}
