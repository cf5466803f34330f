//! How far a controller says that its rollout has come.

use podvitals_model::Span;
use podvitals_model::observation::Revision;
use podvitals_model::template::History;
use serde_json::Value;

use crate::screen::words;

pub(super) struct Progress {
    /// The one that is rolled out, once the controller has made it. A Job has none.
    pub(super) revision: Option<Revision>,
    /// How many pods of it must be ready.
    pub(super) wanted: u64,
    pub(super) state: State,
    /// `minReadySeconds`.
    pub(super) min_ready: Span,
    /// The status does not tell whether the new pods have been ready for that long.
    pub(super) is_partitioned: bool,
}

#[derive(PartialEq)]
pub(super) enum State {
    /// For what, as a clause.
    Waiting(String),
    Complete,
    /// The controller has given up. Why, as a clause.
    Failed(String),
}

/// `template` is the hash of the object's own.
pub(super) fn of(kind: &str, object: &Value, template: u64, history: Option<&History>) -> Progress {
    let (spec, status) = (&object["spec"], &object["status"]);
    let min_ready = Span::secs(spec["minReadySeconds"].as_i64().unwrap_or(0).clamp(0, i32::MAX.into()));
    let unseen = State::Waiting("the controller has not observed the new spec yet".into());
    let mut progress = Progress { revision: None, wanted: 0, state: unseen, min_ready, is_partitioned: false };
    let Some(history) = history else { return Progress { state: job(object), ..progress } };
    // Until then the whole status is about the old spec.
    if status["observedGeneration"].as_u64() < object["metadata"]["generation"].as_u64() {
        return progress;
    }
    let revision = match kind {
        // Its annotation keeps the old number while it is paused, or while Recreate waits for the old pods.
        "Deployment" => history.all().find(|known| known.template.hash == template),
        "StatefulSet" => status["updateRevision"].as_str().and_then(|hash| history.get(hash)),
        _ => history.all().next(),
    };
    progress.revision = revision.map(|known| known.revision.clone());

    let count = |key: &str| status[key].as_u64().unwrap_or(0);
    let [replicas, present, updated, available] = match kind {
        "DaemonSet" => {
            ["desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable"].map(count)
        }
        _ => {
            let replicas = spec["replicas"].as_u64().unwrap_or(1);
            [replicas, count("replicas"), count("updatedReplicas"), count("availableReplicas")]
        }
    };
    let strategy = &spec["updateStrategy"];
    let partition = strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0);
    (progress.wanted, progress.is_partitioned) = (replicas.saturating_sub(partition), partition > 0);
    let is_complete = updated >= progress.wanted && (partition > 0 || (present <= updated && available >= replicas));
    let is_paused = spec["paused"] == true;

    let mut clause = format!("{updated} of {} updated", words::count(progress.wanted as usize, "pod"));
    clause += &format!(", {} old, {available} available", present.saturating_sub(updated));
    if min_ready > Span::ZERO {
        clause += &format!(" (minReadySeconds {min_ready})");
    }
    if is_paused {
        clause += "; it is paused, until `kubectl rollout resume`";
    } else if strategy["type"] == "OnDelete" && updated < progress.wanted {
        clause += "; with OnDelete, a pod is only updated when someone deletes it";
    }
    let deadline = condition(object, "Progressing").filter(|it| it["reason"] == "ProgressDeadlineExceeded");
    // The condition may be left over from the revision before. Its message names the ReplicaSet.
    let has_given_up = |revision: &Revision| {
        deadline.and_then(|it| it["message"].as_str()).is_some_and(|message| message.contains(revision.hash.as_str()))
    };
    progress.state = match &progress.revision {
        None if is_paused => {
            State::Waiting("it is paused before the new revision, until `kubectl rollout resume`".into())
        }
        None => State::Waiting("the controller has not created the new revision yet".into()),
        Some(_) if is_complete => State::Complete,
        Some(revision) if has_given_up(revision) => {
            State::Failed(format!("progressDeadlineSeconds ran out with {clause}"))
        }
        Some(_) => State::Waiting(clause),
    };
    progress
}

fn job(object: &Value) -> State {
    let holds = |kind| condition(object, kind).filter(|condition| condition["status"] == "True");
    let count = |key: &str| object["status"][key].as_u64().unwrap_or(0);
    match holds("Failed").or_else(|| holds("FailureTarget")) {
        Some(failure) => State::Failed(format!("it gave up ({})", failure["reason"].as_str().unwrap_or("Failed"))),
        None if holds("Complete").is_some() => State::Complete,
        None if object["spec"]["suspend"] == true => State::Waiting("it is suspended".into()),
        None => State::Waiting(["active", "succeeded", "failed"].map(|key| format!("{} {key}", count(key))).join(", ")),
    }
}

fn condition<'a>(object: &'a Value, kind: &str) -> Option<&'a Value> {
    object["status"]["conditions"].as_array()?.iter().find(|condition| condition["type"] == kind)
}
