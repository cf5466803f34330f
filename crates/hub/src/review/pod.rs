//! The review of one pod.

use podvitals_analysis::{Analyze, change};
use podvitals_cluster::Placement;
use podvitals_model::{Span, Stage, Time, Timeline};
use podvitals_store::{Listing, Review, StoredPod};

use super::amend::{amend, move_silence};
use super::{Delays, count, listing};
use crate::facts;
use crate::lookup_queue::{self, Request};
use crate::note::Note;
use crate::state::Hub;

/// What is to be done once the review is stored.
pub(super) struct Effects {
    /// The ids of the findings to count now.
    pub(super) newly_settled: Vec<String>,
    pub(super) is_missing: bool,
    pub(super) lookups: Vec<Request>,
}

pub(super) fn review(hub: &Hub, taken: &mut Review, now: Time) -> (Timeline, Effects) {
    let mut note = Note::read(taken.pod.note.as_deref());
    taken.is_amended |= move_silence(&mut taken.pod.history, &mut note);
    let outline = |pod: &StoredPod, note: &Note| hub.overlaid(pod, note).outline_with_inquiries(now);
    let (mut timeline, mut inquiries) = outline(&taken.pod, &note);
    if amend(hub, taken, &mut note, &timeline) {
        (timeline, inquiries) = outline(&taken.pod, &note);
    }
    let (pod, history) = (&taken.pod, &taken.pod.history);
    inquiries.extend(change::inquiry(history, &timeline));
    // A question may have to wait a moment, and the pod may be over by then.
    let waits = inquiries.iter().map(|inquiry| inquiry.since - timeline.as_of).filter(|wait| *wait > Span::ZERO);
    let next_question = waits.min().map(|wait| now + wait);
    let lookups = lookup_queue::due(history, &timeline, inquiries);

    let is_unplaced =
        pod.owner.is_none() && timeline.pod.stage == Some(Stage::Scheduling) && !timeline.pod.name.is_empty();
    let placement = is_unplaced.then(|| hub.cluster.placement(history.uid()));
    let is_missing = (placement == Some(Placement::NotWaiting) && timeline.pod.node.is_none())
        || (pod.is_orphan && timeline.pod.removed.is_none());
    let listing = listing::of(pod, &timeline, placement, hub.retention, now);
    let pause = Delays::for_agents(hub.agents.len()).after_review(pod, &timeline, placement);

    let since = hub.counting_since + facts::offset_of(&timeline);
    let is_countable = listing != Listing::Unlisted && !timeline.pod.namespace.is_empty();
    let newly_settled = if is_countable { count::settle(&mut note.counted, &timeline, since) } else { Vec::new() };
    let due = if is_countable { hub.notifier.due(&mut note.notified, pod, &timeline, &hub.agents) } else { Vec::new() };
    if !newly_settled.is_empty() || !due.is_empty() {
        // They are logged or sent, which takes their sentences.
        timeline = hub.overlaid(pod, &note).timeline(now);
        hub.notifier.send(pod.history.uid(), &timeline, &due);
    }
    taken.pod.note = note.write();
    (taken.listing, taken.next) = (listing, (listing == Listing::Live).then_some(now + pause));
    taken.next = taken.next.into_iter().chain(next_question).min();
    (timeline, Effects { newly_settled, is_missing, lookups })
}
