//! Derives each due pod: adds the hub's facts, indexes it, counts what is the hub's and sets its next review.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use podvitals_analysis::{Analyze, Ledger, Settled, change};
use podvitals_api::http::Host;
use podvitals_cluster::{Cluster, Placement, now};
use podvitals_model::observation::{Gap, GapReason};
use podvitals_model::timeline::Finding;
use podvitals_model::{Fact, Name, PodHistory, PodUid, Severity, Span, Stage, Time, Timeline};
use podvitals_store::{Listing, Review, StoredPod};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::agents::Contact;
use crate::lookup_queue::{self, Request};
use crate::note::Note;
use crate::state::Hub;
use crate::{facts, ownership};
use podvitals_telemetry::logging::{self, logged};
use podvitals_telemetry::metrics::{Metric, Role};

/// Pods that are derived together, and then indexed in one transaction.
const BATCH: u32 = 64;
/// A pod that time alone can change is looked at again after half as long as it has been quiet, within these bounds.
const SOONEST: Span = Span::secs(2);
pub(super) const LATEST: Span = Span::secs(120);
/// For a ready pod, only so that one whose agent has gone for good is let go in the end.
const AT_REST: Span = Span::secs(3600);
/// How long a pod stays in lists after it was bound to a node that has no agent.
const WITHOUT_AGENT: Span = Span::secs(600);
/// Lets changes gather, so that a pod is not derived once for each of its observations.
const PAUSE: Duration = Duration::from_millis(100);

/// A pod that neither the watch on unscheduled pods nor an agent accounts for.
pub(super) struct Missing {
    namespace: Name,
    name: Name,
    uid: PodUid,
}

struct Effects {
    /// The ids of the findings to count now.
    newly_settled: Vec<String>,
    is_missing: bool,
    lookups: Vec<Request>,
}

/// Reviews until it is dropped.
pub(super) async fn run(hub: &Arc<Hub>, missing: mpsc::Sender<Missing>) {
    // Until then every pod would seem to be behind no Service.
    let listed = async {
        while !Cluster::RESOURCES.iter().all(|resource| hub.cluster.has_listed(resource)) {
            sleep(PAUSE).await;
        }
    };
    timeout(Duration::from_secs(15), listed).await.ok();
    loop {
        let missing = missing.clone();
        if logged(hub.blocking(move |hub| review_batch(hub, &missing)).await).flatten() != Some(BATCH as usize) {
            timeout(Duration::from_secs(1), hub.wake.notified()).await.ok();
            sleep(PAUSE).await;
        }
    }
}

/// Returns how many pods it reviewed.
fn review_batch(hub: &Hub, missing: &mpsc::Sender<Missing>) -> Option<usize> {
    let now = now();
    let late = logged(hub.store.next_review())?.map(|due| now - due).filter(|late| *late >= Span::ZERO);
    hub.metrics.set(Metric::HubLag, &[], late.unwrap_or_default().as_secs());
    late?;
    let taken = logged(hub.store.take_due(now, BATCH, now + LATEST))?;
    let (count, mut reviewed) = (taken.len(), Vec::new());
    for mut taken in taken {
        match catch_unwind(AssertUnwindSafe(|| review(hub, &mut taken, now))) {
            Ok((timeline, effects)) => reviewed.push((taken, timeline, effects)),
            Err(_) => {
                tracing::error!(uid = %taken.pod.history.uid(), "cannot derive a pod; this is a bug in podvitals");
                hub.count_panic();
            }
        }
    }
    hub.notifier.save();
    let stored = logged(hub.store.conclude(reviewed.iter().map(|(taken, timeline, _)| (taken, timeline))))?;
    for ((taken, timeline, effects), _) in reviewed.iter().zip(stored).filter(|(_, is_stored)| *is_stored) {
        let uid = taken.pod.history.uid();
        let settled = timeline.findings.iter().filter(|finding| effects.newly_settled.contains(&finding.id));
        hub.metrics.count(timeline, &settled.clone().map(Settled::Finding).collect::<Vec<_>>());
        settled.clone().for_each(|finding| hub.exporter.finding(timeline, finding));
        settled.for_each(|finding| logging::finding(&mut std::io::stdout(), timeline, finding));
        match taken.listing {
            Listing::Live => hub.metrics.show(uid, timeline),
            Listing::Finished | Listing::Unlisted => hub.metrics.forget(uid),
        }
        if effects.is_missing {
            let (namespace, name) = (timeline.pod.namespace.clone(), timeline.pod.name.clone());
            // With the queue full, its next review will try again.
            missing.try_send(Missing { namespace, name, uid: uid.clone() }).ok();
        }
    }
    let dropped = reviewed.into_iter().flat_map(|(.., effects)| effects.lookups).map(|it| !hub.lookups.push(it));
    hub.metrics.add(Metric::HubLookups, &["dropped"], dropped.filter(|is_dropped| *is_dropped).count());
    Some(count)
}

fn review(hub: &Hub, taken: &mut Review, now: Time) -> (Timeline, Effects) {
    let pod = &mut taken.pod;
    let mut note = Note::read(pod.note.as_deref());
    taken.is_amended |= move_silence(&mut pod.history, &mut note);
    let overlaid = |pod: &StoredPod, note: &Note| hub.overlay(pod.history.clone(), note, pod.is_finished);
    let (mut timeline, mut inquiries) = overlaid(pod, &note).outline_with_inquiries(now);
    let bound_without_agent = bound_at(&pod.history).filter(|_| pod.owner.is_none());
    let contact = match &pod.owner {
        Some(_) if pod.is_orphan => Some(Contact::Silent(last_heard(&pod.history) - facts::offset_of(&timeline))),
        Some(node) => Some(hub.agents.contact(node)),
        None => bound_without_agent.map(Contact::Silent),
    };
    let is_amended =
        hub.drains.note(&mut pod.history, &timeline) | facts::add(&mut pod.history, &timeline, &hub.cluster, contact);
    taken.is_amended |= is_amended;
    if is_amended | note_silence(&mut note, &timeline, contact) | note_usual_start(&mut note, pod, &timeline, hub) {
        (timeline, inquiries) = overlaid(pod, &note).outline_with_inquiries(now);
    }
    let history = &pod.history;
    inquiries.extend(change::inquiry(history, &timeline));
    // A question may have to wait a moment, and the pod may be over by then.
    let waits = inquiries.iter().map(|inquiry| inquiry.since - timeline.as_of).filter(|wait| *wait > Span::ZERO);
    let next_question = waits.min().map(|wait| now + wait);
    let lookups = lookup_queue::due(history, &timeline, inquiries);
    let quiet = timeline.as_of - last_heard(history);
    let is_unplaced =
        pod.owner.is_none() && timeline.pod.stage == Some(Stage::Scheduling) && !timeline.pod.name.is_empty();
    let placement = is_unplaced.then(|| hub.cluster.placement(history.uid()));
    let is_stray = timeline.pod.namespace.is_empty() && (pod.owner.is_none() || quiet > WITHOUT_AGENT);

    let listing = if is_stray || bound_without_agent.is_some_and(|bound| now - bound > WITHOUT_AGENT) {
        Listing::Unlisted
    } else if timeline.is_final() && !timeline.pod.namespace.is_empty()
        || (quiet > hub.retention && placement.is_none())
    {
        Listing::Finished
    } else {
        Listing::Live
    };
    let pause = match placement {
        Some(Placement::Unsure) => SOONEST,
        _ if is_at_rest(&timeline) && !pod.is_orphan => AT_REST,
        _ => (quiet * 0.5).clamp(SOONEST, LATEST),
    };
    let is_missing = (placement == Some(Placement::NotWaiting) && timeline.pod.node.is_none())
        || (pod.is_orphan && timeline.pod.removed.is_none());
    let since = hub.counting_since + facts::offset_of(&timeline);
    let is_countable = listing != Listing::Unlisted && !timeline.pod.namespace.is_empty();
    let newly_settled = if is_countable { settle(&mut note.counted, &timeline, since) } else { Vec::new() };
    let due = if is_countable { hub.notifier.due(&mut note.notified, pod, &timeline, &hub.agents) } else { Vec::new() };
    if !newly_settled.is_empty() || !due.is_empty() {
        // They are logged or sent, which takes their sentences.
        timeline = overlaid(pod, &note).timeline(now);
        hub.notifier.send(pod.history.uid(), &timeline, &due);
    }
    pod.note = note.write();
    (taken.listing, taken.next) = (listing, (listing == Listing::Live).then_some(now + pause));
    taken.next = taken.next.into_iter().chain(next_question).min();
    (timeline, Effects { newly_settled, is_missing, lookups })
}

/// Format 1 may have an agent's silence as an observation. Says whether it had.
fn move_silence(history: &mut PodHistory, note: &mut Note) -> bool {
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

fn last_heard(history: &PodHistory) -> Time {
    history.observations().last().map_or(Time::default(), |observation| observation.time)
}

fn bound_at(history: &PodHistory) -> Option<Time> {
    let is_bound = |fact: &Fact| matches!(fact, Fact::Spec(spec) if spec.node.is_some());
    history.observations().iter().find(|observation| is_bound(&observation.fact)).map(|observation| observation.time)
}

/// Whether only a new observation can change what the hub indexes, counts or sends of the pod.
fn is_at_rest(timeline: &Timeline) -> bool {
    let is_followed = |finding: &Finding| finding.active && (finding.from_hub || finding.severity > Severity::Info);
    timeline.pod.stage == Some(Stage::Ready)
        && timeline.waiting.is_none()
        && timeline.runs.iter().all(|run| run.settled || run.end.is_none())
        && timeline.findings.iter().all(|finding| finding.settled && !is_followed(finding))
}

/// The ids of the hub's findings that the ledger has just settled. `counted` is that ledger as it is stored.
///
/// One from before `since` may have been counted by a hub whose store was lost, so it is not counted again.
fn settle(counted: &mut BTreeMap<String, Severity>, timeline: &Timeline, since: Time) -> Vec<String> {
    const REMEMBERED: usize = 256;

    let mut ids = Vec::new();
    for settled in Ledger::with_findings(&*counted).advance(timeline) {
        if let Settled::Finding(finding) = settled
            && Role::Hub.owns(finding)
            && finding.time >= since
        {
            counted.insert(finding.id.clone(), finding.severity);
            ids.push(finding.id.clone());
        }
    }
    if counted.len() > REMEMBERED {
        counted.retain(|id, _| timeline.findings.iter().any(|finding| finding.id == *id));
    }
    ids
}

/// Asks the API server what became of each, until it is dropped.
pub(super) async fn look_up(hub: &Arc<Hub>, mut missing: mpsc::Receiver<Missing>) {
    while let Some(Missing { namespace, name, uid }) = missing.recv().await {
        if let Ok(facts) = hub.access.ask(hub.cluster.look_up(&namespace, &name, &uid)).await {
            let seen: Vec<_> = facts.into_iter().map(|observation| (namespace.clone(), observation)).collect();
            logged(hub.blocking(move |hub| logged(ownership::record(&hub.store, &seen, now()))).await);
        }
    }
}
