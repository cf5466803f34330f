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
    let seen = [serves(history, timeline, cluster), node_change(history, timeline, cluster)].into_iter().flatten();
    let seen = seen.map(|(time, fact)| Observation::of_pod(time, history.uid().clone(), fact));
    let mut changed = false;
    for observation in seen.chain(clock_offset(history, timeline, contact)).collect::<Vec<_>>() {
        changed |= history.insert(observation);
    }
    changed | history.note_eras(timeline.as_of - offset_of(timeline)) | history.compact()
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

fn clock_offset(history: &PodHistory, timeline: &Timeline, contact: Option<Contact>) -> Option<Observation> {
    let Some(Contact::Calling(Some(offset))) = contact else { return None };
    let now = timeline.as_of - offset_of(timeline) + offset;
    let new = Observation::of_pod(now, history.uid().clone(), Fact::ClockOffset(offset));
    let Some(old) = history.observations().iter().rfind(|seen| matches!(seen.fact, Fact::ClockOffset(_))) else {
        return (offset.abs() > NOTICEABLE_OFFSET).then_some(new);
    };
    // The later one stands, even if the clock was stepped back. The agent may have yet to tell of that step.
    let era = (now <= old.time).then(|| history.eras().last().max(old.era.unwrap_or(0).saturating_add(1)));
    let has_moved = matches!(old.fact, Fact::ClockOffset(known) if (offset - known).abs() > OFFSET_STEP);
    has_moved.then(|| Observation { time: now.max(old.time + Span::nanos(1)), era, ..new })
}

/// What turns a time of the hub's into one of the timeline's.
pub(super) fn offset_of(timeline: &Timeline) -> Span {
    timeline.pod.clock_offset_seconds.unwrap_or_default()
}
