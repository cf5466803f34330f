//! A container that is followed, from the making of its cgroup to the removal: when its collectors are asked what.

use podvitals_abi::{Counters, Kind, Plain};
use podvitals_model::Fact;
use podvitals_model::observation::Totals;

use crate::DropReason;
use crate::clock::{MILLISECOND, SECOND};
use crate::collectors::{Collectors, Inspector, Milestone, Tick};
use crate::container::Container;
use crate::context::Context;

pub(crate) const TOTALS_INTERVAL: u64 = 10 * SECOND;
/// For a pod's sandbox while it does not run. No rule reads its sums, and half of a node's containers are sandboxes.
const SANDBOX_INTERVAL: u64 = 60 * SECOND;
/// A young container is sampled at doubling ages from this on, so that a short run has a peak too.
const FIRST_SAMPLE: u64 = 250 * MILLISECOND;

pub(crate) struct Followed {
    pub(crate) container: Container,
    pub(crate) is_named: bool,
    /// Whether any container of its pod has been named since it came. Only a sandbox stays without a name then.
    pub(crate) is_pod_named: bool,
    collectors: Collectors,
    inspector: Inspector,
    counters: Counters,
    next_sample: u64,
    /// The time of the latest totals, or of its creation or adoption.
    totalled: u64,
    /// The CPU time that it had used by the last two totals, the later last.
    used: [u64; 2],
}

impl Followed {
    pub(crate) fn new(container: Container, context: &mut Context) -> Self {
        let (since, mut collectors) = (container.since, Collectors::new(&container, context));
        collectors.each().for_each(|collector| collector.survey(&container, context));
        container.emit(since, if container.is_new { Fact::Created } else { Fact::Adopted }, context);
        let (next_sample, inspector) = (since + FIRST_SAMPLE, Inspector::new(&container));
        Self {
            container,
            is_named: false,
            is_pod_named: false,
            collectors,
            inspector,
            counters: Counters::ZERO,
            next_sample,
            totalled: since,
            used: [0; 2],
        }
    }

    pub(crate) fn watches(&mut self, cgroup: u64) -> bool {
        self.collectors.each().any(|collector| collector.watches(cgroup))
    }

    /// Whether it has just been created or started, so that kubelet may be about to name it.
    pub(crate) fn awaits_name(&self, now: u64) -> bool {
        !self.is_named && now < self.container.watched_until
    }

    /// Whether it wants the next tick soon.
    pub(crate) fn is_busy(&mut self, now: u64) -> bool {
        now < self.container.since + 2 * SECOND || self.collectors.each().any(|collector| collector.is_busy())
    }

    pub(crate) fn on_record(&mut self, kind: Kind, bytes: &[u8], context: &mut Context) {
        let Some(seen) = self.collectors.on_record(kind, bytes, &mut self.container, context) else { return };
        match seen.milestone {
            Some(Milestone::Started) => {
                // The runtime has finished with the cgroup.
                self.container.find_inner();
                self.container.watch_by_default(seen.time);
                self.collectors.each().for_each(|collector| collector.survey(&self.container, context));
                self.next_sample = self.next_sample.min(seen.time);
            }
            Some(Milestone::Stopping) => {
                self.inspect(seen.time, context);
                self.flush(seen.time, context);
            }
            Some(Milestone::Ended) => {
                self.flush(seen.time, context);
                self.container.has_ended = true;
            }
            None => {}
        }
        self.container.emit(seen.time, seen.fact, context);
    }

    pub(crate) fn tick(&mut self, now: u64, is_caught_up: bool, context: &mut Context) {
        let is_running = !self.container.has_ended;
        let is_sandbox = self.is_pod_named && !self.is_named && !self.awaits_name(now);
        let interval = if is_sandbox && self.used[0] == self.used[1] { SANDBOX_INTERVAL } else { TOTALS_INTERVAL };
        // At round times, so that all containers share one wake-up of the agent's loop and one write.
        let are_totals_due = is_running && now / interval > self.totalled / interval;
        let has_sampled = are_totals_due || is_running && now >= self.next_sample;
        if has_sampled {
            self.sample(now, context);
            self.next_sample = now + (now - self.container.since).max(FIRST_SAMPLE);
        }
        let tick = Tick { now, is_caught_up, has_sampled, are_totals_due };
        self.collectors.each().for_each(|collector| collector.tick(tick, &mut self.container, context));
        if are_totals_due {
            self.emit_totals(now, context);
        }
    }

    pub(crate) fn is_due_for_inspection(&self, now: u64) -> bool {
        self.inspector.is_due(now, &self.container)
    }

    pub(crate) fn inspect(&mut self, time: u64, context: &mut Context) {
        self.inspector.begin(time);
        // First, since a program that has been told to stop may be gone at any moment.
        let Some(look) = self.collectors.look(&self.container, context) else { return };
        self.sample(time, context);
        let totals = self.totals(context);
        let activity = self.inspector.complete(look, context.clock.now(), &totals, &self.container);
        self.container.emit(time, Fact::Activity(activity.into()), context);
    }

    /// Reports the last of it.
    pub(crate) fn release(&mut self, time: u64, context: &mut Context) {
        self.collectors.each().for_each(|collector| collector.release(time, &self.container, context));
        self.flush(time, context);
        self.container.emit(time, Fact::Released, context);
    }

    /// Reports all that has been summed, because a stage ends.
    fn flush(&mut self, time: u64, context: &mut Context) {
        self.sample(time, context);
        self.collectors.each().for_each(|collector| collector.flush(time, &self.container, context));
        self.emit_totals(time, context);
    }

    fn sample(&mut self, now: u64, context: &mut Context) {
        self.container.read_cpu();
        self.collectors.each().for_each(|collector| collector.sample(now, &self.container, context));
    }

    fn emit_totals(&mut self, time: u64, context: &mut Context) {
        if let Some(counters) = context.tracer.as_ref().and_then(|tracer| tracer.counters(self.container.id)) {
            context.health.count_drops(DropReason::OverBudget, counters.skipped.saturating_sub(self.counters.skipped));
            self.counters = counters;
        }
        let totals = self.totals(context);
        self.inspector.note(time, &totals, &self.container);
        // A record can be older than the last tick, and its totals must still replace that tick's.
        self.totalled = time.max(self.totalled + 1);
        self.used = [self.used[1], self.container.cpu.used];
        self.container.emit(self.totalled, Fact::Totals(totals.into()), context);
    }

    fn totals(&mut self, context: &Context) -> Totals {
        let mut totals = Totals {
            since: context.clock.wall(self.container.since),
            child_execs: self.counters.child_execs,
            child_crashes: self.counters.child_crashes.try_into().unwrap_or(u32::MAX),
            skipped: self.counters.skipped,
            ..Totals::default()
        };
        self.collectors.each().for_each(|collector| collector.add_to(&mut totals));
        totals
    }
}
