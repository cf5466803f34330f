//! OOM kills: from their records or, without those, from cgroup files.

mod counted;
mod files;
mod limits;

use counted::CountedKills;
use limits::{Limits, Verdict};
use podvitals_abi::{Hook, KernelKill, Limit, Victim};
use podvitals_model::Fact;
use podvitals_model::observation::{Memory, OomKill, OomScope, Role};

use super::collect::{Collect, Seen, Tick};
use super::signal;
use super::usage::Usage;
use crate::clock::SECOND;
use crate::container::Container;
use crate::context::Context;
use crate::record;
use crate::system::page_size;

/// An OOM kill is confirmed within microseconds, unless a hypervisor takes the killer's CPU away.
const CONFIRMATION_TIME: u64 = 2 * SECOND;

pub(super) struct Kills {
    /// Kills by the kernel that may be the OOM killer's. Their budget bounds them.
    unconfirmed: Vec<KernelKill>,
    /// These two stand in for hooks that are missing.
    limits: Option<Box<Limits>>,
    counted: Option<Box<CountedKills>>,
}

impl Kills {
    pub(super) fn new(container: &Container, context: &Context) -> Self {
        Self {
            unconfirmed: Vec::new(),
            limits: (!context.has(Hook::OomScope)).then(|| Limits::new(container).into()),
            counted: (!context.has(Hook::OomKill)).then(|| CountedKills::new(container).into()),
        }
    }

    pub(super) fn on_kernel_kill(&mut self, kill: KernelKill, context: &Context) -> Option<Seen> {
        if !context.has(Hook::OomKill) {
            return plain_kill(&kill, context);
        }
        self.unconfirmed.push(kill);
        None
    }

    pub(super) fn on_victim(
        &mut self,
        victim: &Victim,
        usage: &mut Usage,
        container: &Container,
        context: &Context,
    ) -> Option<Seen> {
        let index = self.unconfirmed.iter().position(|kill| u64::from(kill.signal.target.pid) == victim.pid)?;
        let kill = self.unconfirmed.remove(index);
        let time = kill.signal.header.time;
        let [anon, file, shmem] = kill.resident.map(|pages| pages.saturating_mul(page_size()));
        let rss = (kill.resident != [0; 3]).then_some(Memory { anon, file, shmem });
        let (scope, limit) =
            seen_limit(&kill, container).unwrap_or_else(|| counted_limit(&mut self.limits, time, container));
        // The victim's own memory is freed by now.
        let charged = files::charged(container).map(|charged| Memory { anon: charged.anon.max(anon), ..charged });
        let held = charged.or(rss).unwrap_or_default();
        usage.raise_peaks(held.anon.saturating_add(held.shmem), held.shmem);

        let curve = usage.take_curve(time, &context.clock);
        let victim = record::process(&kill.signal.target, &context.clock)?;
        let kill = OomKill { victim, scope, limit, rss, charged, score_adjust: kill.score_adjust as i16, curve };
        Some(Seen { time, fact: Fact::Oom(kill.into()), milestone: None })
    }

    /// Reports as plain signals the kills that the OOM killer has had time to own up to.
    fn settle(&mut self, now: u64, container: &Container, context: &mut Context) {
        for kill in self.unconfirmed.extract_if(.., |kill| kill.signal.header.time + CONFIRMATION_TIME <= now) {
            if let Some(seen) = plain_kill(&kill, context) {
                container.emit(seen.time, seen.fact, context);
            }
        }
    }

    fn count(&mut self, now: u64, container: &Container, context: &mut Context) {
        let explain = || counted_limit(&mut self.limits, now, container);
        if let Some(counted) = &mut self.counted
            && let Some((time, kill)) = counted.count(now, container, &context.clock, explain)
        {
            container.emit(time, Fact::Oom(kill.into()), context);
        }
    }
}

impl Collect for Kills {
    fn is_busy(&self) -> bool {
        !self.unconfirmed.is_empty()
    }

    fn tick(&mut self, tick: Tick, container: &mut Container, context: &mut Context) {
        // The OOM killer's word on a kill may be among the records that wait.
        if tick.is_caught_up {
            self.settle(tick.now, container, context);
        }
        self.count(tick.now, container, context);
        if tick.are_totals_due {
            self.limits.iter_mut().for_each(|limits| limits.refresh(container));
        }
    }

    fn release(&mut self, now: u64, container: &Container, context: &mut Context) {
        self.settle(u64::MAX, container, context);
        self.count(now, container, context);
    }
}

fn plain_kill(kill: &KernelKill, context: &Context) -> Option<Seen> {
    let signal = signal::sent(&kill.signal, &context.clock)?;
    let is_reported = matches!(signal.target.role, Role::Init | Role::Child);
    is_reported.then(|| Seen { time: kill.signal.header.time, fact: Fact::Signal(signal.into()), milestone: None })
}

fn seen_limit(kill: &KernelKill, container: &Container) -> Option<Verdict> {
    let scope = match (Limit::from_code(kill.limit)?, kill.limit_depth) {
        (Limit::Unseen, _) => return None,
        (Limit::Node, _) => OomScope::Node,
        (Limit::Cgroup, 0) => OomScope::Container,
        (Limit::Cgroup, 1) if container.inner.is_some() => OomScope::Container,
        (Limit::Cgroup, 1..) => OomScope::Nested,
        (Limit::Cgroup, -1) if container.owner.is_in_pod => OomScope::Pod,
        (Limit::Cgroup, _) => OomScope::Parent,
    };
    // The kernel's figure includes the swap that the cgroup may use, so it only stands in for the file's.
    let written = match scope {
        OomScope::Container => container.limited().memory_limit(),
        OomScope::Pod => container.pod().and_then(|pod| pod.memory_limit()),
        _ => None,
    };
    let seen = kill.limit_pages.saturating_mul(page_size());
    Some((scope, Some(written.map_or(seen, |written| written.min(seen)))))
}

fn counted_limit(limits: &mut Option<Box<Limits>>, time: u64, container: &Container) -> Verdict {
    limits.as_mut().map_or((OomScope::Unknown, None), |limits| limits.explain(time, container))
}
