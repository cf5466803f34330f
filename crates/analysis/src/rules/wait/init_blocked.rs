use podvitals_model::Code;
use podvitals_model::observation::{ContainerKind, ContainerSpec};

use crate::causes::calls;
use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

pub(crate) struct InitBlocked<'a> {
    pub first: &'a Run<'a>,
    pub last: &'a Run<'a>,
}

/// An init container or a sidecar held up the pod for a while.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>, container: &'a ContainerSpec) -> Vec<Draft<'a>> {
    let draft = || {
        let mut runs = pod
            .runs_of(&container.name)
            .filter(|_| matches!(container.kind, ContainerKind::Init | ContainerKind::Sidecar));
        let first = runs.next()?;
        let passed = pod.made_way(container);
        let end = passed.into_iter().chain(pod.gave_up()).min();
        let until =
            Some(end.unwrap_or(pod.now)).filter(|until| *until - first.start >= pod.least_wait(Code::InitBlocked))?;
        let last = runs.rfind(|run| run.start <= until).unwrap_or(first);
        let draft = Draft::of_state(
            Code::InitBlocked,
            pod.severity_of_start(None, until),
            pod,
            (first.start, end),
            InitBlocked { first, last },
        );
        Some(draft.in_container(&container.name).because(calls::awaited(pod, last, &calls::OWN, passed)))
    };
    Vec::from_iter(draft())
}
