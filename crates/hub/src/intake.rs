//! Takes batches from agents, each for its own node alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::HttpBody;
use axum::extract::{Query, Request, State};
use axum::http::StatusCode;
use bytes::Bytes;
use http_body_util::LengthLimitError;
use podvitals_cluster::{Placement, now};
use podvitals_model::{Fact, Name, Observation, PodUid, Span, Time};
use podvitals_store::Position;
use tokio::time::timeout;

use crate::ownership::{self, Line, Shipment};
use crate::state::Hub;
use podvitals_api::http::Problem;
use podvitals_api::protocol::{Acknowledgement, BATCH_BYTES, Header, MAX_BATCH_BYTES};
use podvitals_model::policy::{Producer, Urgency};
use podvitals_telemetry::metrics::Metric;

/// Batches in memory at once. The others wait unread.
pub(super) const BATCHES_AT_ONCE: usize = 16;
const TURN_TIMEOUT: Duration = Duration::from_secs(5);
const BODY_TIMEOUT: Duration = Duration::from_secs(10);
/// The most pods of one batch that the API server is asked about.
const MAX_DISPUTES: usize = 256;
const MAX_UID_BYTES: usize = 64;
/// Several times what an agent makes of a run's failed calls, its threads and sockets, or its last words.
const MAX_RECORDER_BYTES: usize = 128 << 10;
/// A pod with only routine changes waits this long for each agent there is, so that those reviews cost the same in any
/// cluster. Answers never wait for a review; only the index of findings does.
const ROUTINE_DELAY_PER_AGENT: Span = Span::millis(100);

/// Why a batch or an observation was refused, as a label.
pub(super) const REFUSALS: [&str; 4] = [UNAUTHORIZED, MALFORMED, BUSY, NOT_ITS_OWN];
const UNAUTHORIZED: &str = "unauthorized";
const MALFORMED: &str = "malformed";
const BUSY: &str = "busy";
const NOT_ITS_OWN: &str = "not_its_own";

/// What every observation has, whichever release made it.
#[derive(serde::Deserialize)]
struct Envelope {
    time: Time,
    pod: PodUid,
}

/// A pod that the hub believes to be elsewhere, or nowhere yet.
struct Dispute {
    uid: PodUid,
    namespace: String,
    name: String,
    /// No other node has a claim to it.
    unclaimed: bool,
}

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
    let turn = timeout(TURN_TIMEOUT, hub.turns.clone().acquire_owned()).await.map_err(|_| busy("the hub is busy"))?;
    let turn = Arc::new(turn);
    let slow = |_| refuse(MALFORMED, Problem::new(StatusCode::REQUEST_TIMEOUT, "the batch took too long to arrive"));
    let body = timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BATCH_BYTES)).await.map_err(slow)?;
    let body = body.map_err(|error| {
        let is_too_large = error.into_inner().is::<LengthLimitError>();
        refuse(MALFORMED, if is_too_large { too_large() } else { Problem::bad_request("the batch broke off") })
    })?;

    let mut verdicts = BTreeMap::new();
    loop {
        let batch = Batch { node: node.clone(), header, body: body.clone(), verdicts: verdicts.clone() };
        // The work goes on even if this request is given up, so it keeps the turn.
        let turn = turn.clone();
        match hub.blocking(move |hub| (batch.store(hub), turn).0).await?? {
            Outcome::Stored(acknowledgement) => {
                // More follows a full batch, and one that began beyond what the hub has.
                hub.agents.set_resending(&node, body.len() >= BATCH_BYTES || acknowledgement.sequence < header.through);
                return Ok(Json(acknowledgement));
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

struct Batch {
    node: Name,
    header: Header,
    body: Bytes,
    /// For each disputed pod, whether it is this node's.
    verdicts: BTreeMap<PodUid, bool>,
}

enum Outcome {
    Stored(Acknowledgement),
    /// Nothing was stored, because these need a verdict first.
    Disputed(Vec<Dispute>),
}

impl Batch {
    fn store(&self, hub: &Hub) -> Result<Outcome, Problem> {
        let Header { epoch, after, through, .. } = self.header;
        let sequence = hub.store.received(&self.node, epoch)?;
        if !(after..through).contains(&sequence) {
            return Ok(Outcome::Stored(Acknowledgement { sequence, refused: 0, time: now() }));
        }
        let (arrived, routine_delay) = (now(), ROUTINE_DELAY_PER_AGENT * hub.agents.len() as f64);
        let texts = self.body.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        // A line that cannot be read never will be, and to refuse its whole batch would hold up all that follows.
        let mut lines: Vec<_> = texts.clone().filter_map(|text| parse(text, arrived, routine_delay)).collect();
        let (readable, unreadable) = (lines.len(), texts.count() - lines.len());

        let elsewhere: HashSet<_> =
            lines.iter().filter(|p| self.names_another_node(p)).map(|p| p.pod.clone()).collect();
        lines.retain(|line| {
            !elsewhere.contains(&line.pod)
                && !is_for_the_hub_to_say(line)
                && self.verdicts.get(&line.pod) != Some(&false)
        });
        let disputes = self.disputes(&lines, hub)?;
        if !disputes.is_empty() {
            return Ok(Outcome::Disputed(disputes));
        }
        let proven: Vec<_> = self.verdicts.iter().filter(|(_, won)| **won).map(|(uid, _)| uid.clone()).collect();
        let after = Position { epoch, sequence: after };
        let shipment = Shipment { node: &self.node, after, through, lines: &lines, proven: &proven };
        let receipt = ownership::receive(&hub.store, &shipment, arrived)?;
        hub.wake.notify_one();

        let foreign = readable - lines.len() + receipt.refused;
        hub.metrics.add(Metric::Observations, &["agent"], receipt.stored);
        for (reason, count) in [(MALFORMED, unreadable), (NOT_ITS_OWN, foreign)].into_iter().filter(|(_, n)| *n > 0) {
            tracing::warn!(node = %self.node, reason, count, "refused some of an agent's observations");
            hub.metrics.add(Metric::HubRefusals, &[reason], 1);
        }
        Ok(Outcome::Stored(Acknowledgement { sequence: receipt.sequence, refused: unreadable + foreign, time: now() }))
    }

    fn names_another_node(&self, line: &Line) -> bool {
        matches!(fact(line), Some(Fact::Spec(spec)) if spec.node.as_ref() != Some(&self.node))
    }

    fn disputes(&self, lines: &[Line], hub: &Hub) -> Result<Vec<Dispute>, Problem> {
        let pods: HashSet<_> = lines.iter().map(|line| &line.pod).collect();
        let mut disputes = Vec::new();
        for uid in pods.into_iter().filter(|uid| !self.verdicts.contains_key(uid)) {
            let Some(known) = hub.store.entry(uid)? else { continue };
            let placed = known.owner.or(known.node);
            let is_agreed = match &placed {
                Some(node) => *node == self.node,
                None => hub.cluster.placement(uid) != Placement::Waiting,
            };
            if is_agreed {
                continue;
            }
            // What is stored may be an impostor's word. The API server checks the UID, so any name will do to ask by.
            let claimed = lines.iter().filter(|line| line.pod == *uid).find_map(|line| fact(line)?.as_spec());
            let claimed =
                claimed.filter(|_| placed.is_some()).map(|spec| (spec.namespace.to_string(), spec.name.to_string()));
            let (namespace, name) = claimed.unwrap_or((known.namespace, known.name));
            let unclaimed = placed.is_none() && !name.is_empty();
            disputes.push(Dispute { uid: uid.clone(), namespace, name, unclaimed });
        }
        Ok(disputes)
    }
}

pub(super) fn parse(line: &[u8], arrived: Time, routine_delay: Span) -> Option<Line<'_>> {
    let body = str::from_utf8(line).ok()?;
    let observation = serde_json::from_str::<Observation>(body).ok();
    if observation.as_ref().is_some_and(|known| is_oversized(&known.fact, body)) {
        return None;
    }
    let Envelope { time, pod } = match &observation {
        Some(known) => Envelope { time: known.time, pod: known.pod.clone() },
        None => serde_json::from_str(body).ok()?,
    };
    let is_routine = observation.as_ref().is_some_and(|known| known.fact.policy().urgency == Urgency::Routine);
    let due = if is_routine { arrived + routine_delay } else { arrived };
    (1..=MAX_UID_BYTES).contains(&pod.as_str().len()).then_some(Line { pod, time, observation, body, due })
}

fn is_oversized(fact: &Fact, body: &str) -> bool {
    fact.policy().is_only_for_trouble && body.len() > MAX_RECORDER_BYTES
        || matches!(fact, Fact::LastWords(words) if !words.is_bounded())
}

fn fact<'a>(line: &'a Line) -> Option<&'a Fact> {
    line.observation.as_ref().map(|observation| &observation.fact)
}

fn is_for_the_hub_to_say(line: &Line) -> bool {
    fact(line).is_some_and(|fact| fact.policy().producer == Producer::Hub)
}
