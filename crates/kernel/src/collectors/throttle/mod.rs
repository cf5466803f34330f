//! CPU throttling. Records tell when, and cgroup files how much.

mod account;
mod episodes;
mod files;

use account::{Account, Rise};
use episodes::{Episode, Episodes};
use podvitals_abi::{Header, THROTTLE_QUIET};
use podvitals_model::Fact;
use podvitals_model::observation::{Throttled, Totals};

use super::collect::{Collect, Tick};
use crate::cgroup::Cpu;
use crate::clock::{SECOND, span};
use crate::container::Container;
use crate::context::Context;

/// While neither a container nor its pod has shown a quota, the pod's files are read at doubling ages, within these.
const UNLIMITED_INTERVALS: [u64; 2] = [9 * SECOND, 59 * SECOND];

pub(super) struct Throttling {
    account: Account,
    episodes: Episodes,
    /// The counters at the last reading.
    own: Cpu,
    pod: Cpu,
    held_back: u64,
    /// When `pod` was read.
    pod_read: u64,
    /// Its cgroup in the CPU controller and its pod's, if the hook tells when they are throttled.
    watched: [Option<u64>; 2],
    /// Whether either has been lately. The hook speaks up only after a quiet time, so until then the files are read.
    is_throttled: bool,
}

impl Throttling {
    pub(super) fn new(container: &Container) -> Self {
        Self {
            account: Account::default(),
            episodes: Episodes::new(container.since, 0),
            own: container.cpu,
            pod: container.pod().and_then(|pod| pod.cpu()).unwrap_or_default(),
            held_back: if container.is_new { None } else { container.limited().held_back() }.unwrap_or(0),
            pod_read: container.since,
            watched: [None; 2],
            is_throttled: false,
        }
    }

    pub(super) fn on_record(&mut self, header: Header, container: &mut Container) {
        if !container.has_ended {
            self.is_throttled = true;
            container.read_cpu();
            self.book(header.time, container);
            self.episodes.begin(header.time, self.account.throttled());
        }
    }

    /// Books what has come since the last reading. The container's `cpu.stat` has just been read.
    fn book(&mut self, now: u64, container: &Container) {
        let mut rise = Rise { own: container.cpu.since(self.own), ..Rise::default() };
        self.own = container.cpu;
        // A pod can be given a quota later, which matters only to a container that runs. The hook would tell.
        let [soonest, slowest] = UNLIMITED_INTERVALS;
        let next_read = self.pod_read + self.pod_read.saturating_sub(container.since).clamp(soonest, slowest);
        let would_hear = self.watched[1].is_some() && self.own.periods == 0 && now < next_read;
        if (self.is_throttled || self.pod.periods > 0 || rise.own.used > 0 && !would_hear)
            && let Some(pod) = container.pod().and_then(|pod| pod.cpu())
        {
            (rise.pod, self.pod, self.pod_read) = (pod.since(self.pod), pod, now);
        }
        if (rise.own.throttled > 0 || rise.pod.throttled > 0)
            && let Some(held_back) = container.limited().held_back()
        {
            rise.held_back = (self.pod.throttled > 0).then_some(held_back.saturating_sub(self.held_back));
            self.held_back = held_back;
        }
        self.account.book(rise, self.own.periods > 0);
    }

    fn is_polled(&self) -> bool {
        let [own, pod] = self.watched;
        own.is_none() && self.own.periods > 0 || pod.is_none() && self.pod.periods > 0
    }

    fn watch(&mut self, wanted: [Option<u64>; 2], context: &mut Context) {
        let Some(tracer) = &mut context.tracer else { return };
        for (watched, wanted) in self.watched.iter_mut().zip(wanted).filter(|(watched, wanted)| **watched != *wanted) {
            watched.inspect(|cgroup| tracer.unwatch_throttling(*cgroup));
            *watched = wanted.filter(|cgroup| tracer.watch_throttling(*cgroup));
        }
    }
}

impl Collect for Throttling {
    fn survey(&mut self, container: &Container, context: &mut Context) {
        let own = container.limited().cpu_id().or(self.watched[0]);
        let pod = self.watched[1].or_else(|| container.pod()?.cpu_id());
        self.watch([own, pod], context);
    }

    fn watches(&self, cgroup: u64) -> bool {
        self.watched.contains(&Some(cgroup))
    }

    fn tick(&mut self, tick: Tick, container: &mut Container, context: &mut Context) {
        if container.has_ended {
            return;
        }
        if tick.has_sampled && self.watched[0].is_none() {
            container.find_inner();
            self.survey(container, context);
        }
        if !tick.has_sampled && (self.is_throttled || self.episodes.is_open() || self.is_polled()) {
            container.read_cpu();
            self.sample(tick.now, container, context);
        }
    }

    fn sample(&mut self, now: u64, container: &Container, context: &mut Context) {
        let before = self.account.throttled();
        // What holds the pod back after this container's end is not its wait.
        if !container.has_ended {
            self.book(now, container);
        }
        let is_active = self.is_throttled || self.episodes.is_open() || self.account.throttled() > before;
        let watched = self.watched.into_iter().flatten().filter(|_| is_active);
        let latest = watched.filter_map(|cgroup| context.tracer.as_ref()?.last_throttled(cgroup)).max();
        self.is_throttled = latest.is_some_and(|latest| now <= latest + THROTTLE_QUIET);
        let episode = self.episodes.update(now, self.account.throttled(), latest.map(|latest| latest.min(now)));
        emit(episode, container, context);
    }

    fn flush(&mut self, _: u64, container: &Container, context: &mut Context) {
        emit(self.episodes.flush(), container, context);
    }

    fn add_to(&self, totals: &mut Totals) {
        (totals.periods, totals.throttled_periods) = (self.account.periods(), self.account.throttled_periods());
        totals.throttled = span(self.account.throttled());
    }

    fn release(&mut self, _: u64, _: &Container, context: &mut Context) {
        self.watch([None; 2], context);
    }
}

fn emit(episode: Option<Episode>, container: &Container, context: &mut Context) {
    if let Some(Episode { start, end, throttled }) = episode {
        let end = context.clock.wall(start) + span(end - start);
        container.emit(start, Fact::Throttled(Throttled { end, throttled: span(throttled) }), context);
    }
}
