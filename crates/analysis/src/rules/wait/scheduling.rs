use crate::lifecycle::Pod;
use crate::rules::Draft;
use podvitals_model::observation::KubeEventKind;
use podvitals_model::{Code, Severity};

/// What the scheduler's message may hold, and what helps against it.
const FIXES: [(&str, &str); 6] = [
    ("Insufficient", "lower resources.requests, or add nodes with that much free"),
    ("taint", "add the taint to `tolerations`"),
    ("affinity", "loosen nodeSelector or `affinity`, or label a node to match"),
    ("topology spread", "loosen topologySpreadConstraints"),
    ("free ports", "drop the hostPort"),
    ("ersistent", "check the claim in `volumes` and its StorageClass"),
];

/// A scheduling gate holds the pod, or the scheduler found no node for it.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    if pod.spec.node.is_some() {
        return None;
    }
    let waited = |since| pod.gave_up().unwrap_or(pod.now) - since;
    if !pod.spec.scheduling_gates.is_empty() {
        let (gates, since) = (pod.spec.scheduling_gates.join(", "), pod.created());
        let draft = Draft::of_obstacle(Code::SchedulingGated, pod, since)
            .at_most(Severity::Warning)
            .summary(format!("The scheduling gate {gates} has held the pod for {}", waited(since)))
            .at(since, "created with the gate")
            .fix("Check the controller that lifts the gate, such as a queue's, or remove it from schedulingGates.");
        return Some(draft.needs_hub(true));
    }
    let condition = pod.condition("PodScheduled").filter(|condition| !condition.holds && !condition.message.is_empty());
    let event = pod.events(|kind| kind == KubeEventKind::Unschedulable).next_back();
    let (since, message) = match (condition.filter(|condition| condition.reason != "SchedulingGated"), event) {
        (Some(condition), _) => (condition.since.unwrap_or(pod.created()), &condition.message),
        (None, Some(event)) => (event.first, &event.fact.message),
        (None, None) => return None,
    };
    let reasons = message.split(" preemption: ").next().unwrap_or(message).trim_end_matches([' ', '.', ',']);
    let fixes: Vec<_> = FIXES.iter().filter(|(sign, _)| reasons.contains(sign)).map(|(_, fix)| *fix).collect();
    let fix = if fixes.is_empty() { "add or uncordon a node that suits the pod".into() } else { fixes.join("; or ") };
    let draft = Draft::of_obstacle(Code::Unschedulable, pod, since)
        .summary(format!("No node has fitted the pod for {}: {reasons}", waited(since)))
        .at(since, message)
        .fix(format!("To make it fit, {fix}."));
    Some(draft.needs_hub(true))
}
