use crate::lifecycle::{Pod, Run};
use crate::rules::Draft;
use crate::say::{self, Bytes};
use podvitals_model::{Code, Severity, Trigger};

/// Kubelet, the Eviction API or a taint evicted the pod.
pub(in crate::rules) fn check(pod: &Pod) -> Option<Draft> {
    let halt = pod.halt.filter(|halt| halt.trigger == Trigger::Eviction)?;
    let draft = Draft::of_pod(Code::Evicted, Severity::Warning, halt.time).at(halt.time, say::halt(&halt));
    if !halt.by_kubelet {
        let condition = pod.disruption()?;
        let draft = draft.note(&condition.message);
        return Some(if condition.reason == "DeletionByTaintManager" {
            draft.summary("The pod was evicted for a NoExecute taint on its node").fix(
                "Find out why the node was tainted. If the pod should stay through that, add the taint to its \
                 `tolerations`.",
            )
        } else {
            // Drains and scale-downs are routine, and they honour the grace period and disruption budgets.
            draft
                .severity(Severity::Info)
                .summary("The pod was evicted through the Eviction API, as by a drain or an autoscaler")
                .fix("Nothing, if that was planned. A PodDisruptionBudget limits how many pods go at once.")
        });
    }
    let message = pod.halt_message();
    let qos = pod.spec.qos.as_deref().unwrap_or("unknown");
    let scarce = message.split_once("low on resource: ").and_then(|(_, rest)| rest.split(['.', ' ']).next());
    let (reason, fix) = match scarce {
        Some("memory") => (
            "the node was low on memory".into(),
            "Set resources.requests.memory to what the pod really uses: kubelet evicts those furthest over their \
             request first."
                .into(),
        ),
        Some(resource) => (
            format!("the node was low on {resource}"),
            format!("Free {resource} on the node, and set the pod's resources.requests to what it really uses."),
        ),
        None => (
            "it passed its own storage limit".to_string(),
            "Raise the volume's emptyDir.sizeLimit or resources.limits.ephemeral-storage, or write less.".to_string(),
        ),
    };
    let stopped = pod.runs.iter().filter(|run| halt.covers(run) && scarce == Some("memory"));
    let draft = draft
        .severity(Severity::Critical)
        .summary(format!("Kubelet evicted the pod (QoS class {qos}) because {reason}"))
        .note(message)
        .notes(stopped.filter_map(memory_standing))
        .fix(fix);
    Some(draft)
}

fn memory_standing(run: &Run) -> Option<String> {
    let peak = Bytes(run.usage()?.memory_peak_bytes);
    let request =
        run.spec.resources.memory_request.map_or("no request".into(), |bytes| format!("a request of {}", Bytes(bytes)));
    let score =
        run.facts.init_exec().and_then(|exec| exec.score_adjust).map(|score| format!(", oom_score_adj {score}"));
    Some(format!("{} used up to {peak} against {request}{}", run.spec.name, score.unwrap_or_default()))
}
