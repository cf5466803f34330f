//! Takes batches from agents, each for its own node alone.

mod batch;
mod writer;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::HttpBody;
use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use http_body_util::LengthLimitError;
use podvitals_api::http::Problem;
use podvitals_api::protocol::{Acknowledgement, BATCH_BYTES, Header, MAX_BATCH_BYTES};
use podvitals_cluster::now;
use podvitals_telemetry::metrics::Metric;
use tokio::time::timeout;

use crate::state::Hub;
#[cfg(test)]
pub(crate) use batch::parse;
use batch::{Batch, Dispute};
use writer::Outcome;
pub(crate) use writer::Writer;

const TURN_TIMEOUT: Duration = Duration::from_secs(5);
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The most pods of one batch that the API server is asked about.
const MAX_DISPUTES: usize = 256;

/// Why a batch or an observation was refused, as a label.
pub(super) const REFUSALS: [&str; 4] = [UNAUTHORIZED, MALFORMED, BUSY, NOT_ITS_OWN];
const UNAUTHORIZED: &str = "unauthorized";
const MALFORMED: &str = "malformed";
const BUSY: &str = "busy";
const NOT_ITS_OWN: &str = "not_its_own";

pub(super) async fn receive(State(hub): State<Arc<Hub>>, request: Request) -> Result<Json<Acknowledgement>, Problem> {
    let refuse = |reason: &'static str, problem: Problem| {
        hub.metrics.add(Metric::HubRefusals, &[reason], 1);
        problem
    };
    let (head, body) = request.into_parts();
    let node = hub.access.node_of(&head.headers).await;
    let node = node.map_err(|problem| refuse(if problem.is_passing() { BUSY } else { UNAUTHORIZED }, problem))?;
    let Query(header) = Query::<Header>::try_from_uri(&head.uri).map_err(|error| refuse(MALFORMED, error.into()))?;
    let too_large =
        || Problem::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a batch has at most {MAX_BATCH_BYTES} bytes"));
    if body.size_hint().lower() > MAX_BATCH_BYTES as u64 {
        return Err(refuse(MALFORMED, too_large()));
    }
    let busy = |why| refuse(BUSY, Problem::new(StatusCode::TOO_MANY_REQUESTS, why));
    let _sending = hub.agents.start_sending(&node).map_err(busy)?;
    if hub.agents.heard(&node, header.clock_offset, now()) {
        let node = node.clone();
        hub.blocking(move |hub| hub.store.review_node(&node, now())).await??;
    }
    let turn = timeout(TURN_TIMEOUT, hub.writer.turn(body.size_hint().upper())).await;
    let turn = turn.map_err(|_| busy("the hub is busy"))??;
    let slow = |_| refuse(MALFORMED, Problem::new(StatusCode::REQUEST_TIMEOUT, "the batch took too long to arrive"));
    let body = timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BATCH_BYTES)).await.map_err(slow)?;
    let body = body.map_err(|error| {
        let is_too_large = error.into_inner().is::<LengthLimitError>();
        refuse(MALFORMED, if is_too_large { too_large() } else { Problem::bad_request("the batch broke off") })
    })?;

    let (mut verdicts, arrived) = (BTreeMap::new(), now());
    loop {
        let batch = Batch { node: node.clone(), header, body: body.clone(), verdicts: verdicts.clone() };
        match hub.writer.store(batch, turn.clone()).await? {
            Outcome::Stored { sequence, refused } => {
                // More follows a full batch, and one that began beyond what the hub has.
                hub.agents.set_resending(&node, body.len() >= BATCH_BYTES || sequence < header.through);
                // The agent compares this with the middle of its exchange, so the wait for the store must not shift it.
                let time = arrived + (now() - arrived) * 0.5;
                return Ok(Json(Acknowledgement { sequence, refused, time }));
            }
            Outcome::Disputed(disputes) => {
                for dispute in disputes {
                    let allowed = verdicts.len() < MAX_DISPUTES && dispute.is_won_by(&node, &hub).await?;
                    verdicts.insert(dispute.uid, allowed);
                }
            }
        }
    }
}

impl Dispute {
    async fn is_won_by(&self, node: &str, hub: &Hub) -> Result<bool, Problem> {
        let pod = hub.access.ask(hub.cluster.get_pod(&self.namespace, &self.name, &self.uid)).await?;
        // A short pod can be bound, run and be gone before a slow watch has said any of it.
        Ok(pod.map_or(self.unclaimed, |pod| pod.spec.and_then(|spec| spec.node_name).as_deref() == Some(node)))
    }
}
