//! The node's containers: hands each its records and ticks, and owns up to what was missed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use podvitals_abi::{self as abi, Header, Hook, Kind, MAX_CONTAINERS};
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{ContainerId, Fact, Name, Observation, PodUid, Time};

use crate::DropReason;
use crate::arming::{self, Arming};
use crate::cgroup::{Located, Owner, Tree};
use crate::clock::SECOND;
use crate::collectors::{Recipient, recipient};
use crate::container::Container;
use crate::context::Context;
use crate::coverage::Coverage;
use crate::followed::{Followed, TOTALS_INTERVAL};
use crate::names::Links;
use crate::record::{self, read};
use crate::tracer::Tracer;

const BUSY_TICK: Duration = Duration::from_millis(250);
const IDLE_TICK: Duration = Duration::from_secs(1);
/// How long a container that is gone may still get its name: kubelet makes the link after starting it.
const NAMING_TIME: u64 = 10 * SECOND;
const MAX_NAMELESS: usize = 256;

pub(crate) struct Tracker {
    pub(crate) context: Context,
    pub(crate) arming: Arming,
    tree: Tree,
    links: Links,
    containers: BTreeMap<u64, Box<Followed>>,
    /// Containers that went before they had a name, with when.
    nameless: VecDeque<(u64, Owner)>,
    coverage: Coverage,
    /// When the last tick was, and the last scan.
    ticked: u64,
    scanned: u64,
    /// The pods of the containers released since the last tick, or since a loss that has yet to be reported.
    departed: BTreeMap<u64, PodUid>,
    /// The cgroups that the last scan did not find. Their last records may have come during that scan.
    vanished: BTreeSet<u64>,
}

impl Tracker {
    /// Adopts the containers that there are.
    pub(crate) fn new(tree: Tree, context: Context) -> Self {
        let now = context.clock.now();
        let mut tracker = Self {
            arming: Arming::default(),
            tree,
            links: Links::new(context.config.container_logs.clone()),
            containers: BTreeMap::new(),
            nameless: VecDeque::new(),
            coverage: Coverage::new(context.clock.wall(now), &context.hooks),
            ticked: now,
            scanned: now,
            departed: BTreeMap::new(),
            vanished: BTreeSet::new(),
            context,
        };
        tracker.scan(now, false);
        tracker.name(tracker.links.list());
        tracker
    }

    pub(crate) fn on_record(&mut self, bytes: &[u8]) -> Option<()> {
        let header = read::<Header>(bytes)?;
        let kind = Kind::from_code(header.kind)?;
        if matches!(kind, Kind::Created | Kind::Unwatched) {
            self.arming.arm(header.time, &mut self.context);
        }
        match recipient(kind) {
            Recipient::Follow => self.on_created(&read(bytes)?),
            Recipient::Release => self.release(header.cgroup, header.time),
            Recipient::Container => self.containers.get_mut(&header.cgroup)?.on_record(kind, bytes, &mut self.context),
            Recipient::Watchers => {
                for followed in self.containers.values_mut() {
                    if followed.watches(header.cgroup) {
                        followed.on_record(kind, bytes, &mut self.context);
                    }
                }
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
    pub(crate) fn tick_interval(&mut self) -> Duration {
        let is_busy = self.containers.values_mut().any(|followed| followed.is_busy(self.ticked));
        if is_busy || self.links.is_listing() || self.coverage.is_losing() { BUSY_TICK } else { IDLE_TICK }
    }

    /// Does what goes by time. `is_caught_up` says that the ring buffer has just been emptied.
    pub(crate) fn tick(&mut self, is_caught_up: bool) {
        let now = self.context.clock.now();
        let is_polling = !self.context.has(Hook::CgroupCreate) || !self.context.has(Hook::CgroupRemove);
        self.coverage.count_losses(self.ticked, &mut self.context);
        if !self.coverage.is_losing() {
            self.departed.clear();
        }
        // What was lost came after all that waits, which may tell of more pods, or of those that seem gone.
        if is_caught_up && (is_polling || self.coverage.is_losing()) {
            self.scan(now, !self.coverage.is_losing());
            self.report_loss();
        }
        if let Some(gap) = self.context.clock.take_step() {
            self.tell_every_pod(gap, self.context.clock.wall(now));
        }
        self.nameless.retain(|(released, _)| now < released + NAMING_TIME);
        self.look_for_names(now);
        self.containers.values_mut().for_each(|followed| followed.tick(now, is_caught_up, &mut self.context));
        self.arming.tick(now, &mut self.containers, &mut self.context);
        self.ticked = now;
    }

    fn on_created(&mut self, record: &abi::Created) {
        let Header { time, cgroup, .. } = record.header;
        arming::make_room(time, &self.containers, &mut self.context);
        match (self.tree.locate(cgroup, &record::text(&record.path)), &mut self.context.tracer) {
            (Some(located), _) => self.follow(located, time, true),
            (None, Some(tracer)) => tracer.forget(cgroup),
            (None, None) => {}
        }
    }

    fn follow(&mut self, located: Located, time: u64, is_new: bool) {
        if self.containers.contains_key(&located.id) {
            return;
        }
        let pod = &located.owner.pod;
        if self.containers.values().all(|followed| followed.container.owner.pod != *pod) {
            self.context.observations.extend(self.coverage.standing().iter().map(|gap| observe(gap.start, pod, *gap)));
        }
        self.links.forget();
        let container = Container::new(located, time, is_new);
        self.containers.insert(container.id, Followed::new(container, &mut self.context).into());
    }

    fn release(&mut self, cgroup: u64, time: u64) {
        if let Some(mut followed) = self.containers.remove(&cgroup) {
            followed.release(time, &mut self.context);
            let owner = followed.container.owner;
            if self.departed.len() < MAX_CONTAINERS as usize {
                self.departed.insert(cgroup, owner.pod.clone());
            }
            if !followed.is_named {
                if self.nameless.len() == MAX_NAMELESS {
                    self.nameless.pop_front();
                }
                self.nameless.push_back((time, owner));
            }
        }
        self.context.tracer.iter_mut().for_each(|tracer| tracer.forget(cgroup));
    }

    /// Makes what is followed agree with the tree. Polling takes what it finds for new, having looked a moment ago.
    fn scan(&mut self, now: u64, is_polling: bool) {
        // Listed first, so that a container made during the scan is not taken for gone.
        let mut gone: BTreeSet<_> = self.context.tracer.iter().flat_map(Tracer::followed).collect();
        gone.extend(self.containers.keys());
        for located in self.tree.scan() {
            gone.remove(&located.id);
            if self.containers.contains_key(&located.id) {
                continue;
            }
            let has_room = self.containers.len() < MAX_CONTAINERS as usize;
            if has_room && self.context.tracer.as_mut().is_none_or(|tracer| tracer.adopt(located.id, now)) {
                if is_polling && !self.context.has(Hook::CgroupCreate) {
                    let (start, found) = (self.context.clock.wall(self.scanned), self.context.clock.wall(now));
                    let gaps = self.coverage.until_found(start, found).into_iter();
                    self.context.observations.extend(gaps.map(|gap| observe(found, &located.owner.pod, gap)));
                }
                self.follow(located, now, is_polling);
            } else {
                self.context.health.count_drops(DropReason::TableFull, 1);
            }
        }
        (self.vanished, self.scanned) = (gone, now);
    }

    /// A link comes just after its container's start, so at other times it is seldom looked for.
    fn look_for_names(&mut self, now: u64) {
        let is_awaited = !self.nameless.is_empty() || self.containers.values().any(|it| it.awaits_name(now));
        if is_awaited || self.links.is_listing() || now / TOTALS_INTERVAL > self.ticked / TOTALS_INTERVAL {
            let links = self.links.poll();
            self.name(links);
        }
    }

    fn name(&mut self, links: Vec<(ContainerId, Name)>) {
        for (id, name) in links {
            let mut containers = self.containers.values_mut();
            if let Some(followed) =
                containers.find(|followed| !followed.is_named && followed.container.owner.container == id)
            {
                followed.is_named = true;
                followed.container.emit(followed.container.since, Fact::Named(name), &mut self.context);
                let pod = followed.container.owner.pod.clone();
                self.containers.values_mut().for_each(|it| it.is_pod_named |= it.container.owner.pod == pod);
            } else if let Some(index) = self.nameless.iter().position(|(_, owner)| owner.container == id)
                && let Some((released, owner)) = self.nameless.remove(index)
            {
                let time = self.context.clock.wall(released);
                self.context.observations.push(Observation::of_container(time, owner.pod, id, Fact::Named(name)));
            }
        }
    }

    fn report_loss(&mut self) {
        let since = self.coverage.overflowed_since();
        let cgroups = since.and_then(|_| self.context.tracer.as_mut()?.take_overflowed());
        // After that, so that the gap covers each loss that the kernel had noted.
        let now = self.context.clock.now();
        if let Some(since) = since {
            let (start, end) = (self.context.clock.wall(since), self.context.clock.wall(now));
            let gap = Gap::new(start, Some(end), GapReason::RecordsLost);
            match cgroups.and_then(|cgroups| self.pods_of(&cgroups)) {
                Some(pods) => self.context.observations.extend(pods.iter().map(|pod| observe(end, pod, gap))),
                None => self.tell_every_pod(gap, end),
            }
        }
        for gap in self.coverage.take_gaps(now, &self.context) {
            self.tell_every_pod(gap, self.context.clock.wall(now));
        }
        self.departed.clear();
    }

    /// Whose cgroups these are. None if one came and went unseen, since that can have been any pod's.
    fn pods_of(&mut self, cgroups: &[u64]) -> Option<BTreeSet<PodUid>> {
        let mut pods = BTreeSet::new();
        for cgroup in cgroups {
            let present = self.containers.iter_mut().filter_map(|(id, followed)| {
                (id == cgroup || followed.watches(*cgroup)).then(|| followed.container.owner.pod.clone())
            });
            let owners: Vec<_> = present.chain(self.departed.get(cgroup).cloned()).collect();
            if owners.is_empty() {
                return None;
            }
            pods.extend(owners);
        }
        Some(pods)
    }

    fn tell_every_pod(&mut self, gap: Gap, time: Time) {
        let present = self.containers.values().map(|followed| &followed.container.owner.pod);
        let pods: BTreeSet<_> = present.chain(self.departed.values()).collect();
        self.context.observations.extend(pods.into_iter().map(|pod| observe(time, pod, gap)));
    }
}

fn observe(time: Time, pod: &PodUid, gap: Gap) -> Observation {
    Observation::of_pod(time, pod.clone(), Fact::Gap(gap))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use podvitals_model::observation::Collector;

    use super::*;
    use crate::cgroup::mount_with_a_container;

    #[test]
    fn a_container_that_only_a_scan_finds_has_gaps_until_then() {
        let (mount, directory) = mount_with_a_container();
        let hooks: Vec<_> =
            Hook::ALL.iter().copied().filter(|hook| ![Hook::CgroupCreate, Hook::Exit].contains(hook)).collect();
        let mut tracker = Tracker::new(Tree::open(mount.path()).unwrap(), Context::pretending(mount.path(), &hooks));
        fs::create_dir(directory.with_file_name("d".repeat(64))).unwrap();
        tracker.tick(true);
        let gaps = tracker.context.observations.iter().filter_map(|observation| {
            let Fact::Gap(gap) = observation.fact else { return None };
            Some((gap.collector.unwrap(), gap.end.is_some()))
        });
        let expected =
            [(Collector::Exit, false), (Collector::Exec, true), (Collector::Signal, true), (Collector::Oom, true)];
        assert_eq!(gaps.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_a_sandbox_that_does_not_run_is_summed_seldom() {
        let (mount, app) = mount_with_a_container();
        let sandbox = app.with_file_name("d".repeat(64));
        fs::create_dir(&sandbox).unwrap();
        let mut tracker = Tracker::new(Tree::open(mount.path()).unwrap(), Context::pretending(mount.path(), &[]));
        let ids = [&app, &sandbox].map(|path| ContainerId::parse(path.file_name().unwrap().to_str().unwrap()).unwrap());
        let mut now = tracker.ticked.next_multiple_of(60 * SECOND) + 60 * SECOND;
        let mut totals_in_a_minute = |tracker: &mut Tracker, sandbox_runs: bool| {
            tracker.context.observations.clear();
            for _ in 0..6 {
                now += TOTALS_INTERVAL;
                if sandbox_runs {
                    fs::write(sandbox.join("cpu.stat"), format!("usage_usec {}\n", now / SECOND)).unwrap();
                }
                tracker.containers.values_mut().for_each(|followed| followed.tick(now, true, &mut tracker.context));
            }
            let totals = tracker.context.observations.iter().filter(|it| matches!(it.fact, Fact::Totals(_)));
            ids.map(|id| totals.clone().filter(|it| it.container == Some(id)).count())
        };
        assert_eq!(totals_in_a_minute(&mut tracker, false), [6, 6], "without links, either may be the sandbox");
        tracker.name(vec![(ids[0], Name::new("app"))]);
        let counts = [false, true, true].map(|sandbox_runs| totals_in_a_minute(&mut tracker, sandbox_runs));
        assert_eq!(counts, [[6, 1], [6, 1], [6, 6]]);
    }

    #[test]
    fn a_lost_record_is_put_down_to_its_own_pod_if_that_is_known() {
        let (mount, _) = mount_with_a_container();
        fs::create_dir_all(mount.path().join(format!("kubepods/pod{}/{}", "2".repeat(32), "d".repeat(64)))).unwrap();
        let mut tracker = Tracker::new(Tree::open(mount.path()).unwrap(), Context::pretending(mount.path(), &[]));
        let (&cgroup, followed) = tracker.containers.first_key_value().unwrap();
        let own = Some([followed.container.owner.pod.clone()].into());
        assert_eq!((tracker.containers.len(), tracker.pods_of(&[cgroup])), (2, own.clone()));
        tracker.release(cgroup, tracker.ticked);
        assert_eq!((tracker.pods_of(&[cgroup]), tracker.pods_of(&[cgroup, u64::MAX])), (own, None));
    }

    #[test]
    fn an_exit_that_comes_during_a_scan_is_read_before_the_release() {
        let (mount, directory) = mount_with_a_container();
        let context = Context::pretending(mount.path(), &[]);
        let mut tracker = Tracker::new(Tree::open(mount.path()).unwrap(), context);
        let cgroup = *tracker.containers.keys().next().unwrap();

        fs::remove_dir(directory).unwrap();
        tracker.tick(true);
        assert!(tracker.has_vanished());
        let mut exit = [0; size_of::<abi::Exit>()];
        let role = std::mem::offset_of!(abi::Exit, process.role);
        exit[..24].copy_from_slice(
            [Kind::Exit as u64, tracker.context.clock.now(), cgroup].map(u64::to_ne_bytes).as_flattened(),
        );
        exit[role..role + 8].copy_from_slice(&(abi::Role::Init as u64).to_ne_bytes());
        tracker.on_record(&exit).expect("it is still followed");
        tracker.release_vanished();

        let mut seen = tracker.context.observations;
        seen.retain(|observation| matches!(observation.fact, Fact::Exit(_) | Fact::Released));
        let [exit, release] = &seen[..] else { panic!("{seen:?}") };
        assert!(release.fact == Fact::Released && exit.time <= release.time, "{seen:?}");
    }
}
