//! A container as every collector knows it: whose it is, and where its cgroups are.

use std::time::Duration;

use podvitals_model::{Fact, Observation};

use crate::attention::Interest;
use crate::cgroup::{Cgroup, Cpu, Located, Owner};
use crate::clock::SECOND;
use crate::context::Context;

/// A container is watched for this long from its creation and its start, before the agent can have asked, and after a
/// connection has failed.
const DEFAULT_WATCH: u64 = 30 * SECOND;

pub(crate) struct Container {
    pub(crate) id: u64,
    pub(crate) owner: Owner,
    pub(crate) cgroup: Cgroup,
    /// crun keeps the processes, and the limits, one level down.
    pub(crate) inner: Option<Cgroup>,
    /// When it was created or adopted.
    pub(crate) since: u64,
    /// Whether it was created then, so that its counters began at 0.
    pub(crate) is_new: bool,
    /// Whether its init has exited.
    pub(crate) has_ended: bool,
    /// The latest of its `cpu.stat`, which never falls and outlives the cgroup.
    pub(crate) cpu: Cpu,
    /// Until when the flight recorder is wanted for it.
    pub(crate) watched_until: u64,
    /// How often its threads and sockets are looked at until then.
    pub(crate) inspection: Option<u64>,
}

impl Container {
    pub(crate) fn new(Located { id, owner, cgroup }: Located, since: u64, is_new: bool) -> Self {
        let cpu = Cpu::default();
        let mut container = Self {
            id,
            owner,
            cgroup,
            inner: None,
            since,
            is_new,
            has_ended: false,
            cpu,
            watched_until: since + DEFAULT_WATCH,
            inspection: None,
        };
        container.find_inner();
        if !is_new {
            container.read_cpu();
        }
        container
    }

    pub(crate) fn watch_by_default(&mut self, since: u64) {
        self.watched_until = self.watched_until.max(since + DEFAULT_WATCH);
    }

    pub(crate) fn watch(&mut self, now: u64, interest: Interest) {
        let nanos = |duration: Duration| duration.as_nanos().min(u128::from(u64::MAX / 4)) as u64;
        (self.watched_until, self.inspection) = (now + nanos(interest.lasts), interest.inspection.map(nanos));
    }

    pub(crate) fn is_watched(&self, now: u64) -> bool {
        !self.has_ended && now < self.watched_until
    }

    pub(crate) fn limited(&self) -> &Cgroup {
        self.inner.as_ref().unwrap_or(&self.cgroup)
    }

    pub(crate) fn pod(&self) -> Option<Cgroup> {
        self.cgroup.parent().filter(|_| self.owner.is_in_pod)
    }

    pub(crate) fn find_inner(&mut self) {
        self.inner = Some(self.cgroup.child("container")).filter(Cgroup::exists).or(self.inner.take());
    }

    pub(crate) fn read_cpu(&mut self) {
        self.cpu = self.cpu.max(self.limited().cpu().unwrap_or_default());
    }

    pub(crate) fn emit(&self, time: u64, fact: Fact, context: &mut Context) {
        let (pod, time) = (self.owner.pod.clone(), context.clock.wall(time));
        context.observations.push(Observation::of_container(time, pod, self.owner.container, fact));
    }
}
