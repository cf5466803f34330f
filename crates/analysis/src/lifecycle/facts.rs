//! Sorts a history's observations by what they are about. Every list here is in order of time.

use std::ops::Deref;

use podvitals_model::observation::{
    Activity, CaughtFault, ContainerState, ContainerStatus, ControllerEvent, Delivery, DrainBlock, Elided, Exec, Exit,
    FailedCalls, Gap, GapReason, KubeEvent, LastWords, Listener, Lookup, NodeChange, OomKill, PastFindings, PodSpec,
    PodStatus, Refusal, SignalSent, Terminated, Throttled, Totals,
};
use podvitals_model::{ContainerId, Fact, Name, PodHistory, Span, Time};

use crate::clock::Steps;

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
    pub controller_events: Vec<At<'a, ControllerEvent>>,
    pub drains: Vec<At<'a, Option<Box<DrainBlock>>>>,
    pub lookups: Vec<At<'a, Lookup>>,
    pub usual_start: Option<Span>,
    /// Without the `steps`, which hide nothing once the history is on one clock.
    pub gaps: Vec<Gap>,
    pub steps: Steps,
    pub elided: Vec<&'a Elided>,
    pub past: Vec<At<'a, PastFindings>>,
    pub is_reduced: bool,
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
    pub listeners: Vec<At<'a, Listener>>,
    pub samples: Vec<At<'a, Totals>>,
    pub failed_calls: Vec<At<'a, FailedCalls>>,
    pub faults: Vec<At<'a, CaughtFault>>,
    pub activity: Vec<At<'a, Activity>>,
    pub last_words: Vec<At<'a, LastWords>>,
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

pub(super) fn sort<'a>(history: &'a PodHistory) -> (PodFacts<'a>, FactsById<'a>) {
    let (mut pod, mut runs) = (PodFacts::default(), FactsById::default());
    for observation in history.observations() {
        let time = observation.time;
        // A fact about a container that names none has no place, and is left out.
        let mut of_run =
            |add: &mut dyn FnMut(&mut RunFacts<'a>)| observation.container.map_or((), |id| add(runs.entry(id)));
        match &observation.fact {
            Fact::Spec(fact) => pod.specs.push(At { time, fact }),
            Fact::Status(fact) => pod.statuses.push(At { time, fact }),
            Fact::Container(fact) => {
                pod.containers.push(At { time, fact });
                runs.add_status(At { time, fact });
            }
            Fact::Removed(fact) => pod.removed = Some(At { time, fact }),
            Fact::Event(fact) => pod.events.push(At { time, fact }),
            Fact::Serves(services) => pod.services = services,
            Fact::Node(fact) => pod.node_changes.push(At { time, fact }),
            Fact::ClockOffset(offset) => pod.clock_offset = *offset,
            Fact::Refused(fact) => pod.refusals.push(At { time, fact }),
            Fact::Controller(fact) => pod.controller_events.push(At { time, fact }),
            Fact::Drain(fact) => pod.drains.push(At { time, fact }),
            Fact::Lookup(fact) => pod.lookups.push(At { time, fact }),
            Fact::UsualStart(span) => pod.usual_start = Some(*span),
            Fact::Gap(gap) => pod.gaps.push(*gap),
            Fact::Elided(elided) => pod.elided.push(elided),
            Fact::Past(fact) => pod.past.push(At { time, fact }),
            Fact::Reduced => pod.is_reduced = true,
            Fact::Created => of_run(&mut |run| run.created = run.created.or(Some(time))),
            Fact::Adopted => of_run(&mut |run| run.adopted = Some(time)),
            Fact::Released => of_run(&mut |run| run.released = Some(time)),
            Fact::Named(name) => of_run(&mut |run| run.name = run.name.or(Some(name))),
            Fact::Exec(fact) => of_run(&mut |run| run.execs.push(At { time, fact })),
            Fact::Exit(fact) => of_run(&mut |run| run.exits.push(At { time, fact })),
            Fact::Signal(fact) => of_run(&mut |run| run.signals.push(At { time, fact })),
            Fact::Oom(fact) => of_run(&mut |run| run.ooms.push(At { time, fact })),
            Fact::Throttled(fact) => of_run(&mut |run| run.throttles.push(At { time, fact })),
            Fact::Totals(fact) => of_run(&mut |run| run.totals.push(At { time, fact })),
            Fact::Listening(fact) => of_run(&mut |run| run.listeners.push(At { time, fact })),
            Fact::FailedCalls(fact) => of_run(&mut |run| run.failed_calls.push(At { time, fact })),
            Fact::Fault(fact) => of_run(&mut |run| run.faults.push(At { time, fact })),
            Fact::Activity(fact) => of_run(&mut |run| run.activity.push(At { time, fact })),
            Fact::LastWords(fact) => of_run(&mut |run| run.last_words.push(At { time, fact })),
            Fact::Sample(fact) => of_run(&mut |run| run.samples.push(At { time, fact })),
        }
    }
    pod.reconcile();
    (pod, runs)
}

impl PodFacts<'_> {
    /// Settles what the hub and successive agents say against each other.
    fn reconcile(&mut self) {
        // Kubelet stamps its own Events, so only what the hub itself timed needs the offset.
        for change in &mut self.node_changes {
            change.time = change.time + self.clock_offset;
        }
        for lookup in &mut self.lookups {
            lookup.time = lookup.time + self.clock_offset;
        }
        self.specs.sort_by_key(|spec| spec.node.is_some());
        self.statuses.sort_by_key(|status| status.condition("PodScheduled").is_none_or(|scheduled| scheduled.holds));

        // A static pod's mirror comes back under the same UID, and so does a pod that a stale list left out.
        let last_status = self.statuses.last().map(|status| status.time);
        let is_static = self.specs.last().is_some_and(|spec| spec.mirror_uid.is_some());
        self.removed
            .take_if(|removed| (is_static || **removed == Delivery::Listed) && last_status > Some(removed.time));

        self.steps = Steps::among(&self.gaps);
        self.gaps.retain(|gap| !self.steps.has(gap));

        // An agent that died could not close its gaps.
        self.gaps.sort();
        let restarts: Vec<_> = self.gaps.iter().filter(|gap| gap.reason == GapReason::AgentDown).copied().collect();
        for gap in self.gaps.iter_mut().filter(|gap| gap.end.is_none()) {
            gap.end = restarts.iter().filter_map(|restart| restart.end).find(|end| *end > gap.start + Span::secs(1));
        }
    }
}

impl RunFacts<'_> {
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
