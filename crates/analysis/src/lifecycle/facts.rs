//! Sorts a history's observations by what they are about. Every list here is in order of time.

use std::ops::Deref;

use podvitals_model::observation::{
    ContainerState, ContainerStatus, Delivery, Elided, Exec, Exit, Gap, GapReason, KubeEvent, NodeChange, OomKill,
    PodSpec, PodStatus, Refusal, SignalSent, Terminated, Throttled, Totals,
};
use podvitals_model::{ContainerId, Fact, Name, PodHistory, Span, Time};

/// A fact with its time.
pub(crate) struct At<'a, T> {
    pub time: Time,
    pub fact: &'a T,
}

impl<T> Clone for At<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for At<'_, T> {}

impl<T> Deref for At<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.fact
    }
}

/// Facts about the pod as a whole. Times from the hub are moved to the node's clock.
#[derive(Default)]
pub(crate) struct PodFacts<'a> {
    pub specs: Vec<At<'a, PodSpec>>,
    pub statuses: Vec<At<'a, PodStatus>>,
    pub containers: Vec<At<'a, ContainerStatus>>,
    pub removed: Option<At<'a, Delivery>>,
    pub events: Vec<At<'a, KubeEvent>>,
    pub services: &'a [Name],
    pub node_changes: Vec<At<'a, NodeChange>>,
    pub clock_offset: Span,
    pub refusals: Vec<At<'a, Refusal>>,
    pub usual_start: Option<Span>,
    pub gaps: Vec<Gap>,
    pub elided: Vec<&'a Elided>,
}

/// Facts about one container ID: a run, or a sandbox.
#[derive(Default)]
pub(crate) struct RunFacts<'a> {
    pub name: Option<&'a Name>,
    pub created: Option<Time>,
    /// The latest time that an agent found it already there.
    pub adopted: Option<Time>,
    pub released: Option<Time>,
    pub execs: Vec<At<'a, Exec>>,
    pub exits: Vec<At<'a, Exit>>,
    pub signals: Vec<At<'a, SignalSent>>,
    pub ooms: Vec<At<'a, OomKill>>,
    pub throttles: Vec<At<'a, Throttled>>,
    pub totals: Vec<At<'a, Totals>>,
    /// Statuses from when it was its container's current run.
    pub statuses: Vec<At<'a, ContainerStatus>>,
    /// The first report of its end.
    pub terminated: Option<At<'a, Terminated>>,
    /// Its attempt, by kubelet's restart count.
    pub attempt: Option<u32>,
}

/// [`RunFacts`] by container ID, in order of first mention.
#[derive(Default)]
pub(super) struct FactsById<'a>(pub Vec<(ContainerId, RunFacts<'a>)>);

pub(super) fn sort(history: &PodHistory) -> (PodFacts<'_>, FactsById<'_>) {
    let (mut pod, mut runs) = (PodFacts::default(), FactsById::default());
    for observation in history.observations() {
        let (time, fact) = (observation.time, &observation.fact);
        match (observation.container, fact) {
            (_, Fact::Container(status)) => {
                pod.containers.push(At { time, fact: status });
                runs.add_status(At { time, fact: status });
            }
            (Some(id), _) if !matches!(fact, Fact::Gap(_)) => runs.entry(id).add(time, fact),
            _ => pod.add(time, fact),
        }
    }
    pod.reconcile();
    (pod, runs)
}

impl<'a> PodFacts<'a> {
    fn add(&mut self, time: Time, fact: &'a Fact) {
        match fact {
            Fact::Spec(fact) => self.specs.push(At { time, fact }),
            Fact::Status(fact) => self.statuses.push(At { time, fact }),
            Fact::Removed(fact) => self.removed = Some(At { time, fact }),
            Fact::Event(fact) => self.events.push(At { time, fact }),
            Fact::Serves(services) => self.services = services,
            Fact::Node(fact) => self.node_changes.push(At { time, fact }),
            Fact::ClockOffset(offset) => self.clock_offset = *offset,
            Fact::Refused(fact) => self.refusals.push(At { time, fact }),
            Fact::UsualStart(span) => self.usual_start = Some(*span),
            Fact::Gap(gap) => self.gaps.push(*gap),
            Fact::Elided(elided) => self.elided.push(elided),
            _ => {}
        }
    }

    /// Settles what the hub and successive agents say against each other.
    fn reconcile(&mut self) {
        // Kubelet stamps its own Events, so only what the hub itself timed needs the offset.
        for change in &mut self.node_changes {
            change.time = change.time + self.clock_offset;
        }
        self.specs.sort_by_key(|spec| spec.node.is_some());
        self.statuses.sort_by_key(|status| status.condition("PodScheduled").is_none_or(|scheduled| scheduled.holds));

        // A static pod's mirror comes back under the same UID, and so does a pod that a stale list left out.
        let last_status = self.statuses.last().map(|status| status.time);
        let is_static = self.specs.last().is_some_and(|spec| spec.mirror_uid.is_some());
        self.removed
            .take_if(|removed| (is_static || **removed == Delivery::Listed) && last_status > Some(removed.time));

        // An agent that died could not close its gaps.
        self.gaps.sort();
        let restarts: Vec<_> = self.gaps.iter().filter(|gap| gap.reason == GapReason::AgentDown).copied().collect();
        for gap in self.gaps.iter_mut().filter(|gap| gap.end.is_none()) {
            gap.end = restarts.iter().filter_map(|restart| restart.end).find(|end| *end > gap.start + Span::secs(1));
        }
    }
}

impl<'a> RunFacts<'a> {
    fn add(&mut self, time: Time, fact: &'a Fact) {
        match fact {
            Fact::Created => self.created = self.created.or(Some(time)),
            Fact::Adopted => self.adopted = Some(time),
            Fact::Released => self.released = Some(time),
            Fact::Named(name) => self.name = self.name.or(Some(name)),
            Fact::Exec(fact) => self.execs.push(At { time, fact }),
            Fact::Exit(fact) => self.exits.push(At { time, fact }),
            Fact::Signal(fact) => self.signals.push(At { time, fact }),
            Fact::Oom(fact) => self.ooms.push(At { time, fact }),
            Fact::Throttled(fact) => self.throttles.push(At { time, fact }),
            Fact::Sample(_) => {}
            Fact::Totals(fact) => self.totals.push(At { time, fact }),
            _ => {}
        }
    }

    /// Forgets what the kernel saw, for runtimes whose processes on the node are not the container's.
    pub(super) fn without_kernel(self) -> Self {
        let Self { name, statuses, terminated, attempt, .. } = self;
        Self { name, statuses, terminated, attempt, ..Self::default() }
    }
}

impl<'a> FactsById<'a> {
    fn entry(&mut self, id: ContainerId) -> &mut RunFacts<'a> {
        let place = self.0.iter().rposition(|(known, _)| *known == id).unwrap_or_else(|| {
            self.0.push((id, RunFacts::default()));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }

    fn add_status(&mut self, status: At<'a, ContainerStatus>) {
        let At { time, fact } = status;
        if let Some(id) = fact.id {
            let run = self.entry(id);
            run.name = Some(&fact.name);
            run.attempt.get_or_insert(fact.restarts);
            run.statuses.push(status);
        }
        let current = match &fact.state {
            ContainerState::Terminated(terminated) => Some(terminated),
            _ => None,
        };
        for terminated in fact.last.iter().chain(current) {
            // An end that kubelet invented has no ID, and is about the last run that it knew.
            let last_known = || self.0.iter().rfind(|(_, run)| run.name == Some(&fact.name)).map(|(id, _)| *id);
            let is_over = current.is_some();
            let Some(id) = terminated.id.or_else(|| last_known().filter(|_| is_over)) else { continue };
            let run = self.entry(id);
            run.name = Some(&fact.name);
            run.attempt.get_or_insert(fact.restarts.saturating_sub((fact.id != Some(id)).into()));
            run.terminated.get_or_insert(At { time, fact: terminated });
        }
    }
}
