//! What the hub has seen of a pod's Services, its node and its node's clock.
//!
//! Each step compares the history with how things stand now, so nothing depends on the hub having seen a change happen.

use podvitals_analysis::Analyze;
use podvitals_cluster::Cluster;
use podvitals_model::observation::NodeChange;
use podvitals_model::{Fact, Observation, PodHistory, Span, Time, Timeline};

use crate::agents::{Contact, NOTICEABLE_OFFSET, OFFSET_STEP};

/// Brings the history up to date, and says whether that changed it. `timeline` is that of the history as it was.
pub(super) fn add(history: &mut PodHistory, timeline: &Timeline, cluster: &Cluster, contact: Option<Contact>) -> bool {
    let seen = [
        serves(history, timeline, cluster),
        node_change(history, timeline, cluster),
        clock_offset(history, timeline, contact),
    ];
    let mut changed = false;
    for (time, fact) in seen.into_iter().flatten() {
        changed |= history.insert(Observation::of_pod(time, history.uid().clone(), fact));
    }
    changed | history.compact()
}

fn latest<'a, T>(history: &'a PodHistory, pick: impl Fn(&'a Fact) -> Option<T>) -> Option<(Time, T)> {
    history.observations().iter().rev().find_map(|observation| Some((observation.time, pick(&observation.fact)?)))
}

fn serves(history: &PodHistory, timeline: &Timeline, cluster: &Cluster) -> Option<(Time, Fact)> {
    let pod = &timeline.pod;
    let mut services = cluster.services(history.spec().filter(|spec| spec.node.is_some())?);
    services.retain(|(_, created)| pod.deleted.is_none_or(|deleted| *created <= deleted));
    let names: Vec<_> = services.iter().map(|(name, _)| name.clone()).collect();
    let time = match latest(history, |fact| if let Fact::Serves(names) = fact { Some(names) } else { None }) {
        None => services.iter().map(|(_, created)| *created).min()?.max(pod.created),
        // A Service is often deleted along with its pods, and what matters is how it stood until then.
        Some((_, known)) if *known == names || pod.deleted.is_some() || pod.stage.is_none() => return None,
        Some(_) => timeline.as_of,
    };
    Some((time, Fact::Serves(names)))
}

fn node_change(history: &PodHistory, timeline: &Timeline, cluster: &Cluster) -> Option<(Time, Fact)> {
    // The node existed when the pod was first seen on it.
    let is_bound = |fact: &Fact| matches!(fact, Fact::Spec(spec) if spec.node.is_some());
    let bound = history.observations().iter().find(|observation| is_bound(&observation.fact))?.time;
    let (change, since) = cluster.node(timeline.pod.node.as_ref()?, bound)?;
    let time = match latest(history, |fact| if let Fact::Node(change) = fact { Some(*change) } else { None }) {
        Some((_, known)) if known == change => return None,
        Some((before, _)) if change == NodeChange::Back => since.max(before + Span::nanos(1)),
        _ if change == NodeChange::Back || timeline.pod.stage.is_none() => return None,
        Some((before, _)) => since.max(before + Span::nanos(1)),
        None => since.max(timeline.pod.created - offset_of(timeline)),
    };
    Some((time, Fact::Node(change)))
}

fn clock_offset(history: &PodHistory, timeline: &Timeline, contact: Option<Contact>) -> Option<(Time, Fact)> {
    let Some(Contact::Calling(Some(offset))) = contact else { return None };
    let now = timeline.as_of - offset_of(timeline) + offset;
    let time = match latest(history, |fact| if let Fact::ClockOffset(known) = fact { Some(*known) } else { None }) {
        // The later one stands, even if the clock was stepped back.
        Some((before, known)) if (offset - known).abs() > OFFSET_STEP => now.max(before + Span::nanos(1)),
        None if offset.abs() > NOTICEABLE_OFFSET => now,
        _ => return None,
    };
    Some((time, Fact::ClockOffset(offset)))
}

/// What turns a time of the hub's into one of the timeline's.
pub(super) fn offset_of(timeline: &Timeline) -> Span {
    timeline.pod.clock_offset_seconds.unwrap_or_default()
}
