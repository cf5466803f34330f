//! The way to the loader: the ring buffer, and counts of what did not fit.

use core::ptr;

use aya_ebpf::bindings::{BPF_RB_AVAIL_DATA, BPF_RB_FORCE_WAKEUP, BPF_RB_NO_WAKEUP};
use aya_ebpf::macros::map;
use aya_ebpf::maps::{Array, HashMap, RingBuf};
use podvitals_abi::{Header, Kind, Losses, Plain};

use crate::kernel::{count, now};

const RING_BYTES: u32 = 1 << 20;

#[map]
static RECORDS: RingBuf = RingBuf::with_byte_size(RING_BYTES, 0);

#[map]
static LOSSES: Array<Losses> = Array::with_max_entries(1, 0);

/// The cgroups that have lost a record since the loader last looked. Only the keys matter.
#[map]
static OVERFLOWED: HashMap<u64, u64> = HashMap::with_max_entries(512, 0);

pub fn header(kind: Kind, cgroup: u64) -> Header {
    Header { kind: kind as u64, time: now(), cgroup }
}

/// When the loader reads a record. Waking it costs more than all else that a hook does.
#[derive(Clone, Copy)]
pub enum Delivery {
    Now,
    /// With the next urgent record or at its next tick, unless the ring is filling up.
    Soon,
}

impl Delivery {
    fn flags(self) -> u64 {
        let can_wait =
            matches!(self, Self::Soon) && RECORDS.query(BPF_RB_AVAIL_DATA.into()) < u64::from(RING_BYTES / 16);
        // Left to itself, the kernel wakes nobody for a record that follows an unread one.
        if can_wait { BPF_RB_NO_WAKEUP } else { BPF_RB_FORCE_WAKEUP }.into()
    }

    pub fn send<T: Plain>(self, record: &T) {
        if RECORDS.output::<T>(record, self.flags()).is_err() {
            const { assert!(size_of::<T>() >= size_of::<Header>() && align_of::<T>() == align_of::<Header>()) };
            // SAFETY: it is large enough and aligned, and any bytes are a `Header`. Every record starts with its own.
            overflow(unsafe { &(*ptr::from_ref(record).cast::<Header>()).cgroup });
        }
    }

    /// Sends a record that is too large for the stack. What `fill` leaves alone keeps the bytes of earlier records.
    pub fn send_in_place<T: Plain>(self, cgroup: u64, fill: impl FnOnce(&mut T)) {
        let Some(mut entry) = RECORDS.reserve::<T>(0) else { return overflow(&cgroup) };
        // SAFETY: the ring's memory is initialised, and any bytes are a `T`.
        fill(unsafe { entry.assume_init_mut() });
        entry.submit(self.flags());
    }
}

pub fn send<T: Plain>(record: &T) {
    Delivery::Now.send(record);
}

/// Counts last, so that the loader knows whose the record was when it sees the count.
fn overflow(cgroup: &u64) {
    if OVERFLOWED.insert(cgroup, cgroup, 0).is_err() {
        lose(|losses| &mut losses.owner_unknown);
    }
    lose(|losses| &mut losses.ring_full);
}

pub fn lose(reason: impl FnOnce(&mut Losses) -> &mut u64) {
    if let Some(losses) = LOSSES.get_ptr_mut(0) {
        // SAFETY: the map's value outlives the hook, and is only added to atomically.
        count(reason(unsafe { &mut *losses }));
    }
}
