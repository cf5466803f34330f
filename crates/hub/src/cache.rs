//! Remembers the API server's answers for a while.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(super) struct Cache<K, V> {
    entries: Mutex<HashMap<K, (V, Instant)>>,
    room: usize,
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub(super) fn new(room: usize) -> Self {
        Self { entries: Mutex::default(), room }
    }

    pub(super) fn get(&self, key: &K) -> Option<V> {
        self.entries().get(key).filter(|(_, expiry)| Instant::now() < *expiry).map(|(value, _)| value.clone())
    }

    /// A full cache takes no more, so that a flood of new keys cannot push out those in use.
    pub(super) fn put(&self, key: K, value: V, lifetime: Duration) {
        let mut entries = self.entries();
        if entries.len() < self.room {
            entries.insert(key, (value, Instant::now() + lifetime));
        }
    }

    pub(super) fn sweep(&self) {
        let now = Instant::now();
        self.entries().retain(|_, (_, expiry)| now < *expiry);
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<K, (V, Instant)>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
