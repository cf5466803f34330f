//! Who speaks for a pod: the hub until an agent ships it, and from then on that agent alone.

use std::collections::hash_map::{Entry, HashMap};

use podvitals_model::policy::Producer;
use podvitals_model::{Fact, Name, Observation, PodUid, Span, Time};
use podvitals_store::{PodEntry, Position, Result, Row, Store, Transaction};

use crate::review::Delays;

/// How long an agent with a new store is given to report the pods that are still on its node.
const ORPHAN_TIMEOUT: Span = Span::secs(5);

/// One observation from an agent.
pub(crate) struct Line<'a> {
    /// The pod that it is about.
    pub(crate) pod: PodUid,
    /// Its time.
    pub(crate) time: Time,
    /// What it says, unless a newer release added its kind.
    pub(crate) observation: Option<Observation>,
    /// Its JSON, which is stored as it came.
    pub(crate) body: &'a str,
}

/// A stretch of one node's store.
pub(crate) struct Shipment<'a> {
    /// Whose store.
    pub(crate) node: &'a str,
    /// What it follows.
    pub(crate) after: Position,
    /// The sequence that it ends with.
    pub(crate) through: i64,
    /// Its observations.
    pub(crate) lines: Vec<Line<'a>>,
    /// Pods that the API server has shown to be on this node, whatever another has claimed.
    pub(crate) proven: Vec<PodUid>,
}

/// What became of a shipment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Receipt {
    /// How far the node's store has now been received.
    pub(crate) sequence: i64,
    /// Whether it was taken: not if it had been before, or began too far on.
    pub(crate) is_taken: bool,
    /// Observations that were new.
    pub(crate) stored: usize,
    /// Observations about another node's pods.
    pub(crate) refused: usize,
}

/// Takes in a shipment together with its position, so that a crash neither loses nor repeats any of it.
pub(crate) fn receive(writes: &Transaction, shipment: &Shipment, delays: Delays, now: Time) -> Result<Receipt> {
    let Shipment { node, after, through, .. } = *shipment;
    let sequence = writes.received(node, after.epoch)?;
    if !(after.sequence..through).contains(&sequence) {
        return Ok(Receipt { sequence, ..Receipt::default() });
    }
    if sequence == 0 {
        // A new store, as on a machine made again under its old name, will never tell how the old one's pods ended.
        writes.orphan_pods_of(node, now + ORPHAN_TIMEOUT)?;
    }
    let mut receipt = Receipt { sequence: through, is_taken: true, ..Receipt::default() };
    let mut pods = HashMap::new();
    for line in &shipment.lines {
        let claimed = match pods.entry(&line.pod) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(claim(writes, shipment, line, now)?.map(|pod| (pod, Time::MAX))),
        };
        let Some((pod, due)) = claimed else {
            receipt.refused += 1;
            continue;
        };
        if writes.append_shipped(pod, &Row::new(line.time, line.observation.as_ref(), line.body))? {
            let delay = delays.after(line.observation.as_ref().map(|observation| &observation.fact), pod);
            (receipt.stored, *due) = (receipt.stored + 1, (now + delay).min(*due));
        }
    }
    for (pod, due) in pods.into_values().flatten().filter(|(_, due)| *due < Time::MAX) {
        writes.schedule(&pod, due)?;
    }
    writes.set_received(node, Position { sequence: through, ..after }, now)?;
    Ok(receipt)
}

/// The pod's entry, unless it is another node's.
fn claim(writes: &Transaction, shipment: &Shipment, first: &Line, now: Time) -> Result<Option<PodEntry>> {
    let Shipment { node, proven, .. } = shipment;
    let pod = writes.entry(&first.pod, first.time)?;
    match pod.owner.as_deref() {
        Some(owner) if owner == *node && !pod.is_orphan => return Ok(Some(pod)),
        Some(owner) if owner == *node => writes.schedule(&pod, now)?,
        Some(_) if !proven.contains(&first.pod) => return Ok(None),
        Some(_) => writes.remove_shipped(&pod)?,
        None => {}
    }
    writes.set_owner(&pod, node)?;
    // From here on the agent speaks for the pod's API object, and nothing that the hub saw of it may come later.
    writes.remove_own(&pod, |Observation { time, fact, .. }| {
        matches!(fact, Fact::Removed(_)) || (*time >= first.time && matches!(fact, Fact::Spec(_) | Fact::Status(_)))
    })?;
    Ok(Some(pod))
}

/// Adds what the hub saw in each namespace, and makes those pods due.
///
/// Whoever may write Events can name any UID in them, so facts about a pod of another namespace are left out.
pub(crate) fn record(store: &Store, seen: &[(Name, Observation)], delays: Delays, now: Time) -> Result<()> {
    store.transaction(|writes| {
        for (namespace, observation) in seen {
            let (pod, fact) = (writes.entry(&observation.pod, observation.time)?, &observation.fact);
            let is_ours_to_say = pod.owner.is_none()
                || match fact.policy().producer {
                    // No agent ships a controller.
                    Producer::Hub => fact.of_controller().is_none(),
                    Producer::Either | Producer::Agent => pod.is_orphan && matches!(fact, Fact::Removed(_)),
                };
            let fits = pod.namespace.is_empty() || pod.namespace == *namespace;
            if fits && is_ours_to_say && writes.append(observation)? {
                writes.schedule(&pod, now + delays.after(Some(fact), &pod))?;
            }
        }
        Ok(())
    })
}

/// Makes those of the pods due that no agent ships.
pub(crate) fn review_unshipped(store: &Store, pods: &[PodUid], due: Time) -> Result<()> {
    let mut unshipped = Vec::new();
    for uid in pods {
        unshipped.extend(store.entry(uid)?.filter(|pod| pod.owner.is_none()).map(|_| uid));
    }
    store.transaction(|writes| unshipped.iter().try_for_each(|uid| writes.schedule(&writes.entry(uid, due)?, due)))
}
