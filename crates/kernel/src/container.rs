//! A container as every collector knows it: whose it is, and where its cgroups are.

use podvitals_model::{Fact, Observation};

use crate::cgroup::{Cgroup, Cpu, Located, Owner};
use crate::context::Context;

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
}

impl Container {
    pub(crate) fn new(Located { id, owner, cgroup }: Located, since: u64, is_new: bool) -> Self {
        let cpu = Cpu::default();
        let mut container = Self { id, owner, cgroup, inner: None, since, is_new, has_ended: false, cpu };
        container.find_inner();
        if !is_new {
            container.read_cpu();
        }
        container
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
