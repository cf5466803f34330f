//! A drain that a disruption budget blocks, in words.

use podvitals_model::observation::{BudgetObstacle, DrainBlock};
use podvitals_model::timeline::Finding;

use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::count;
use crate::render::explanation::tense;
use crate::rules::stop::drain_blocked::DrainBlocked;

impl Evidence for DrainBlocked<'_> {
    fn explain(&self, pod: &Pod, finding: &Finding) -> Explanation {
        let DrainBlock { budget, rule, expected, desired, healthy, obstacle } = self.0;
        let (node, wants) = (pod.node_name(), format!("wants {desired} of {} ready", count(*expected, "pod")));
        let (why, fix) = match obstacle {
            BudgetObstacle::NoRoom => (
                format!("{wants}, so it allows no eviction"),
                if rule.starts_with("minAvailable") && !rule.ends_with("100%") {
                    let more = if rule.ends_with('%') {
                        "more replicas".into()
                    } else {
                        count(desired.saturating_add(1), "replica")
                    };
                    format!(
                        "Run {more}, or if one pod may be down for a moment, give the PodDisruptionBudget \
                         maxUnavailable: 1 instead of {rule}."
                    )
                } else {
                    format!(
                        "Give the PodDisruptionBudget maxUnavailable: 1 instead of {rule}. More replicas will not \
                         help."
                    )
                },
            ),
            BudgetObstacle::Uncounted => (
                "cannot tell how many pods there should be, so it allows no eviction".into(),
                "Give the PodDisruptionBudget a whole number as minAvailable. A percentage or maxUnavailable needs \
                 pods whose controller has replicas."
                    .into(),
            ),
            BudgetObstacle::Overlap(other) => (
                format!("and {other} both select it, and a pod with two PodDisruptionBudgets cannot be evicted"),
                format!("Delete {budget} or {other}, or narrow its selector."),
            ),
            BudgetObstacle::Unready(Some(name)) if *name == pod.spec.name => (
                format!("{wants} and has {healthy}, so it protects even this pod, which is not ready"),
                "Set the PodDisruptionBudget's unhealthyPodEvictionPolicy to AlwaysAllow, or repair the pod.".into(),
            ),
            BudgetObstacle::Unready(Some(name)) => (
                format!("{wants} and has {healthy}, since {name} does not get ready"),
                format!("Repair that pod first: `kubectl vitals why -n {} {name}`.", pod.spec.namespace),
            ),
            BudgetObstacle::Unready(None) => (
                format!("{wants} and has {healthy}, since the others have not been created"),
                "Find out why the workload has too few pods, and repair that first.".into(),
            ),
        };
        let cannot = tense(finding, "cannot", "could not");
        Explanation::new(format!("A drain of {node} {cannot} evict the pod: the PodDisruptionBudget {budget} {why}"))
            .at(finding.time, format!("{node} is cordoned or being drained, and {budget} has {rule}"))
            .note("a refused eviction never reaches the pod, so nothing has asked it to stop")
            .fix(fix)
    }
}
