use crate::lifecycle::Pod;
use crate::rules::Draft;
use crate::say;
use podvitals_model::observation::KubeEventKind;
use podvitals_model::{Code, Severity, Trigger};

/// A pod of higher priority took this one's place.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Preemption)?;
    let by = if halt.by_kubelet { "Kubelet" } else { "The scheduler" };
    let draft = Draft::of_pod(Code::Preempted, Severity::Warning, halt.time)
        .summary(format!(
            "{by} preempted the pod (priority {}) to make room for one of higher priority",
            pod.spec.priority
        ))
        .at(halt.time, say::halt(&halt))
        .events(pod.events(|kind| kind == KubeEventKind::Preempted).next())
        .note(pod.halt_message())
        .fix("Give it a higher priorityClassName, or add capacity so that both fit.");
    Some(draft)
}
