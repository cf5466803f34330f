//! Observations on their way to a receiver that may be busy with a disk.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use podvitals_model::Observation;
use tokio::sync::mpsc::Sender;

/// About 2 MiB. With this many waiting, records are left in the ring buffer, which counts what it has no room for.
const CAPACITY: usize = 8192;
/// Waking the receiver's thread costs as much as a record does, so in a burst it is woken only this often.
const SPACING: Duration = Duration::from_millis(10);
/// The room that is kept once a burst is over.
const USUAL_ROOM: usize = 64;

pub(crate) struct Outbox<M> {
    pub(crate) sender: Sender<M>,
    waiting: VecDeque<Observation>,
    /// Nothing is handed over before this.
    pub(crate) next_turn: Instant,
}

impl<M: From<Observation>> Outbox<M> {
    pub(crate) fn new(sender: Sender<M>) -> Self {
        Self { sender, waiting: VecDeque::new(), next_turn: Instant::now() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        self.waiting.len() >= CAPACITY
    }

    /// Takes these, and hands over as many as the channel has room for if it is time to.
    pub(crate) fn send(&mut self, observations: Vec<Observation>, now: Instant) {
        self.waiting.extend(observations);
        if self.is_empty() || now < self.next_turn {
            return;
        }
        while let Some(observation) = self.waiting.pop_front() {
            let Ok(room) = self.sender.try_reserve() else { return self.waiting.push_front(observation) };
            room.send(observation.into());
        }
        self.waiting.shrink_to(USUAL_ROOM);
        self.next_turn = now + SPACING;
    }
}

#[cfg(test)]
mod tests {
    use podvitals_model::{Fact, PodUid, Time};

    use super::*;

    #[test]
    fn a_receiver_that_lags_gets_everything_in_order() {
        let (sender, mut receiver) = tokio::sync::mpsc::channel::<Observation>(100);
        let mut outbox = Outbox::new(sender);
        let observation = |nanos| Observation::of_pod(Time::from_nanos(nanos), PodUid::default(), Fact::Created);
        let (all, mut received): (Vec<_>, _) = ((0..CAPACITY as i64 + 100).map(observation).collect(), Vec::new());
        outbox.send(all.clone(), Instant::now());
        assert!(outbox.is_full());
        while let Ok(observation) = receiver.try_recv() {
            received.push(observation);
            outbox.send(Vec::new(), Instant::now());
        }
        assert!(outbox.is_empty() && received == all);
    }
}
