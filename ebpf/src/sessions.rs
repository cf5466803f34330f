//! The exec sessions that are running. Each leaves at its exit, before its ID can be used again.
//!
//! A hash map would be a third of what an exec probe costs in these hooks. So an ID picks a row of an array, and takes
//! a free place there. That needs no lock: processes that start at one instant have IDs far less than `ROWS` apart.

use aya_ebpf::macros::map;
use aya_ebpf::maps::Array;

use crate::report;

const ROWS: u32 = 4096;
const FREE: u32 = 0;

#[map]
static SESSIONS: Array<[u32; 8]> = Array::with_max_entries(ROWS, 0);

pub fn add(pid: u32) {
    if !replace(pid, FREE, pid) {
        report::lose(|losses| &mut losses.table_full);
    }
}

pub fn remove(pid: u32) {
    replace(pid, pid, FREE);
}

pub fn contains(pid: u32) -> bool {
    pid != FREE && row(pid).is_some_and(|row| row.iter().any(|place| *place == pid))
}

/// Writes `new` over the first `old` in an ID's row, if there is one.
fn replace(pid: u32, old: u32, new: u32) -> bool {
    let place = row(pid).and_then(|row| row.iter_mut().find(|place| **place == old));
    place.map(|place| *place = new).is_some()
}

fn row(pid: u32) -> Option<&'static mut [u32; 8]> {
    // SAFETY: the map's memory is never freed, and hooks on other CPUs write only the places of other IDs.
    SESSIONS.get_ptr_mut(pid % ROWS).map(|row| unsafe { &mut *row })
}
