//! What a collector is asked to do, and what it makes of a record.

use podvitals_model::Fact;
use podvitals_model::observation::Totals;

use crate::container::Container;
use crate::context::Context;

/// A collector's state for one container. It does nothing at the steps that it leaves out.
pub(crate) trait Collect {
    /// The runtime may have laid out more of the cgroup, which it does step by step.
    fn survey(&mut self, _container: &Container, _context: &mut Context) {}

    /// Whether it wants the next tick soon.
    fn is_busy(&self) -> bool {
        false
    }

    /// Whether it wants the records about a cgroup that is not the container's own.
    fn watches(&self, _cgroup: u64) -> bool {
        false
    }

    /// About once a second.
    fn tick(&mut self, _tick: Tick, _container: &mut Container, _context: &mut Context) {}

    /// Before totals, and more often in a young container. `cpu.stat` has just been read.
    fn sample(&mut self, _now: u64, _container: &Container, _context: &mut Context) {}

    /// A stage ends, so all that has been summed is to be reported. A sample has just been taken.
    fn flush(&mut self, _now: u64, _container: &Container, _context: &mut Context) {}

    /// Fills in its part.
    fn add_to(&self, _totals: &mut Totals) {}

    /// The cgroup is gone. One more flush follows.
    fn release(&mut self, _now: u64, _container: &Container, _context: &mut Context) {}
}

#[derive(Clone, Copy)]
pub(crate) struct Tick {
    pub(crate) now: u64,
    /// Whether the ring buffer has just been emptied.
    pub(crate) is_caught_up: bool,
    /// Whether a sample has just been taken.
    pub(crate) has_sampled: bool,
    /// Whether totals follow.
    pub(crate) are_totals_due: bool,
}

/// What a record came to.
pub(crate) struct Seen {
    pub(crate) time: u64,
    pub(crate) fact: Fact,
    pub(crate) milestone: Option<Milestone>,
}

/// A turn in a container's life.
pub(crate) enum Milestone {
    /// Its init started a program.
    Started,
    /// The host signalled its init.
    Stopping,
    /// Its init exited.
    Ended,
}
