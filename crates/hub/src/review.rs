//! Derives each pod that is due: adds the hub's facts, indexes it, counts what is the hub's and says when to look again.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use podvitals_analysis::Analyze;
use podvitals_analysis::Settled;
use podvitals_cluster::{Cluster, Placement};
use podvitals_model::{Fact, Name, PodHistory, PodUid, Severity, Span, Stage, Time, Timeline};
use podvitals_store::{Conclusion, Dossier, Standing};
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use super::agents::Contact;
use super::{Hub, facts, logged, now};
use podvitals_telemetry::logging;
use podvitals_telemetry::metrics::{Metric, Role};

/// Pods in one transaction, which is how long a batch from an agent may have to wait.
const BATCH: usize = 64;
/// A pod that time alone can change is looked at again after half as long as it has been quiet, within these bounds.
const SOONEST: Span = Span::secs(2);
pub(super) const LATEST: Span = Span::secs(120);
/// For a ready pod, only so that one whose agent has gone for good is let go in the end.
const AT_REST: Span = Span::secs(3600);
/// How long a pod stays in lists after it was bound to a node that has no agent.
const WITHOUT_AGENT: Span = Span::secs(600);
/// Between two questions to the API server about pods that no agent has reported.
const LOOKUP_PAUSE: Duration = Duration::from_millis(50);
/// Lets news gather, so that a pod is not derived once for each of its observations.
const PAUSE: Duration = Duration::from_millis(100);

/// A pod that neither the watch on unscheduled pods nor an agent accounts for.
pub(super) struct Missing {
    namespace: Name,
    name: Name,
    uid: PodUid,
}

struct Effects {
    /// The places in the timeline of the findings to count now.
    newly_settled: Vec<usize>,
    is_missing: bool,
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
        if logged(hub.blocking(move |hub| review_batch(hub, &missing)).await).flatten() != Some(BATCH) {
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
    // The longest due comes first, so a pod that made a rule panic would hold up all others for good.
    let guarded = |dossier: &mut Dossier| {
        let uid = dossier.history().uid().clone();
        let conclusion = catch_unwind(AssertUnwindSafe(|| review(hub, dossier, now)));
        conclusion.inspect_err(|_| tracing::error!(%uid, "cannot derive a pod; this is a bug in podvitals")).ok()
    };
    let reviewed = logged(hub.store.review(now, BATCH, guarded))?;
    for (uid, Conclusion { timeline, standing, effects, .. }) in &reviewed {
        let settled = effects.newly_settled.iter().filter_map(|place| timeline.findings.get(*place));
        hub.metrics.count(timeline, &settled.clone().map(Settled::Finding).collect::<Vec<_>>());
        settled.for_each(|finding| logging::finding(&mut std::io::stdout(), timeline, finding));
        match standing {
            Standing::Live => hub.metrics.show(uid, timeline),
            Standing::Finished | Standing::Unlisted => hub.metrics.forget(uid),
        }
        if effects.is_missing {
            let (namespace, name) = (timeline.pod.namespace.clone(), timeline.pod.name.clone());
            // With the queue full, its next review will try again.
            missing.try_send(Missing { namespace, name, uid: uid.clone() }).ok();
        }
    }
    Some(reviewed.len())
}

fn review(hub: &Hub, dossier: &mut Dossier, now: Time) -> Conclusion<Effects> {
    let mut timeline = dossier.history().timeline(now);
    let bound_without_agent = bound_at(dossier.history()).filter(|_| dossier.owner.is_none());
    let contact = match &dossier.owner {
        Some(_) if dossier.is_orphan => {
            Some(Contact::Silent(last_heard(dossier.history()) - facts::offset_of(&timeline)))
        }
        Some(node) => Some(hub.agents.contact(node)),
        None => bound_without_agent.map(Contact::Silent),
    };
    if facts::add(dossier, &timeline, &hub.cluster, contact) {
        timeline = dossier.history().timeline(now);
    }
    let history = dossier.history();
    let quiet = timeline.as_of - last_heard(history);
    let is_unplaced =
        dossier.owner.is_none() && timeline.pod.stage == Some(Stage::Scheduling) && !timeline.pod.name.is_empty();
    let placement = is_unplaced.then(|| hub.cluster.placement(history.uid()));
    let is_stray = timeline.pod.namespace.is_empty() && (dossier.owner.is_none() || quiet > WITHOUT_AGENT);

    let standing = if is_stray || bound_without_agent.is_some_and(|bound| now - bound > WITHOUT_AGENT) {
        Standing::Unlisted
    } else if timeline.is_final() && !timeline.pod.namespace.is_empty()
        || (quiet > hub.retention && placement.is_none())
    {
        Standing::Finished
    } else {
        Standing::Live
    };
    let pause = match placement {
        Some(Placement::Unsure) => SOONEST,
        _ if is_at_rest(&timeline) && !dossier.is_orphan => AT_REST,
        _ => (quiet * 0.5).clamp(SOONEST, LATEST),
    };
    let is_missing = (placement == Some(Placement::NotWaiting) && timeline.pod.node.is_none())
        || (dossier.is_orphan && timeline.pod.removed.is_none());
    let since = hub.counting_since + facts::offset_of(&timeline);
    let is_countable = standing != Standing::Unlisted && !timeline.pod.namespace.is_empty();
    let newly_settled = if is_countable { settle(&mut dossier.counted, &timeline, since) } else { Vec::new() };
    let next = (standing == Standing::Live).then_some(now + pause);
    Conclusion { timeline, standing, next, effects: Effects { newly_settled, is_missing } }
}

fn last_heard(history: &PodHistory) -> Time {
    history.observations().last().map_or(Time::default(), |observation| observation.time)
}

fn bound_at(history: &PodHistory) -> Option<Time> {
    let is_bound = |fact: &Fact| matches!(fact, Fact::Spec(spec) if spec.node.is_some());
    history.observations().iter().find(|observation| is_bound(&observation.fact)).map(|observation| observation.time)
}

/// Whether only a new observation can change what the hub indexes or counts of the pod.
fn is_at_rest(timeline: &Timeline) -> bool {
    timeline.pod.stage == Some(Stage::Ready)
        && timeline.waiting.is_none()
        && timeline.runs.iter().all(|run| run.settled || run.end.is_none())
        && timeline.findings.iter().all(|finding| finding.settled && !(finding.active && finding.from_hub))
}

/// The hub's findings that have settled, or become more severe, since `note` was written.
///
/// One from before `since` may have been counted by a hub whose store was lost, so it is not counted again.
fn settle(note: &mut Option<String>, timeline: &Timeline, since: Time) -> Vec<usize> {
    const REMEMBERED: usize = 256;

    let mut counted: BTreeMap<String, Severity> =
        note.as_deref().and_then(|note| serde_json::from_str(note).ok()).unwrap_or_default();
    let mut news = Vec::new();
    for (place, finding) in timeline.findings.iter().enumerate() {
        let is_due = finding.settled && Role::Hub.owns(finding) && finding.time >= since;
        if is_due && counted.get(&finding.id) < Some(&finding.severity) {
            counted.insert(finding.id.clone(), finding.severity);
            news.push(place);
        }
    }
    if !news.is_empty() {
        if counted.len() > REMEMBERED {
            counted.retain(|id, _| timeline.findings.iter().any(|finding| finding.id == *id));
        }
        *note = serde_json::to_string(&counted).ok();
    }
    news
}

/// Asks the API server what became of each, until it is dropped.
pub(super) async fn look_up(hub: &Arc<Hub>, mut missing: mpsc::Receiver<Missing>) {
    while let Some(Missing { namespace, name, uid }) = missing.recv().await {
        if let Ok(facts) = hub.access.ask(hub.cluster.look_up(&namespace, &name, &uid)).await {
            let seen: Vec<_> = facts.into_iter().map(|observation| (namespace.clone(), observation)).collect();
            logged(hub.blocking(move |hub| logged(hub.store.record(&seen, now()))).await);
        }
        sleep(LOOKUP_PAUSE).await;
    }
}
