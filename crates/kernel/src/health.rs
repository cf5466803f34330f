//! What the source says of itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use strum::{EnumCount, IntoEnumIterator};

use crate::ProbeError;

/// The hooks and drop counts of a source. Clones share them, and stay current while it runs.
#[derive(Clone)]
pub struct Health(Arc<Shared>);

struct Shared {
    hooks: Vec<HookStatus>,
    probe_error: Option<ProbeError>,
    dropped: [AtomicU64; DropReason::COUNT],
}

/// One way of seeing one kind of event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HookStatus {
    /// What it sees, such as `exec` or `oom_kill`.
    pub hook: &'static str,
    /// The way in use or, if there is none, the way that failed.
    pub method: Method,
    /// Whether it works.
    pub attached: bool,
}

/// How a hook gets its facts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Method {
    /// A tracepoint.
    Tracepoint,
    /// The entry of a kernel function.
    Fentry,
    /// Its return.
    Fexit,
    /// A program that the agent runs when it wants to know.
    OnDemand,
    /// Reading cgroup files.
    CgroupFiles,
}

/// Why an event was not reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::EnumCount, strum::EnumIter, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DropReason {
    /// The ring buffer was full. Every pod gets a gap.
    RingFull,
    /// Its container had used up its budget. That is by design, and no other container loses anything.
    OverBudget,
    /// A table of containers or processes was full.
    TableFull,
    /// The kernel skipped a hook, because it had interrupted another run of it. Every pod gets a gap in what it sees.
    HookBusy,
}

impl Health {
    pub(crate) fn new(hooks: Vec<HookStatus>, probe_error: Option<ProbeError>) -> Self {
        Self(Arc::new(Shared { hooks, probe_error, dropped: Default::default() }))
    }

    pub(crate) fn count_drops(&self, reason: DropReason, count: u64) {
        self.0.dropped[reason as usize].fetch_add(count, Ordering::Relaxed);
    }

    /// Every hook, once. They do not change after the start.
    pub fn hooks(&self) -> &[HookStatus] {
        &self.0.hooks
    }

    /// Why the source runs on cgroup files alone, if it does.
    pub fn probe_error(&self) -> Option<&ProbeError> {
        self.0.probe_error.as_ref()
    }

    /// How many events were dropped since the start, for every reason.
    pub fn dropped(&self) -> impl Iterator<Item = (DropReason, u64)> {
        DropReason::iter().zip(&self.0.dropped).map(|(reason, count)| (reason, count.load(Ordering::Relaxed)))
    }
}
