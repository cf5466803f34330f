use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::Code;

/// The containers are ready and a readiness gate is not.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let (gates, since) = pod.closed_gates().filter(|_| pod.gave_up().is_none())?;
    let waited = Some(pod.now - since).filter(|waited| *waited >= pod.patience(Code::ReadinessGate))?;
    let states = pod.spec.readiness_gates.iter().filter_map(|gate| match pod.condition(gate) {
        None => Some(format!("no controller has set the condition {gate}")),
        Some(condition) if condition.holds => None,
        Some(condition) => Some(format!("{gate} is not true: {} {}", condition.reason, condition.message)),
    });
    let draft = Draft::of_pod(Code::ReadinessGate, pod.severity_of_wait(pod.first_held("Ready").is_some()), since)
        .recurring()
        .active(true)
        .summary(format!(
            "The containers are ready, and the readiness gate {gates} has kept the pod unready for {waited}"
        ))
        .at(since, "only the gate is left")
        .notes(states)
        .fix(
            "Check the controller that sets the condition, often a load balancer's, or remove it from readinessGates.",
        );
    Some(draft)
}
