//! The node's containers: hands each its records and ticks, and owns up to what was missed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use podvitals_abi::{self as abi, Header, Kind, Losses, MAX_CONTAINERS, Plain};
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, Observation, PodUid, Time};

use crate::cgroup::{Located, Owner, Tree};
use crate::clock::{Clock, SECOND};
use crate::container::Container;
use crate::names::Links;
use crate::probe::{Hook, Probe};
use crate::record::{self, Arguments};
use crate::{Config, DropReason, Health};

const BUSY_TICK: Duration = Duration::from_millis(250);
const IDLE_TICK: Duration = Duration::from_secs(1);
/// How long a container that is gone may still get its name: kubelet makes the link after starting it.
const NAMING_TIME: u64 = 10 * SECOND;
const MAX_NAMELESS: usize = 256;

/// What containers share.
pub(crate) struct Context {
    pub(crate) config: Config,
    pub(crate) probe: Option<Probe>,
    pub(crate) clock: Clock,
    pub(crate) health: Health,
    /// Waiting to be sent.
    pub(crate) observations: Vec<Observation>,
}

impl Context {
    pub(crate) fn has(&self, hook: Hook) -> bool {
        self.probe.as_ref().is_some_and(|probe| probe.has(hook))
    }

    pub(crate) fn count_drops(&self, reason: DropReason, count: u64) {
        self.health.count_drops(reason, count);
    }
}

pub(crate) struct Tracker {
    pub(crate) context: Context,
    tree: Tree,
    links: Links,
    containers: BTreeMap<u64, Box<Container>>,
    /// Containers that went before they had a name, with when.
    nameless: VecDeque<(u64, Owner)>,
    /// The probe's counts at the last tick, and when that was.
    losses: Losses,
    skipped_runs: u64,
    ticked: u64,
    /// A gap that lasts as long as this run, for want of a hook.
    standing_gap: Option<Gap>,
    /// The last tick before a loss that has yet to be reported.
    losing_since: Option<u64>,
    /// The pods of the containers released since then, or since the last tick.
    departed: BTreeSet<PodUid>,
    /// The cgroups that the last scan did not find. Their last records may have come during that scan.
    vanished: BTreeSet<u64>,
}

impl Tracker {
    /// Adopts the containers that there are.
    pub(crate) fn new(tree: Tree, mut context: Context) -> Self {
        let now = context.clock.now();
        let reason = match context.probe {
            None => Some(GapReason::NoProbe),
            Some(_) if [Hook::Exec, Hook::Exit, Hook::Signal].iter().all(|hook| context.has(*hook)) => None,
            Some(_) => Some(GapReason::RecordsLost),
        };
        let mut tracker = Self {
            tree,
            links: Links::new(context.config.container_logs.clone()),
            containers: BTreeMap::new(),
            nameless: VecDeque::new(),
            losses: Losses::ZERO,
            skipped_runs: 0,
            ticked: now,
            standing_gap: reason.map(|reason| Gap {
                start: context.clock.wall(now),
                end: None,
                reason,
                collector: None,
            }),
            losing_since: None,
            departed: BTreeSet::new(),
            vanished: BTreeSet::new(),
            context,
        };
        tracker.scan(now, false);
        tracker.find_names(now);
        tracker
    }

    pub(crate) fn on_record(&mut self, bytes: &[u8]) -> Option<()> {
        let header = read::<Header>(bytes)?;
        match Kind::from_code(header.kind)? {
            Kind::Created => self.on_created(&read(bytes)?),
            Kind::Removed => self.release(header.cgroup, header.time),
            Kind::Throttled => {
                let mut containers = self.containers.values_mut();
                containers.find(|container| container.watched_cpu == Some(header.cgroup))?.on_throttled(header.time);
            }
            Kind::Exec => {
                let whole = read::<abi::ExecWithArguments>(bytes);
                let arguments = whole.as_ref().map(Arguments::of);
                self.containers.get_mut(&header.cgroup)?.on_exec(&read(bytes)?, arguments, &mut self.context);
            }
            Kind::Exit => self.containers.get_mut(&header.cgroup)?.on_exit(&read(bytes)?, &mut self.context)?,
            Kind::Signal => self.containers.get_mut(&header.cgroup)?.on_signal(&read(bytes)?, &mut self.context)?,
            Kind::KernelKill => {
                self.containers.get_mut(&header.cgroup)?.on_kernel_kill(read(bytes)?, &mut self.context)
            }
            Kind::Victim => {
                let pid = read::<abi::Victim>(bytes)?.pid;
                self.containers.get_mut(&header.cgroup)?.on_victim(pid, &mut self.context);
            }
        }
        Some(())
    }

    /// Whether the ring buffer is to be emptied again without waiting, for [`Self::release_vanished`].
    pub(crate) fn has_vanished(&self) -> bool {
        !self.vanished.is_empty()
    }

    /// Ends the containers that a scan found gone. The ring buffer must have been emptied since that scan.
    pub(crate) fn release_vanished(&mut self) {
        while let Some(cgroup) = self.vanished.pop_first() {
            let now = self.context.clock.now();
            self.release(cgroup, now);
        }
    }

    /// How long after the last tick the next is due.
    pub(crate) fn tick_interval(&self) -> Duration {
        let is_busy = self.containers.values().any(|container| container.is_busy(self.ticked));
        if is_busy || self.losing_since.is_some() { BUSY_TICK } else { IDLE_TICK }
    }

    /// Does what goes by time. `is_caught_up` says that the ring buffer has just been emptied.
    pub(crate) fn tick(&mut self, is_caught_up: bool) {
        let now = self.context.clock.now();
        let is_polling = !self.context.has(Hook::CgroupCreate) || !self.context.has(Hook::CgroupRemove);
        if self.count_losses() {
            self.losing_since.get_or_insert(self.ticked);
        }
        if self.losing_since.is_none() {
            self.departed.clear();
        }
        // What was lost came after all that waits, which may tell of more pods, or of those that seem gone.
        if is_caught_up && (is_polling || self.losing_since.is_some()) {
            self.scan(now, self.losing_since.is_none());
            self.report_loss(now);
        }
        if let Some(gap) = self.context.clock.take_step() {
            self.tell_every_pod(gap, self.context.clock.wall(now));
        }
        self.find_names(now);
        for container in self.containers.values_mut() {
            // The OOM killer's word on a kill may be among the records that wait.
            if is_caught_up {
                container.settle_kills(now, &mut self.context);
            }
            container.tick(now, &mut self.context);
        }
        self.ticked = now;
    }

    fn on_created(&mut self, record: &abi::Created) {
        let Header { time, cgroup, .. } = record.header;
        match (self.tree.locate(cgroup, &record::text(&record.path)), &mut self.context.probe) {
            (Some(located), _) => self.follow(located, time, true),
            (None, Some(probe)) => probe.forget(cgroup),
            (None, None) => {}
        }
    }

    fn follow(&mut self, located: Located, time: u64, is_new: bool) {
        if self.containers.contains_key(&located.id) {
            return;
        }
        if let Some(gap) = self.standing_gap
            && self.containers.values().all(|container| container.owner.pod != located.owner.pod)
        {
            self.context.observations.push(Observation::of_pod(gap.start, located.owner.pod.clone(), Fact::Gap(gap)));
        }
        self.links.forget();
        self.containers.insert(located.id, Container::new(located, time, is_new, &mut self.context).into());
    }

    fn release(&mut self, cgroup: u64, time: u64) {
        let Some(mut container) = self.containers.remove(&cgroup) else {
            return self.context.probe.iter_mut().for_each(|probe| probe.forget(cgroup));
        };
        container.release(time, &mut self.context);
        if self.departed.len() < MAX_CONTAINERS as usize {
            self.departed.insert(container.owner.pod.clone());
        }
        if !container.is_named {
            if self.nameless.len() == MAX_NAMELESS {
                self.nameless.pop_front();
            }
            self.nameless.push_back((time, container.owner));
        }
    }

    /// Makes what is followed agree with the tree. Polling takes what it finds for new, having looked a moment ago.
    fn scan(&mut self, now: u64, is_polling: bool) {
        // Listed first, so that a container made during the scan is not taken for gone.
        let mut gone: BTreeSet<_> = self.context.probe.iter().flat_map(Probe::followed).collect();
        gone.extend(self.containers.keys());
        for located in self.tree.scan() {
            gone.remove(&located.id);
            if self.containers.contains_key(&located.id) {
                continue;
            }
            let has_room = self.containers.len() < MAX_CONTAINERS as usize;
            if has_room && self.context.probe.as_mut().is_none_or(|probe| probe.adopt(located.id, now)) {
                self.follow(located, now, is_polling);
            } else {
                self.context.count_drops(DropReason::TableFull, 1);
            }
        }
        self.vanished = gone;
    }

    fn find_names(&mut self, now: u64) {
        self.nameless.retain(|(released, _)| now < released + NAMING_TIME);
        for (id, name) in self.links.if_changed() {
            let mut containers = self.containers.values_mut();
            if let Some(container) = containers.find(|container| !container.is_named && container.owner.container == id)
            {
                container.is_named = true;
                container.emit(container.since, Fact::Named(name), &mut self.context);
            } else if let Some(index) = self.nameless.iter().position(|(_, owner)| owner.container == id)
                && let Some((released, owner)) = self.nameless.remove(index)
            {
                let time = self.context.clock.wall(released);
                self.context.observations.push(Observation::of_container(time, owner.pod, id, Fact::Named(name)));
            }
        }
    }

    /// Returns whether anything was lost since the last tick.
    fn count_losses(&mut self) -> bool {
        let Some(probe) = &mut self.context.probe else { return false };
        probe.flush_log();
        let (before, now) = (self.losses, probe.losses().unwrap_or(self.losses));
        let skipped = probe.skipped_runs().saturating_sub(self.skipped_runs);
        (self.losses, self.skipped_runs) = (now, self.skipped_runs + skipped);
        self.context.count_drops(DropReason::HookBusy, skipped);
        self.context.count_drops(DropReason::RingFull, now.ring_full - before.ring_full);
        self.context.count_drops(DropReason::TableFull, now.table_full - before.table_full);
        now.ring_full > before.ring_full || now.table_full > before.table_full || skipped > 0
    }

    /// Nothing says whose records were lost, so every pod gets the gap.
    fn report_loss(&mut self, now: u64) {
        let Some(since) = self.losing_since.take() else { return };
        let (start, end) = (self.context.clock.wall(since), self.context.clock.wall(now));
        self.tell_every_pod(Gap { start, end: Some(end), reason: GapReason::RecordsLost, collector: None }, end);
        self.departed.clear();
    }

    fn tell_every_pod(&mut self, gap: Gap, time: Time) {
        let present = self.containers.values().map(|container| &container.owner.pod);
        let pods: BTreeSet<_> = present.chain(&self.departed).cloned().collect();
        self.context.observations.extend(pods.into_iter().map(|pod| Observation::of_pod(time, pod, Fact::Gap(gap))));
    }
}

fn read<T: Plain>(bytes: &[u8]) -> Option<T> {
    Some(T::read(bytes)?.0)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use podvitals_model::CommandKey;

    use super::*;
    use crate::ProbeMode;
    use crate::cgroup::mount_with_a_container;

    #[test]
    fn an_exit_that_comes_during_a_scan_is_read_before_the_release() {
        let (mount, directory) = mount_with_a_container();
        let config = Config {
            cgroup_root: mount.path().into(),
            container_logs: mount.path().into(),
            command_key: CommandKey([0; 16]),
            capture_args: false,
            probe: ProbeMode::Off,
        };
        let (clock, health) = (Clock::new(), Health::new(Vec::new(), None));
        let context = Context { config, probe: None, clock, health, observations: Vec::new() };
        let mut tracker = Tracker::new(Tree::open(mount.path()).unwrap(), context);
        let cgroup = *tracker.containers.keys().next().unwrap();

        fs::remove_dir(directory).unwrap();
        tracker.tick(true);
        assert!(tracker.has_vanished());
        let mut exit = abi::Exit::ZERO;
        exit.header = Header { kind: Kind::Exit as u64, time: tracker.context.clock.now(), cgroup };
        exit.process.role = abi::Role::Init as u64;
        let container = tracker.containers.get_mut(&cgroup).expect("it is still followed");
        container.on_exit(&exit, &mut tracker.context);
        tracker.release_vanished();

        let mut seen = tracker.context.observations;
        seen.retain(|observation| matches!(observation.fact, Fact::Exit(_) | Fact::Released));
        let [exit, release] = &seen[..] else { panic!("{seen:?}") };
        assert!(release.fact == Fact::Released && exit.time <= release.time, "{seen:?}");
    }
}
