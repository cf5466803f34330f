//! A rollout that waits on its own old pod, in words.

use podvitals_model::timeline::Finding;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;
use crate::render::explanation::tense;
use crate::rules::wait::rollout_blocked::{BrokenOldPod, Held, HeldByOldPod};

impl Evidence for HeldByOldPod<'_> {
    fn explain(&self, _: &Pod, finding: &Finding) -> Explanation {
        let Self { workload, old_pod, held, surge } = *self;
        let (held_thing, other) = match held {
            Held::HostPort(port) => (format!("the host port {port}"), "drop the hostPort".into()),
            Held::AntiAffinity(topology) => (
                format!("the last topology domain ({topology}) that the required podAntiAffinity allows"),
                "add `matchLabelKeys: [pod-template-hash]` to that term".into(),
            ),
            Held::Room(resource) => (format!("the {resource} that a new pod needs"), "add a node".into()),
            Held::Claim(name, mode) => {
                (format!("the {mode} PersistentVolumeClaim {name}"), "use a ReadWriteMany volume".into())
            }
            Held::Quota(name) => (
                format!("the room that a new pod needs in the ResourceQuota {name}"),
                "raise the quota by one pod's worth".to_owned(),
            ),
        };
        let fix = match held {
            _ if workload.kind == "DaemonSet" => {
                "Set updateStrategy.rollingUpdate to maxSurge: 0 and maxUnavailable: 1, so that the old pod goes first."
                    .into()
            }
            Held::Claim(..) => format!("Set strategy.type to Recreate, which stops the old pod first, or {other}."),
            _ => {
                let cost = if surge.replicas == 1 { " and causes downtime" } else { "" };
                format!(
                    "Set strategy.rollingUpdate.maxUnavailable to 1, which stops an old pod first{cost}, or {other}."
                )
            }
        };
        let (waits, holds) = (tense(finding, "waits", "waited"), tense(finding, "holds", "held"));
        Explanation::new(format!(
            "The rollout of {}/{} {waits} on its own old pod {old_pod}, which {holds} {held_thing}",
            workload.kind, workload.name
        ))
        .note(format!(
            "maxUnavailable comes to {} of {}, so the old pod stays until a new one is ready",
            surge.max_unavailable,
            count(surge.replicas, "pod")
        ))
        .fix(fix)
    }
}

impl Evidence for BrokenOldPod<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let (set, name, waits) = (&pod.spec.workload.name, &pod.spec.name, tense(finding, "waits", "waited"));
        Explanation::new(format!(
            "The rollout of StatefulSet/{set} {waits} for {name}, a pod of an old revision, to get ready ({})",
            self.trouble
        ))
        .note(format!(
            "{name} has revision {}, and the template is at {}",
            pod.spec.revision.as_deref().unwrap_or("none"),
            self.revision
        ))
        .note("with podManagementPolicy OrderedReady no pod is replaced while one is not ready, not even that one")
        .fix(format!(
            "Delete the pod, so that it is recreated from the current template: `kubectl delete pod -n {} {name}`.",
            pod.spec.namespace
        ))
    }
}
