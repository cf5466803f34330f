//! OOM kills: from the probe's records or, without them, from cgroup files.

use podvitals_abi::{KernelKill, Limit};
use podvitals_model::observation::{Memory, OomKill, OomScope, Process, Role};
use podvitals_model::{Fact, Name};

use super::limits::Verdict;
use super::{Container, Place};
use crate::clock::SECOND;
use crate::probe::Hook;
use crate::record;
use crate::system::page_size;
use crate::tracker::Context;

/// The OOM killer owns up within microseconds, unless a hypervisor takes its CPU away.
const CONFIRMATION_TIME: u64 = 2 * SECOND;
/// A victim that is throttled can take seconds to die.
const DYING_TIME: u64 = 4 * SECOND;

/// The counts of kills in the container and its pod, and a kill whose victim has yet to show who it was.
#[derive(Default)]
pub(super) struct CountedKills {
    own: u64,
    pod: u64,
    pending: Option<(u64, OomKill)>,
}

impl CountedKills {
    pub(super) fn new(place: &Place, is_new: bool) -> Self {
        let own = place.cgroup.oom_kills().filter(|_| !is_new).unwrap_or(0);
        Self { own, pod: place.pod().and_then(|pod| pod.oom_kills()).unwrap_or(0), pending: None }
    }
}

impl Container {
    pub(crate) fn on_kernel_kill(&mut self, kill: KernelKill, context: &mut Context) {
        if context.has(Hook::OomKill) {
            self.unconfirmed.push(kill);
        } else {
            self.report_plain_kill(&kill, context);
        }
    }

    pub(crate) fn on_victim(&mut self, pid: u64, context: &mut Context) -> Option<()> {
        let index = self.unconfirmed.iter().position(|kill| u64::from(kill.signal.target.pid) == pid)?;
        let kill = self.unconfirmed.remove(index);
        let time = kill.signal.header.time;
        let [anon, file, shmem] = kill.resident.map(|pages| pages.saturating_mul(page_size()));
        let rss = (kill.resident != [0; 3]).then_some(Memory { anon, file, shmem });
        let (scope, limit) = self.seen_limit(&kill).unwrap_or_else(|| self.counted_limit(time));
        // The victim's own memory is freed by now.
        let charged = self.charged().map(|charged| Memory { anon: charged.anon.max(anon), ..charged });
        let held = charged.or(rss).unwrap_or_default();
        self.usage.raise_peaks(held.anon.saturating_add(held.shmem), held.shmem);

        let victim = record::process(&kill.signal.target, &context.clock)?;
        let kill = OomKill { victim, scope, limit, rss, charged, score_adjust: kill.score_adjust as i16 };
        self.emit(time, Fact::Oom(kill.into()), context);
        Some(())
    }

    /// Reports as plain signals the kills that the OOM killer has had time to own up to.
    pub(crate) fn settle_kills(&mut self, now: u64, context: &mut Context) {
        let is_due = |kill: &mut KernelKill| kill.signal.header.time + CONFIRMATION_TIME <= now;
        for kill in self.unconfirmed.extract_if(.., is_due).collect::<Vec<_>>() {
            self.report_plain_kill(&kill, context);
        }
    }

    /// Without the probe, the victim has no name. It was init if the container is empty soon after.
    pub(super) fn count_kills(&mut self, now: u64, context: &mut Context) -> Option<()> {
        let mut counted = self.counted_kills.take()?;
        let (own, pod) = (self.place.cgroup.oom_kills(), self.place.pod().and_then(|pod| pod.oom_kills()));
        // The cgroup may go with its victim, and then only the pod has the count.
        let has_risen = own.map_or(pod > Some(counted.pod), |own| own > counted.own);
        (counted.own, counted.pod) = (own.unwrap_or(counted.own), pod.unwrap_or(counted.pod));
        if has_risen && counted.pending.is_none() {
            let (scope, limit) = self.counted_limit(now);
            let started = context.clock.wall(self.since);
            let victim = Process { pid: 0, inner_pid: 0, name: Name::default(), role: Role::Child, started };
            let kill = OomKill { victim, scope, limit, rss: None, charged: self.charged(), score_adjust: 0 };
            counted.pending = Some((now, kill));
        }
        let is_empty = || self.place.cgroup.tasks().unwrap_or(0) == 0;
        if let Some((time, mut kill)) = counted.pending.take_if(|(time, _)| now >= *time + DYING_TIME || is_empty()) {
            if is_empty() {
                kill.victim.role = Role::Init;
            }
            self.emit(time, Fact::Oom(kill.into()), context);
        }
        self.counted_kills = Some(counted);
        Some(())
    }

    fn report_plain_kill(&self, kill: &KernelKill, context: &mut Context) {
        let signal = record::signal(&kill.signal, &context.clock);
        if let Some(signal) = signal.filter(|signal| matches!(signal.target.role, Role::Init | Role::Child)) {
            self.emit(kill.signal.header.time, Fact::Signal(signal.into()), context);
        }
    }

    fn seen_limit(&self, kill: &KernelKill) -> Option<Verdict> {
        let scope = match (Limit::from_code(kill.limit)?, kill.limit_depth) {
            (Limit::Unseen, _) => return None,
            (Limit::Node, _) => OomScope::Node,
            (Limit::Cgroup, 0) => OomScope::Container,
            (Limit::Cgroup, 1) if self.place.inner.is_some() => OomScope::Container,
            (Limit::Cgroup, 1..) => OomScope::Nested,
            (Limit::Cgroup, -1) if self.owner.is_in_pod => OomScope::Pod,
            (Limit::Cgroup, _) => OomScope::Parent,
        };
        // The kernel's figure includes the swap that the cgroup may use, so it only stands in for the file's.
        let written = match scope {
            OomScope::Container => self.place.limited().memory_limit(),
            OomScope::Pod => self.place.pod().and_then(|pod| pod.memory_limit()),
            _ => None,
        };
        let seen = kill.limit_pages.saturating_mul(page_size());
        Some((scope, Some(written.map_or(seen, |written| written.min(seen)))))
    }

    fn counted_limit(&mut self, time: u64) -> Verdict {
        self.limits.as_mut().map_or((OomScope::Unknown, None), |limits| limits.explain(time, &self.place))
    }

    /// Files in a memory volume outlive the container, and stay charged to its pod.
    fn charged(&self) -> Option<Memory> {
        let read =
            |cgroup: &crate::cgroup::Cgroup| Some(cgroup.memory()?.0).filter(|memory| *memory != Memory::default());
        read(&self.place.cgroup).or_else(|| read(&self.place.pod()?))
    }
}
