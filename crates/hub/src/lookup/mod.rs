//! Answers the rules' questions about the cluster, and stores each answer with its pod.

mod job;
mod peer;
mod peer_name;
mod peer_pods;

use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use podvitals_cluster::{Found, controllers, now, revisions};
use podvitals_model::observation::{Answer, Lookup, Question};
use podvitals_model::{Fact, Observation};
use podvitals_telemetry::logging::logged;
use podvitals_telemetry::metrics::Metric;

use crate::lookup_queue::Request;
use crate::ownership;
use crate::review::Delays;
use crate::state::Hub;

/// Enough to keep to the rate while the API server takes seconds to answer.
const AT_ONCE: usize = 64;
/// The most answers in one transaction.
const BATCH: usize = 256;

/// Answers until it is dropped.
pub(super) async fn run(hub: &Arc<Hub>) {
    let answer_next = move || {
        let hub = hub.clone();
        async move {
            let request = hub.lookups.pop().await;
            (answer(&hub, &request).await, request)
        }
        .boxed()
    };
    let mut batches = futures::stream::repeat_with(answer_next).buffer_unordered(AT_ONCE).ready_chunks(BATCH).boxed();
    while let Some(batch) = batches.next().await {
        logged(hub.blocking(move |hub| store(hub, batch)).await);
        hub.wake.notify_one();
    }
}

async fn answer(hub: &Arc<Hub>, request: &Request) -> Found<Answer> {
    let Request { uid, namespace, node, since, .. } = request;
    Ok(match &request.question {
        Question::Claim(name) => Answer::Claim(hub.cluster.claim(namespace, name, (uid, node.as_ref()), *since).await?),
        Question::Revisions { workload, revision } => {
            let which = (workload, revision.as_deref());
            Answer::Revisions(revisions::look_up(&hub.cluster.objects, namespace, which, *since).await?)
        }
        Question::Controller(name) => {
            Answer::Controller(controllers::state(&hub.cluster.objects, namespace, (name, uid), *since).await?)
        }
        Question::Candidates(wanted) => {
            Answer::Candidates(controllers::candidates(&hub.cluster.objects, namespace, wanted, *since).await?)
        }
        Question::Update(workload) => {
            Answer::Update(controllers::update(&hub.cluster.objects, namespace, workload, *since).await?)
        }
        Question::Job(name) => Answer::Job(job::outcome(hub, request, name).await?),
        Question::CronJob(name) => Answer::CronJob(job::failed_runs(hub, request, name).await?),
        Question::Peer(peer, at) => Answer::Peer(peer::state(hub, request, peer, at.is_some()).await?),
        Question::Nodes => Answer::Nodes(hub.cluster.node_fit(uid, *since).await?),
    })
}

fn store(hub: &Hub, batch: Vec<(Found<Answer>, Request)>) {
    let (now, mut seen, mut asked) = (now(), Vec::new(), Vec::new());
    for (answer, Request { uid, namespace, question, since, known, .. }) in batch {
        hub.metrics.add(Metric::HubLookups, &[if answer.is_ok() { "answered" } else { "failed" }], 1);
        let answer = answer.unwrap_or_else(Answer::Failed);
        asked.push((uid.clone(), question.clone()));
        if known.as_deref() != Some(&answer) {
            // The node's clock may be a little ahead, and an answer from before the trouble would not count.
            let lookup = Fact::Lookup(Lookup { question, answer }.into());
            seen.push((namespace, Observation::of_pod(now.max(since), uid, lookup)));
        }
    }
    logged(ownership::record(&hub.store, &seen, Delays::NONE, now));
    asked.into_iter().for_each(|(uid, question)| hub.lookups.close(uid, question));
}
