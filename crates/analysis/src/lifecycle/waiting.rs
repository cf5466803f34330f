//! What stands between a pod and being ready.

use super::{Pod, Run};
use podvitals_model::observation::{ContainerKind, ContainerSpec, Probe};
use podvitals_model::{Name, ProbeKind, Time};

impl<'a> Pod<'a> {
    /// The readiness gates that keep a pod with ready containers unready, and since when.
    pub(crate) fn closed_gates(&self) -> Option<(String, Time)> {
        let containers_ready = self.condition("ContainersReady").filter(|condition| condition.holds)?.since?;
        let unready = self.condition("Ready").and_then(|condition| condition.since).unwrap_or(containers_ready);
        let is_closed = |gate: &&Name| self.condition(gate).is_none_or(|condition| !condition.holds);
        let gates: Vec<_> = self.spec.readiness_gates.iter().filter(is_closed).cloned().collect();
        (!gates.is_empty()).then(|| (gates.join(", "), containers_ready.max(unready)))
    }

    /// The first init container or sidecar that has not let the next one start.
    pub(crate) fn blocking_init(&self) -> Option<&'a ContainerSpec> {
        let mut early =
            self.spec.containers.iter().filter(|c| matches!(c.kind, ContainerKind::Init | ContainerKind::Sidecar));
        early.find(|container| self.made_way(container).is_none())
    }
}

impl<'a> Run<'a> {
    /// The probe that has to pass next for it to be ready.
    pub(crate) fn awaited_probe(&self) -> Option<&'a Probe> {
        let startup = self.spec.probe(ProbeKind::Startup).filter(|_| self.started_up().is_none());
        startup.or(self.spec.probe(ProbeKind::Readiness))
    }
}
