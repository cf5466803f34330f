//! Whether a pod is kept as live, as finished, or out of all lists.

use podvitals_cluster::Placement;
use podvitals_model::{Fact, PodHistory, Span, Time, Timeline};
use podvitals_store::{Listing, StoredPod};

/// How long a pod stays in lists after it was bound to a node that has no agent.
const WITHOUT_AGENT: Span = Span::secs(600);

/// `placement` is set for a pod that waits for a node.
pub(super) fn of(
    pod: &StoredPod,
    timeline: &Timeline,
    placement: Option<Placement>,
    retention: Span,
    now: Time,
) -> Listing {
    let (quiet, is_named) = (timeline.as_of - last_heard(&pod.history), !timeline.pod.namespace.is_empty());
    let is_stray = !is_named && (pod.owner.is_none() || quiet > WITHOUT_AGENT);
    if is_stray || bound_without_agent(pod).is_some_and(|bound| now - bound > WITHOUT_AGENT) {
        Listing::Unlisted
    } else if (timeline.is_final() && is_named) || (quiet > retention && placement.is_none()) {
        Listing::Finished
    } else {
        Listing::Live
    }
}

pub(super) fn last_heard(history: &PodHistory) -> Time {
    history.last_heard().unwrap_or_default()
}

/// When it was bound to its node, if no agent has shipped it.
pub(super) fn bound_without_agent(pod: &StoredPod) -> Option<Time> {
    let is_bound = |fact: &Fact| matches!(fact, Fact::Spec(spec) if spec.node.is_some());
    let bound = pod.history.observations().iter().find(|observation| is_bound(&observation.fact))?;
    pod.owner.is_none().then_some(bound.time)
}
