//! Which pods a disruption budget keeps on a cordoned node. No Event tells of that, so such nodes are read in turn.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use podvitals_cluster::{Cluster, controllers, now};
use podvitals_model::observation::DrainBlock;
use podvitals_model::{Fact, Name, Observation, PodHistory, PodUid, Span, Timeline};
use tokio::time::{Instant, sleep};

/// How often the watch on nodes is asked, which costs no request.
const TICK: Duration = Duration::from_secs(1);
/// The least pause between two rounds of the same nodes.
const PAUSE: Duration = Duration::from_secs(8);
/// The pause is also this many times a round, which leaves most of the rate to other look-ups.
const REST: u32 = 4;

/// By draining node, its blocked pods once it has been read.
type Nodes = BTreeMap<Name, Option<HashMap<PodUid, DrainBlock>>>;

/// It holds nothing until the nodes are listed.
#[derive(Default)]
pub(crate) struct Drains(Mutex<Option<Nodes>>);

impl Drains {
    /// Follows the draining nodes until it is dropped, and calls `changed` with each whose blocked pods change.
    pub(crate) async fn follow<F: Future<Output = ()>>(&self, cluster: &Cluster, changed: impl Fn(Name) -> F) {
        let mut next_round = Instant::now();
        loop {
            sleep(TICK).await;
            let Some(draining) = cluster.draining_nodes() else { continue };
            for node in self.keep_only(&draining) {
                changed(node).await;
            }
            let (began, since) = (Instant::now(), now());
            let is_due = began >= next_round;
            for node in draining {
                let known = self.nodes().as_ref().and_then(|nodes| nodes.get(&node).cloned()).flatten();
                if !is_due && known.is_some() {
                    continue;
                }
                // A failure is logged and cached where it happens. What was known of the node stands.
                let read = controllers::drain_blocks(&cluster.objects, &node, since).await;
                let blocks = read.ok().or_else(|| known.clone()).unwrap_or_default();
                if known.as_ref() != Some(&blocks) {
                    self.nodes().get_or_insert_default().insert(node.clone(), Some(blocks));
                    changed(node).await;
                }
            }
            if is_due {
                next_round = Instant::now() + PAUSE.max(began.elapsed() * REST);
            }
        }
    }

    /// Returns the other nodes that had blocked pods.
    fn keep_only(&self, draining: &[Name]) -> Vec<Name> {
        let mut nodes = self.nodes();
        let mut before = nodes.take().unwrap_or_default();
        *nodes = Some(draining.iter().map(|node| (node.clone(), before.remove(node).flatten())).collect());
        before.into_iter().filter(|(_, pods)| pods.as_ref().is_some_and(|it| !it.is_empty())).map(|it| it.0).collect()
    }

    /// Brings the pod's history up to date, and says whether that changed it.
    pub(crate) fn note(&self, history: &mut PodHistory, timeline: &Timeline) -> bool {
        let Some(node) = timeline.pod.node.as_ref().filter(|_| timeline.pod.stage.is_some()) else { return false };
        let block = match self.nodes().as_ref().map(|nodes| nodes.get(node)) {
            None | Some(Some(None)) => return false,
            Some(None) => None,
            Some(Some(Some(pods))) => pods.get(history.uid()).cloned(),
        };
        let known = history.observations().iter().rev().find_map(|seen| {
            if let Fact::Drain(block) = &seen.fact { Some((seen.time, block.as_deref())) } else { None }
        });
        if known.and_then(|(_, known)| known) == block.as_ref() {
            return false;
        }
        let time = known.map_or(timeline.as_of, |(before, _)| timeline.as_of.max(before + Span::nanos(1)));
        history.insert(Observation::of_pod(time, history.uid().clone(), Fact::Drain(block.map(Box::new))))
    }

    fn nodes(&self) -> MutexGuard<'_, Option<Nodes>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
