//! The TCP ports that a container listens on.

use podvitals_abi as abi;
use podvitals_model::Fact;
use podvitals_model::observation::Listener;

use super::collect::{Collect, Seen};
use crate::record;

/// A container has so many reported. Those that open ports without end serve no probe on the later ones.
const MAX_LISTENERS: usize = 16;

/// Those that have been reported.
#[derive(Default)]
pub(super) struct Listeners {
    known: Vec<Listener>,
    skipped: u64,
}

impl Listeners {
    pub(super) fn ports(&self) -> Vec<u16> {
        self.known.iter().map(|listener| listener.port).collect()
    }

    pub(super) fn on_record(&mut self, record: &abi::Listen) -> Option<Seen> {
        let socket = record::socket_address(record::address_bytes(record.address), record.port.try_into().ok()?);
        let listener = Listener { port: socket.port(), address: socket.ip() };
        if self.known.contains(&listener) {
            return None;
        }
        if self.known.len() >= MAX_LISTENERS {
            self.skipped += 1;
            return None;
        }
        self.known.push(listener);
        Some(Seen { time: record.header.time, fact: Fact::Listening(listener), milestone: None })
    }
}

impl Collect for Listeners {
    fn add_to(&self, totals: &mut podvitals_model::observation::Totals) {
        totals.skipped = totals.skipped.saturating_add(self.skipped);
    }
}
