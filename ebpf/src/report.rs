//! The way to the loader: the ring buffer, and counts of what did not fit.

use aya_ebpf::macros::map;
use aya_ebpf::maps::{Array, RingBuf};
use podvitals_abi::{Header, Kind, Losses, Plain};

use crate::kernel::{count, now};

#[map]
static RECORDS: RingBuf = RingBuf::with_byte_size(1 << 20, 0);

#[map]
static LOSSES: Array<Losses> = Array::with_max_entries(1, 0);

pub fn header(kind: Kind, cgroup: u64) -> Header {
    Header { kind: kind as u64, time: now(), cgroup }
}

pub fn send<T: Plain>(record: &T) {
    if RECORDS.output::<T>(record, 0).is_err() {
        lose(|losses| &mut losses.ring_full);
    }
}

/// Sends a record that is too large for the stack. What `fill` leaves alone keeps the bytes of earlier records.
pub fn send_in_place<T: Plain>(fill: impl FnOnce(&mut T)) {
    let Some(mut entry) = RECORDS.reserve::<T>(0) else { return lose(|losses| &mut losses.ring_full) };
    // SAFETY: the ring's memory is initialised, and any bytes are a `T`.
    fill(unsafe { entry.assume_init_mut() });
    entry.submit(0);
}

pub fn lose(reason: impl FnOnce(&mut Losses) -> &mut u64) {
    if let Some(losses) = LOSSES.get_ptr_mut(0) {
        // SAFETY: the map's value outlives the hook, and is only added to atomically.
        count(reason(unsafe { &mut *losses }));
    }
}
