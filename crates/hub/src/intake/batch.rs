//! Reads a batch, and leaves out what its node may not say.

use std::collections::{BTreeMap, HashSet};

use bytes::Bytes;
use podvitals_api::protocol::Header;
use podvitals_cluster::Placement;
use podvitals_model::policy::Producer;
use podvitals_model::{Fact, Name, Observation, PodUid, Time};
use podvitals_store::{Position, Result, Transaction};

use crate::ownership::{Line, Shipment};
use crate::state::Hub;

const MAX_UID_BYTES: usize = 64;
/// Several times what an agent makes of a run's failed calls, its threads and sockets, or its last words.
const MAX_RECORDER_BYTES: usize = 128 << 10;

/// What every observation has, whichever release made it.
#[derive(serde::Deserialize)]
struct Envelope {
    time: Time,
    pod: PodUid,
}

/// A pod that the hub believes to be elsewhere, or nowhere yet.
pub(super) struct Dispute {
    pub(super) uid: PodUid,
    pub(super) namespace: String,
    pub(super) name: String,
    /// No other node has a claim to it.
    pub(super) unclaimed: bool,
}

pub(super) struct Batch {
    pub(super) node: Name,
    pub(super) header: Header,
    pub(super) body: Bytes,
    /// For each disputed pod, whether it is this node's.
    pub(super) verdicts: BTreeMap<PodUid, bool>,
}

/// A batch that has been read.
pub(super) struct Contents<'a> {
    pub(super) shipment: Shipment<'a>,
    verdicts: &'a BTreeMap<PodUid, bool>,
    /// How many lines were left out, for each of the two reasons.
    pub(super) unreadable: usize,
    pub(super) foreign: usize,
}

impl Batch {
    pub(super) fn read(&self) -> Contents<'_> {
        let Header { epoch, after, through, .. } = self.header;
        let texts = self.body.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
        // A line that cannot be read never will be, and to refuse its whole batch would hold up all that follows.
        let mut lines: Vec<_> = texts.clone().filter_map(parse).collect();
        let (readable, unreadable) = (lines.len(), texts.count() - lines.len());

        let elsewhere: HashSet<_> =
            lines.iter().filter(|p| self.names_another_node(p)).map(|p| p.pod.clone()).collect();
        lines.retain(|line| {
            !elsewhere.contains(&line.pod)
                && !is_for_the_hub_to_say(line)
                && self.verdicts.get(&line.pod) != Some(&false)
        });
        let foreign = readable - lines.len();
        let proven = self.verdicts.iter().filter(|(_, won)| **won).map(|(uid, _)| uid.clone()).collect();
        let shipment =
            Shipment { node: &self.node, after: Position { epoch, sequence: after }, through, lines, proven };
        Contents { shipment, verdicts: &self.verdicts, unreadable, foreign }
    }

    fn names_another_node(&self, line: &Line) -> bool {
        matches!(fact(line), Some(Fact::Spec(spec)) if spec.node.as_ref() != Some(&self.node))
    }
}

impl Contents<'_> {
    /// While there are any, none of it may be stored.
    pub(super) fn disputes(&self, writes: &Transaction, hub: &Hub) -> Result<Vec<Dispute>> {
        let lines = &self.shipment.lines;
        let pods: HashSet<_> = lines.iter().map(|line| &line.pod).collect();
        let mut disputes = Vec::new();
        for uid in pods.into_iter().filter(|uid| !self.verdicts.contains_key(uid)) {
            let Some(known) = writes.known_entry(uid)? else { continue };
            let placed = known.owner.or(known.node);
            let is_agreed = match &placed {
                Some(node) => node == self.shipment.node,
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

pub(crate) fn parse(line: &[u8]) -> Option<Line<'_>> {
    let body = str::from_utf8(line).ok()?;
    let observation = Observation::parse(body);
    if observation.as_ref().is_some_and(|known| is_oversized(&known.fact, body)) {
        return None;
    }
    let Envelope { time, pod } = match &observation {
        Some(known) => Envelope { time: known.time, pod: known.pod.clone() },
        None => serde_json::from_str(body).ok()?,
    };
    (1..=MAX_UID_BYTES).contains(&pod.as_str().len()).then_some(Line { pod, time, observation, body })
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
