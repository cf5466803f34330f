//! Brings what the hub knows of a pod up to date: its facts in the history, and its note beside it.

use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::{Fact, PodHistory, Timeline};
use podvitals_store::{Review, StoredPod};
use podvitals_telemetry::logging::logged;

use super::listing::{bound_without_agent, last_heard};
use crate::agents::Contact;
use crate::facts;
use crate::note::Note;
use crate::state::Hub;

/// Says whether `timeline`, which is that of the pod as it was, must be derived again.
pub(super) fn amend(hub: &Hub, taken: &mut Review, note: &mut Note, timeline: &Timeline) -> bool {
    let pod = &mut taken.pod;
    let contact = match &pod.owner {
        Some(_) if pod.is_orphan => Some(Contact::Silent(last_heard(&pod.history) - facts::offset_of(timeline))),
        Some(node) => Some(hub.agents.contact(node)),
        None => bound_without_agent(pod).map(Contact::Silent),
    };
    let is_amended =
        hub.drains.note(&mut pod.history, timeline) | facts::add(&mut pod.history, timeline, &hub.cluster, contact);
    taken.is_amended |= is_amended;
    is_amended | note_silence(note, timeline, contact) | note_usual_start(note, pod, timeline, hub)
}

/// Format 1 may have an agent's silence as an observation. Says whether it had.
pub(super) fn move_silence(history: &mut PodHistory, note: &mut Note) -> bool {
    let before = history.observations().len();
    history.retain(|observation| {
        let Fact::Gap(Gap { start, end: None, reason: GapReason::AgentDown, .. }) = observation.fact else {
            return true;
        };
        note.silent_since = Some(start);
        false
    });
    history.observations().len() < before
}

/// While an agent is silent, its pods have an open gap. It is taken back when the agent calls: either it saw
/// everything and now sends it, or it sends a closed gap of its own. Says whether that changed.
fn note_silence(note: &mut Note, timeline: &Timeline, contact: Option<Contact>) -> bool {
    match contact {
        Some(Contact::Calling(_)) => note.silent_since.take().is_some(),
        Some(Contact::Silent(since)) if note.silent_since.is_none() && timeline.pod.stage.is_some() => {
            note.silent_since = Some((since + facts::offset_of(timeline)).max(timeline.pod.created));
            true
        }
        _ => false,
    }
}

/// Says whether it noted one.
fn note_usual_start(note: &mut Note, stored: &StoredPod, Timeline { pod, .. }: &Timeline, hub: &Hub) -> bool {
    let is_starting = pod.node.is_some() && pod.ready.is_none() && pod.stage.is_some();
    let agent_knows = || stored.history.observations().iter().any(|seen| matches!(seen.fact, Fact::UsualStart(_)));
    if !is_starting || note.usual_start.is_some() || agent_knows() {
        return false;
    }
    note.usual_start = logged(hub.store.usual_start(&pod.namespace, &pod.workload)).flatten();
    note.usual_start.is_some()
}
