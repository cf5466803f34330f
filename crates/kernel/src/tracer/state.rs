//! The loaded programs and their maps.

use std::collections::BTreeMap;

use aya::Ebpf;
use aya::maps::{Array, HashMap, MapData, RingBuf};
use aya_log::EbpfLogger;
use podvitals_abi::{Container, Hook, Inspection, Losses, Plain, Recorder};

use super::hooks::Hooks;
use super::logger;
use super::skips::Skips;

/// Lets aya copy what the programs share.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Shared<T>(pub(super) T);

#[expect(unsafe_code, reason = "aya's trait for plain data")]
// SAFETY: `Plain` promises what `Pod` asks.
unsafe impl<T: Plain> aya::Pod for Shared<T> {}

pub(crate) type Records = RingBuf<MapData>;

pub(crate) struct Tracer {
    pub(super) object: Ebpf,
    pub(super) hooks: Hooks,
    pub(super) armed_since: Option<u64>,
    pub(super) has_failed_to_arm: bool,
    pub(super) recorders: HashMap<MapData, u64, Shared<Recorder>>,
    pub(super) recording: Array<MapData, u64>,
    pub(super) inspection: Array<MapData, Shared<Inspection>>,
    pub(super) containers: HashMap<MapData, u64, Shared<Container>>,
    pub(super) throttled: HashMap<MapData, u64, u64>,
    /// How many containers want each key of `throttled`. Those of a pod share its cgroup.
    pub(super) watchers: BTreeMap<u64, u32>,
    pub(super) losses: Array<MapData, Shared<Losses>>,
    pub(super) overflowed: HashMap<MapData, u64, u64>,
    pub(super) skips: Vec<(Hook, Skips)>,
    pub(super) log: EbpfLogger<logger::ToTracing>,
}
