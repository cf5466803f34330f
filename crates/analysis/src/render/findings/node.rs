//! What the node or the cluster did to a pod, in words.

use podvitals_model::Severity;
use podvitals_model::observation::{KubeEventKind, NodeChange};
use podvitals_model::timeline::Finding;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::{Pod, Run};
use crate::render::amounts::Bytes;
use crate::render::explanation::lasted;
use crate::render::facts;
use crate::rules::node::admission_rejected::{self, AdmissionRejected};
use crate::rules::node::deadline_exceeded::DeadlineExceeded;
use crate::rules::node::evicted::{Cause, Evicted};
use crate::rules::node::lost::NodeLost;
use crate::rules::node::preempted::Preempted;

impl Evidence for AdmissionRejected<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        use admission_rejected::Cause;

        let Self { status, cause } = *self;
        let (why, fix) = match cause {
            Cause::OutOf(resource) => (
                &*status.reason,
                format!("Lower resources.requests for {resource}, and leave `nodeName` unset so that the scheduler \
                     picks a node."),
            ),
            Cause::Pressure => (
                "the node is under pressure",
                "Free the memory, disk or PIDs that the node's condition names. The pod is not at fault.".into(),
            ),
            Cause::Shutdown => (
                "the node is shutting down",
                "Nothing. The pod is not at fault, and its controller creates another.".into(),
            ),
            Cause::Devices => (
                &*status.reason,
                "Check the node's device plugins and resource managers, which may not be up yet after a restart."
                    .into(),
            ),
            Cause::Mismatch => (
                &*status.reason,
                "Leave `nodeName` unset so that the scheduler picks a node, or change the pod's nodeSelector, ports or \
                 settings to suit the node."
                    .into(),
            ),
        };
        Explanation::new(format!("Kubelet on {} refused the pod: {why}", pod.node_name()))
            .at(status.time, &status.message)
            .fix(fix)
    }
}

impl Evidence for DeadlineExceeded {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let limit = pod.spec.active_deadline.map(|limit| format!("{limit} ")).unwrap_or_default();
        Explanation::new(format!("The pod was stopped at its {limit}deadline"))
            .moments(
                pod.scheduled()
                    .map(|time| (time, "the pod reached its node, where the deadline starts to count".into())),
            )
            .moments(pod.runs.first().map(|run| (run.start, format!("{} started", run.spec.name))))
            .at(self.0.time, facts::halt(&self.0))
            .fix("Raise activeDeadlineSeconds, or find out why the work took longer.")
    }
}

impl Evidence for Evicted<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let Self { halt, cause, message } = self;
        let by_kubelet = |why: &str| {
            format!(
                "Kubelet evicted the pod (QoS class {}) because {why}",
                pod.spec.qos.as_deref().unwrap_or("unknown")
            )
        };
        let explanation = match cause {
            Cause::Taint => Explanation::new("The pod was evicted for a NoExecute taint on its node").fix(
                "Find out why the node was tainted. If the pod should stay through that, add the taint to its \
                 `tolerations`.",
            ),
            Cause::EvictionApi => {
                Explanation::new("The pod was evicted through the Eviction API, as by a drain or an autoscaler")
                    .fix("Nothing, if that was planned. A PodDisruptionBudget limits how many pods go at once.")
            }
            Cause::Pressure("memory") => Explanation::new(by_kubelet("the node was low on memory")).fix(
                "Set resources.requests.memory to what the pod really uses: kubelet evicts those furthest over their \
                 request first.",
            ),
            Cause::Pressure(resource) => Explanation::new(by_kubelet(&format!("the node was low on {resource}"))).fix(
                format!("Free {resource} on the node, and set the pod's resources.requests to what it really uses."),
            ),
            Cause::StorageLimit => Explanation::new(by_kubelet("it exceeded its own storage limit"))
                .fix("Raise the volume's emptyDir.sizeLimit or resources.limits.ephemeral-storage, or write less."),
        };
        let stopped = pod.runs.iter().filter(|run| halt.covers(run) && *cause == Cause::Pressure("memory"));
        explanation.at(halt.time, facts::halt(halt)).note(*message).notes(stopped.filter_map(memory_standing))
    }
}

fn memory_standing(run: &Run) -> Option<String> {
    let peak = Bytes(run.usage()?.memory_peak_bytes);
    let request =
        run.spec.resources.memory_request.map_or("no request".into(), |bytes| format!("a request of {}", Bytes(bytes)));
    let score =
        run.facts.init_exec().and_then(|exec| exec.score_adjust).map(|score| format!(", oom_score_adj {score}"));
    Some(format!("{} used up to {peak} against {request}{}", run.spec.name, score.unwrap_or_default()))
}

impl Evidence for NodeLost<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let what = if self.was_deleted { "was deleted" } else { "stopped reporting" };
        let is_back = self.changes.last().is_some_and(|change| *change.fact == NodeChange::Back);
        let back = if is_back { format!(" for {}", lasted(pod, finding)) } else { String::new() };
        Explanation::new(format!("The pod's node, {}, {what}{back}", pod.node_name()))
            .moments(self.changes.iter().map(|change| (change.time, facts::node_change(**change).into())))
            .fix(if finding.severity == Severity::Info {
                "Nothing, if the node was meant to go. A drain does not evict this pod, so it ends with its node."
            } else {
                "Check the machine and its kubelet. A controller replaces the pod once its `tolerations` for \
                 node.kubernetes.io/unreachable run out (300s unless set)."
            })
    }
}

impl Evidence for Preempted {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let (halt, priority) = (&self.0, pod.spec.priority);
        let by = if halt.by_kubelet { "Kubelet" } else { "The scheduler" };
        Explanation::new(format!(
            "{by} preempted the pod (priority {priority}) to make room for one of higher priority"
        ))
        .at(halt.time, facts::halt(halt))
        .events(pod.events(|kind| kind == KubeEventKind::Preempted).next())
        .note(pod.halt_message())
        .fix("Give it a higher priorityClassName, or add capacity so that both fit.")
    }
}
