//! How long a pod waits for its next review. An answer about a pod never waits for one: only the index of findings,
//! the hub's metrics and its notifications do.

use podvitals_cluster::Placement;
use podvitals_model::policy::Urgency;
use podvitals_model::timeline::Finding;
use podvitals_model::{Fact, Severity, Span, Stage, Timeline};
use podvitals_store::{PodEntry, StoredPod};

use super::listing::last_heard;

/// A start or a stop comes in several batches, and in a large cluster one review serves them all.
const CHANGE_PER_AGENT: Span = Span::millis(5);
const LONGEST_FOR_A_CHANGE: Span = Span::secs(5);
/// With this, the reviews of routine changes cost the same in any cluster.
const ROUTINE_PER_AGENT: Span = Span::millis(100);
/// A pod that time alone can change is looked at again after half as long as it has been quiet, within these bounds.
const SOONEST: Span = Span::secs(2);
pub(crate) const LATEST: Span = Span::secs(120);
/// For a ready pod, only so that one whose agent has gone for good is let go in the end.
const AT_REST: Span = Span::secs(3600);

/// The delays in a cluster of one size.
#[derive(Clone, Copy)]
pub(crate) struct Delays {
    change: Span,
    routine: Span,
}

impl Delays {
    pub(crate) const NONE: Self = Self { change: Span::ZERO, routine: Span::ZERO };

    pub(crate) fn for_agents(count: usize) -> Self {
        let count = count as f64;
        Self { change: (CHANGE_PER_AGENT * count).min(LONGEST_FOR_A_CHANGE), routine: ROUTINE_PER_AGENT * count }
    }

    /// After a new fact about the pod, which is `None` if a newer release added its kind.
    pub(crate) fn after(self, fact: Option<&Fact>, pod: &PodEntry) -> Span {
        let is_trouble = |fact: &Fact| fact.policy().is_only_for_trouble || matches!(fact, Fact::Oom(_));
        if fact.is_some_and(|fact| fact.policy().urgency == Urgency::Routine) {
            self.routine
        } else if pod.namespace.is_empty() || fact.is_some_and(is_trouble) {
            // Until its first review a pod cannot be found by its name.
            Span::ZERO
        } else {
            self.change
        }
    }

    /// After a review of a live pod, if nothing new comes. `placement` is set for one that waits for a node.
    pub(super) fn after_review(self, pod: &StoredPod, timeline: &Timeline, placement: Option<Placement>) -> Span {
        let soonest = SOONEST.max(self.change * 2.0);
        match placement {
            Some(Placement::Unsure) => soonest,
            _ if is_at_rest(timeline) && !pod.is_orphan => AT_REST,
            _ => ((timeline.as_of - last_heard(&pod.history)) * 0.5).clamp(soonest, LATEST),
        }
    }
}

/// Whether only a new observation can change what the hub indexes, counts or sends of the pod.
fn is_at_rest(timeline: &Timeline) -> bool {
    let is_followed = |finding: &Finding| finding.active && (finding.from_hub || finding.severity > Severity::Info);
    timeline.pod.stage == Some(Stage::Ready)
        && timeline.waiting.is_none()
        && timeline.runs.iter().all(|run| run.settled || run.end.is_none())
        && timeline.findings.iter().all(|finding| finding.settled && !is_followed(finding))
}

#[cfg(test)]
mod tests {
    use podvitals_model::observation::{LastWords, Totals};
    use podvitals_model::{PodUid, Time};
    use podvitals_store::Store;

    use super::*;

    #[test]
    fn only_an_ordinary_change_of_a_known_pod_waits_and_only_in_a_large_cluster() {
        let store = Store::in_memory().unwrap();
        let mut pod = store.transaction(|writes| writes.entry(&PodUid::new("web"), Time::default())).unwrap();
        let words: LastWords = serde_json::from_str(r#"{"source":"log","lines":[]}"#).unwrap();
        let facts = [Fact::Created, Fact::LastWords(words.into()), Fact::Totals(Totals::default().into())];
        let seconds = |agents, pod: &PodEntry| {
            facts.each_ref().map(|fact| Delays::for_agents(agents).after(Some(fact), pod).as_secs())
        };
        assert_eq!(seconds(5000, &pod), [0.0, 0.0, 500.0]);
        pod.namespace = "shop".into();
        assert_eq!([seconds(10, &pod), seconds(5000, &pod)], [[0.05, 0.0, 1.0], [5.0, 0.0, 500.0]]);
    }
}
