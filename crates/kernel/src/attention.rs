//! Which containers the flight recorder is wanted for. Only the agent knows which are in trouble.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use podvitals_abi::MAX_CONTAINERS;
use podvitals_model::ContainerId;

/// Requests on their way to the source, which takes them within a second. Clones share them.
#[derive(Clone, Default)]
pub struct Attention(Arc<Mutex<HashMap<ContainerId, Interest>>>);

/// What is wanted of one container, in place of what was wanted before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interest {
    /// For how long from now its calls are to be watched.
    pub lasts: Duration,
    /// How often its threads and sockets are to be looked at meanwhile.
    pub inspection: Option<Duration>,
}

impl Attention {
    /// Asks for a container to be watched.
    pub fn want(&self, container: ContainerId, interest: Interest) {
        let mut wanted = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if wanted.len() < MAX_CONTAINERS as usize || wanted.contains_key(&container) {
            wanted.insert(container, interest);
        }
    }

    /// The requests since the last call.
    pub fn take(&self) -> HashMap<ContainerId, Interest> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
