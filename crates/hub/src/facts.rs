//! What the hub adds to a pod's history.
//!
//! Each step compares the history with how things stand now, so nothing depends on the hub having seen a change happen.

use podvitals_analysis::Analyze;
use podvitals_cluster::Cluster;
use podvitals_model::observation::{Gap, GapReason, NodeChange};
use podvitals_model::{Fact, Observation, PodHistory, Span, Time, Timeline};
use podvitals_store::Dossier;

use super::agents::{Contact, NOTICEABLE_OFFSET, OFFSET_STEP};

/// Of a pod's Events, this many of the first and of the latest are kept. Each carries its count so far.
const EVENTS_KEPT: (usize, usize) = (64, 128);

/// Brings the history up to date, and says whether that changed it. `timeline` is that of the history as it was.
pub(super) fn add(dossier: &mut Dossier, timeline: &Timeline, cluster: &Cluster, contact: Option<Contact>) -> bool {
    let history = dossier.history();
    let news = [
        serves(history, timeline, cluster),
        node_change(history, timeline, cluster),
        usual_start(dossier, timeline),
        clock_offset(history, timeline, contact),
    ];
    let mut changed = false;
    dossier.amend(|history| {
        for (time, fact) in news.into_iter().flatten() {
            changed |= history.insert(Observation::of_pod(time, history.uid().clone(), fact));
        }
        changed |= mark_silence(history, timeline, contact) | bound_events(history) | history.compact();
        changed
    });
    changed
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

fn usual_start(dossier: &Dossier, timeline: &Timeline) -> Option<(Time, Fact)> {
    let pod = &timeline.pod;
    let is_known = latest(dossier.history(), |fact| matches!(fact, Fact::UsualStart(_)).then_some(())).is_some();
    if is_known || pod.node.is_none() || pod.ready.is_some() || pod.stage.is_none() {
        return None;
    }
    Some((timeline.as_of, Fact::UsualStart(dossier.usual_start(&pod.namespace, &pod.workload)?)))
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

/// While an agent is silent, its pods have an open gap. It is taken back when the agent calls: either it saw
/// everything and now sends it, or it sends a closed gap of its own.
fn mark_silence(history: &mut PodHistory, timeline: &Timeline, contact: Option<Contact>) -> bool {
    let is_mark = |fact: &Fact| matches!(fact, Fact::Gap(Gap { end: None, reason: GapReason::AgentDown, .. }));
    let is_marked = history.observations().iter().any(|observation| is_mark(&observation.fact));
    match contact {
        Some(Contact::Calling(_)) if is_marked => retain(history, |observation| !is_mark(&observation.fact)),
        Some(Contact::Silent(since)) if !is_marked && timeline.pod.stage.is_some() => {
            let start = (since + offset_of(timeline)).max(timeline.pod.created);
            let gap = Gap { start, end: None, reason: GapReason::AgentDown, collector: None };
            history.insert(Observation::of_pod(start, history.uid().clone(), Fact::Gap(gap)))
        }
        _ => false,
    }
}

/// A pod that is unready for a month has one run, so compaction never bounds its Events.
fn bound_events(history: &mut PodHistory) -> bool {
    let is_event = |observation: &Observation| matches!(observation.fact, Fact::Event(_) | Fact::Refused(_));
    let ((first, last), mut place) = (EVENTS_KEPT, 0);
    let count = history.observations().iter().filter(|observation| is_event(observation)).count();
    count > 2 * (first + last)
        && retain(history, |observation| {
            place += usize::from(is_event(observation));
            !is_event(observation) || place <= first || place > count - last
        })
}

/// Says whether anything went.
fn retain(history: &mut PodHistory, mut keep: impl FnMut(&Observation) -> bool) -> bool {
    let all = std::mem::replace(history, PodHistory::new(history.uid().clone()));
    history.extend(all.observations().iter().filter(|observation| keep(observation)).cloned());
    history.observations().len() < all.observations().len()
}
