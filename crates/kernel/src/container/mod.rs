//! One container, from the making of its cgroup to the removal.

mod episodes;
mod events;
mod guests;
mod limits;
mod oom;
mod usage;

use episodes::{Episode, Episodes};
use guests::Guests;
use limits::Limits;
use oom::CountedKills;
use podvitals_abi::{Counters, KernelKill, Plain};
use podvitals_model::observation::{Throttled, Totals};
use podvitals_model::{Fact, Observation};
use usage::Usage;

use crate::DropReason;
use crate::cgroup::{Cgroup, Located, Owner};
use crate::clock::{MILLISECOND, SECOND, span};
use crate::probe::Hook;
use crate::tracker::Context;

const TOTALS_INTERVAL: u64 = 10 * SECOND;
/// A young container is sampled at doubling ages from this on, so that a short run has a peak too.
const FIRST_SAMPLE: u64 = 250 * MILLISECOND;

pub(crate) struct Container {
    id: u64,
    pub(crate) owner: Owner,
    place: Place,
    /// When it was created or adopted.
    pub(crate) since: u64,
    pub(crate) is_named: bool,
    has_ended: bool,
    guests: Guests,
    usage: Usage,
    episodes: Episodes,
    /// Its cgroup in the CPU controller, if the probe tells when that is throttled.
    pub(crate) watched_cpu: Option<u64>,
    /// Kills by the kernel that may be the OOM killer's. The probe's budget bounds them.
    unconfirmed: Vec<KernelKill>,
    /// These two stand in for hooks that are missing.
    limits: Option<Box<Limits>>,
    counted_kills: Option<Box<CountedKills>>,
    counters: Counters,
    next_sample: u64,
    /// The time of the latest totals, or `since`.
    totalled: u64,
}

/// A container's cgroups.
struct Place {
    cgroup: Cgroup,
    /// crun keeps the processes, and the limits, one level down.
    inner: Option<Cgroup>,
    is_in_pod: bool,
}

impl Place {
    fn limited(&self) -> &Cgroup {
        self.inner.as_ref().unwrap_or(&self.cgroup)
    }

    fn pod(&self) -> Option<Cgroup> {
        self.cgroup.parent().filter(|_| self.is_in_pod)
    }

    fn find_inner(&mut self) {
        self.inner = Some(self.cgroup.child("container")).filter(Cgroup::exists).or(self.inner.take());
    }
}

impl Container {
    /// Starts on a container that is new, or else adopts it.
    pub(crate) fn new(Located { id, owner, cgroup }: Located, since: u64, is_new: bool, context: &mut Context) -> Self {
        let mut place = Place { cgroup, inner: None, is_in_pod: owner.is_in_pod };
        place.find_inner();
        let baseline = if is_new { None } else { place.limited().cpu() }.unwrap_or_default();
        let mut container = Self {
            id,
            owner,
            since,
            is_named: false,
            has_ended: false,
            guests: Guests::default(),
            usage: Usage::new(since, baseline),
            episodes: Episodes::new(since, baseline.throttled),
            watched_cpu: None,
            unconfirmed: Vec::new(),
            limits: (!context.has(Hook::OomScope)).then(|| Limits::new(&place, is_new).into()),
            counted_kills: (!context.has(Hook::OomKill)).then(|| CountedKills::new(&place, is_new).into()),
            counters: Counters::ZERO,
            next_sample: since + FIRST_SAMPLE,
            totalled: since,
            place,
        };
        container.survey(context);
        container.emit(since, if is_new { Fact::Created } else { Fact::Adopted }, context);
        container
    }

    pub(crate) fn emit(&self, time: u64, fact: Fact, context: &mut Context) {
        let (pod, time) = (self.owner.pod.clone(), context.clock.wall(time));
        context.observations.push(Observation::of_container(time, pod, self.owner.container, fact));
    }

    /// Whether it wants the next tick soon.
    pub(crate) fn is_busy(&self, now: u64) -> bool {
        !self.unconfirmed.is_empty() || now < self.since + 2 * SECOND
    }

    pub(crate) fn tick(&mut self, now: u64, context: &mut Context) {
        self.count_kills(now, context);
        if self.has_ended {
            return;
        }
        // At round times, so that all containers share one wake-up of the agent's loop and one write.
        let are_totals_due = now / TOTALS_INTERVAL > self.totalled / TOTALS_INTERVAL;
        if are_totals_due || now >= self.next_sample {
            if self.watched_cpu.is_none() {
                self.survey(context);
            }
            self.sample(now, context);
            self.next_sample = now + (now - self.since).max(FIRST_SAMPLE);
        } else if self.episodes.is_open() || self.watched_cpu.is_none() && self.usage.has_quota() {
            self.read_throttling(now, context);
        }
        if are_totals_due {
            self.limits.iter_mut().for_each(|limits| limits.refresh(&self.place));
            self.emit_totals(now, context);
        }
    }

    pub(crate) fn on_throttled(&mut self, time: u64) {
        self.usage.read_cpu(self.place.limited());
        self.episodes.begin(time, self.usage.throttled());
    }

    /// Says the last of it.
    pub(crate) fn release(&mut self, time: u64, context: &mut Context) {
        self.settle_kills(u64::MAX, context);
        self.count_kills(time, context);
        self.flush(time, context);
        self.emit(time, Fact::Released, context);
        if let Some(probe) = &mut context.probe {
            probe.forget(self.id);
            self.watched_cpu.take().inspect(|cgroup| probe.unwatch_throttling(*cgroup));
        }
    }

    /// Looks at how the runtime has laid out the cgroup, which it does step by step.
    fn survey(&mut self, context: &mut Context) {
        self.place.find_inner();
        if let (Some(probe), Some(cgroup)) = (&mut context.probe, self.place.limited().cpu_id())
            && self.watched_cpu != Some(cgroup)
        {
            self.watched_cpu.inspect(|outer| probe.unwatch_throttling(*outer));
            self.watched_cpu = probe.watch_throttling(cgroup).then_some(cgroup);
        }
    }

    /// Reports all that has been summed, because a stage ends.
    fn flush(&mut self, time: u64, context: &mut Context) {
        self.sample(time, context);
        let episode = self.episodes.flush();
        self.emit_episode(episode, context);
        self.emit_totals(time, context);
    }

    fn sample(&mut self, now: u64, context: &mut Context) {
        self.read_throttling(now, context);
        self.usage.sample(context.clock.now(), &self.place.cgroup);
    }

    fn read_throttling(&mut self, now: u64, context: &mut Context) {
        self.usage.read_cpu(self.place.limited());
        let latest = self.watched_cpu.and_then(|cgroup| context.probe.as_ref()?.last_throttled(cgroup));
        let episode = self.episodes.update(now, self.usage.throttled(), latest.map(|latest| latest.min(now)));
        self.emit_episode(episode, context);
    }

    fn emit_episode(&self, episode: Option<Episode>, context: &mut Context) {
        if let Some(Episode { start, end, throttled }) = episode {
            let end = context.clock.wall(start) + span(end - start);
            self.emit(start, Fact::Throttled(Throttled { end, throttled: span(throttled) }), context);
        }
    }

    fn emit_totals(&mut self, time: u64, context: &mut Context) {
        if let Some(counters) = context.probe.as_ref().and_then(|probe| probe.counters(self.id)) {
            context.count_drops(DropReason::OverBudget, counters.skipped.saturating_sub(self.counters.skipped));
            self.counters = counters;
        }
        let totals = Totals {
            since: context.clock.wall(self.since),
            child_execs: self.counters.child_execs,
            child_crashes: self.counters.child_crashes.try_into().unwrap_or(u32::MAX),
            skipped: self.counters.skipped,
            commands: self.guests.totals(),
            ..self.usage.totals()
        };
        // A record can be older than the last tick, and its totals must still replace that tick's.
        self.totalled = time.max(self.totalled + 1);
        self.emit(self.totalled, Fact::Totals(totals.into()), context);
    }
}
