//! What stands, or stood, between a pod and being ready.

use podvitals_model::observation::{ContainerKind, ContainerSpec, PodStatus, Waiting};
use podvitals_model::{Name, Severity, Span, Time};

use super::facts::{At, RunFacts};
use super::state::{Pod, Run};

/// A time in which kubelet gave errors of one kind for not starting a container.
pub(crate) struct Blocked<'a> {
    pub first: At<'a, Waiting>,
    pub errors: Vec<At<'a, Waiting>>,
    /// When the container started or met another kind of error.
    pub cleared: Option<Time>,
}

impl<'a> Blocked<'a> {
    pub(crate) fn latest(&self) -> At<'a, Waiting> {
        self.errors.last().copied().unwrap_or(self.first)
    }
}

impl<'a> Pod<'a> {
    /// Each time that the container was held up for one of these reasons.
    pub(crate) fn blocked_on(&self, container: &str, reasons: &[&str]) -> Vec<Blocked<'a>> {
        let mut all: Vec<Blocked> = Vec::new();
        for error in self.errors(container) {
            let open = all.last_mut().filter(|last| last.cleared.is_none_or(|cleared| cleared > error.time));
            match (open, reasons.contains(&&*error.reason)) {
                (Some(open), true) => open.errors.push(error),
                (Some(open), false) => open.cleared = Some(error.time),
                (None, true) => {
                    let cleared = self.runs_of(container).map(|run| run.start).find(|start| *start >= error.time);
                    all.push(Blocked { first: error, errors: vec![error], cleared });
                }
                (None, false) => {}
            }
        }
        all
    }

    /// The readiness gates that keep a pod with ready containers unready in this status, and since when.
    pub(crate) fn closed_gates(&self, status: &PodStatus) -> Option<(Vec<&'a Name>, Time)> {
        let containers_ready = status.condition("ContainersReady").filter(|condition| condition.holds)?.since?;
        let unready = status.condition("Ready").and_then(|condition| condition.since).unwrap_or(containers_ready);
        let is_closed = |gate: &&Name| status.condition(gate).is_none_or(|condition| !condition.holds);
        let gates: Vec<_> = self.spec.readiness_gates.iter().filter(is_closed).collect();
        (!gates.is_empty()).then(|| (gates, containers_ready.max(unready)))
    }

    /// The first init container or sidecar that has not let the next one start.
    pub(crate) fn blocking_init(&self) -> Option<&'a ContainerSpec> {
        let mut early =
            self.spec.containers.iter().filter(|c| matches!(c.kind, ContainerKind::Init | ContainerKind::Sidecar));
        early.find(|container| self.made_way(container).is_none())
    }

    /// When a sandbox first stood. CRI-O runs no pause process, and only leaves an empty cgroup in its place.
    pub(crate) fn sandbox_started(&self) -> Option<Time> {
        let pause = self.sandboxes.iter().filter_map(RunFacts::init_exec).map(|exec| exec.time).min();
        let first_run = self.runs.first().map_or(Time::MAX, Run::created);
        let stayed =
            |sandbox: &&RunFacts| sandbox.exits.is_empty() && sandbox.released.is_none_or(|end| end > first_run);
        pause.or_else(|| self.sandboxes.iter().filter(stayed).filter_map(|sandbox| sandbox.created).min())
    }

    /// Whether the runtime has made a container's cgroup and not started its program yet. It has no name until then.
    pub(crate) fn is_creating_a_container(&self) -> bool {
        let is_new =
            |cgroup: &RunFacts| cgroup.execs.is_empty() && cgroup.exits.is_empty() && cgroup.released.is_none();
        let sandbox = self.sandbox_started();
        sandbox.is_some() && self.sandboxes.iter().any(|cgroup| is_new(cgroup) && cgroup.created > sandbox)
    }

    /// A long start is only a warning if the pod's workload is usually far quicker.
    pub(crate) fn severity_of_start(&self, run: Option<&Run>, until: Time) -> Severity {
        let began = run.filter(|run| run.attempt > 0).map(|run| run.start).or(self.scheduled());
        let far_longer = self.facts.usual_start.map(|usual| (usual * 3.0).max(usual + Span::secs(120)));
        let is_overdue = began.zip(far_longer).is_some_and(|(began, far_longer)| until - began > far_longer);
        if is_overdue { Severity::Warning } else { Severity::Info }
    }
}
