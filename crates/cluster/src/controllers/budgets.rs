//! The pods of a cordoned node that the Eviction API would refuse to evict, however long a drain waits.

use std::collections::HashMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::core::{Selector, SelectorExt};
use podvitals_model::observation::{BudgetObstacle, DrainBlock};
use podvitals_model::{Name, PodUid, Span, Time};
use serde::Deserialize;

use super::object::{Condition, Metadata};
use crate::listed::ListedPod;
use crate::objects::{Collection, Found, Objects};
use crate::scrub;

/// An autoscaler has brought a node by then.
const LONGEST_SCHEDULING: Span = Span::secs(5 * 60);
/// A replacement has started by then.
const LONGEST_START: Span = Span::secs(15 * 60);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Budget {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    selector: Option<LabelSelector>,
    min_available: Option<IntOrString>,
    max_unavailable: Option<IntOrString>,
    unhealthy_pod_eviction_policy: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    disruptions_allowed: u32,
    current_healthy: u32,
    desired_healthy: u32,
    expected_pods: u32,
    conditions: Vec<Condition>,
}

/// The node's blocked pods, by what is read at `now` or later.
pub async fn drain_blocks(objects: &Objects, node: &str, now: Time) -> Found<HashMap<PodUid, DrainBlock>> {
    let pods = objects.pods_on::<ListedPod>(node, now).await?;
    let mut blocks = HashMap::new();
    for pod in pods.items.iter().filter(|pod| pod.needs_budget) {
        let collection = Collection::new("policy/v1", Some(&pod.namespace), "poddisruptionbudgets");
        let budgets = objects.list::<Budget>(&collection, ("", ""), now).await?;
        let labels = pod.labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
        let selects = |budget: &&Budget| budget.selector().is_some_and(|selector| selector.matches(&labels));
        let its: Vec<_> = budgets.items.iter().filter(selects).collect();
        let obstacle = match its[..] {
            [] => continue,
            [only] => only.obstacle(objects, pod, now).await?,
            [_, other, ..] => Some(BudgetObstacle::Overlap(scrub::name(&other.metadata.name))),
        };
        blocks.extend(obstacle.map(|obstacle| (pod.uid.clone(), its[0].block(obstacle))));
    }
    Ok(blocks)
}

impl Budget {
    fn selector(&self) -> Option<Selector> {
        Selector::try_from(self.spec.selector.clone()?).ok()
    }

    async fn obstacle(&self, objects: &Objects, pod: &ListedPod, now: Time) -> Found<Option<BudgetObstacle>> {
        let Status { disruptions_allowed, current_healthy, desired_healthy, expected_pods, .. } = self.status;
        let is_met = desired_healthy > 0 && current_healthy >= desired_healthy;
        let is_exempt = !pod.is_ready() && (is_met || self.spec.unhealthy_pod_eviction_policy == "AlwaysAllow");
        // A new budget has no status yet.
        let condition = self.status.conditions.iter().find(|condition| condition.kind == "DisruptionAllowed");
        let Some(condition) = condition.filter(|_| disruptions_allowed == 0 && !is_exempt) else { return Ok(None) };
        if condition.reason == "SyncFailed" || expected_pods == 0 {
            return Ok(Some(BudgetObstacle::Uncounted));
        }
        if desired_healthy >= expected_pods {
            return Ok(Some(BudgetObstacle::NoRoom));
        }
        let selector = self.selector().map(|selector| selector.to_string()).unwrap_or_default();
        let members = objects.pods_in::<ListedPod>(&pod.namespace, &selector, now).await?;
        let is_older = |since: Option<Time>, span: Span| since.is_some_and(|since| now - since > span);
        let unready = || members.items.iter().filter(|it| !it.is_ready() && it.deleted.is_none());
        let stuck = unready().find(|it| it.is_broken || is_older(it.unschedulable_since, LONGEST_SCHEDULING));
        let is_overdue = is_older(condition.last_transition_time, LONGEST_START);
        let named = stuck.or_else(|| unready().next()).map(|it| it.name.clone());
        Ok((stuck.is_some() || is_overdue).then_some(BudgetObstacle::Unready(named)))
    }

    fn block(&self, obstacle: BudgetObstacle) -> DrainBlock {
        let rules = [("minAvailable", &self.spec.min_available), ("maxUnavailable", &self.spec.max_unavailable)];
        let rule = rules.into_iter().find_map(|(field, value)| match value.as_ref()? {
            IntOrString::Int(number) => Some(format!("{field}: {number}")),
            IntOrString::String(share) => Some(format!("{field}: {share}")),
        });
        DrainBlock {
            budget: scrub::name(&self.metadata.name),
            rule: scrub::name(rule.as_deref().unwrap_or("no minAvailable or maxUnavailable")),
            expected: self.status.expected_pods,
            desired: self.status.desired_healthy,
            healthy: self.status.current_healthy,
            obstacle,
        }
    }
}
