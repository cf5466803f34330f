//! Pods that have no node. A pod leaves this watch as a deletion, whether it was deleted or bound.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;

use k8s_openapi::api::core::v1::Pod;
use kube::runtime::watcher::Event;
use podvitals_model::observation::Delivery;
use podvitals_model::{CommandKey, Fact, Name, Observation, PodUid, Span, Time};

use super::demands::Demands;
use super::update::ClusterUpdate;
use crate::changes::PodChanges;
use crate::{convert, scrub};

/// How long an agent is given to report a pod that has left, which saves asking the API server about every pod.
pub const HANDOVER: Span = Span::secs(10);

/// Whether a pod waits for a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// It does.
    Waiting,
    /// It did less than [`HANDOVER`] ago, or the watch has not listed yet.
    Unsure,
    /// It does not.
    NotWaiting,
}

pub(super) struct Unscheduled {
    key: CommandKey,
    changes: PodChanges,
    waiting: HashMap<PodUid, Arc<Demands>>,
    /// During a list, those of `waiting` that it has yet to bring.
    unconfirmed: HashSet<PodUid>,
    left: VecDeque<(Time, PodUid)>,
    listed: Option<Time>,
}

impl Unscheduled {
    pub(super) fn new(key: CommandKey) -> Self {
        let (waiting, unconfirmed, left) = Default::default();
        Self { key, changes: PodChanges::new(key), waiting, unconfirmed, left, listed: None }
    }

    pub(super) fn apply(&mut self, change: Event<Pod>, now: Time) -> Vec<ClusterUpdate> {
        match change {
            Event::Init => {
                self.unconfirmed = self.waiting.keys().cloned().collect();
                Vec::new()
            }
            Event::InitApply(pod) => self.observe(&pod, Delivery::Listed, now),
            Event::InitDone => {
                self.listed.get_or_insert(now);
                std::mem::take(&mut self.unconfirmed).into_iter().map(|uid| self.leave(uid, now)).collect()
            }
            Event::Apply(pod) => self.observe(&pod, Delivery::Watched, now),
            // A pod that is being deleted can no longer be bound.
            Event::Delete(pod) if pod.metadata.deletion_timestamp.is_some() && !is_bound(&pod) => {
                let (mut last, uid) = (self.observe(&pod, Delivery::Watched, now), convert::pod_uid(&pod));
                self.waiting.remove(&uid);
                last.push(ClusterUpdate::Observed(namespace(&pod), self.changes.remove(uid, Delivery::Watched, now)));
                last
            }
            Event::Delete(pod) => vec![self.leave(convert::pod_uid(&pod), now)],
        }
    }

    fn observe(&mut self, pod: &Pod, delivery: Delivery, now: Time) -> Vec<ClusterUpdate> {
        let uid = convert::pod_uid(pod);
        self.unconfirmed.remove(&uid);
        self.waiting.insert(uid, Demands::of(pod).into());
        let changed = self.changes.apply(pod, delivery, now).into_iter();
        changed.map(|observation| ClusterUpdate::Observed(namespace(pod), observation)).collect()
    }

    fn leave(&mut self, uid: PodUid, now: Time) -> ClusterUpdate {
        self.waiting.remove(&uid);
        self.changes.remove(uid.clone(), Delivery::Watched, now);
        while self.left.pop_front_if(|(time, _)| (now - *time).abs() >= HANDOVER).is_some() {}
        self.left.push_back((now, uid.clone()));
        ClusterUpdate::Left(uid)
    }

    pub(super) fn demands(&self, uid: &PodUid) -> Option<Arc<Demands>> {
        self.waiting.get(uid).cloned()
    }

    pub(super) fn placement(&self, uid: &PodUid, now: Time) -> Placement {
        let is_recent = |time: Time| now - time < HANDOVER;
        if self.waiting.contains_key(uid) {
            Placement::Waiting
        } else if self.listed.is_none_or(is_recent)
            || self.left.iter().any(|(time, left)| left == uid && is_recent(*time))
        {
            Placement::Unsure
        } else {
            Placement::NotWaiting
        }
    }

    /// What to note of a pod that has left, given what the API server has of it now.
    pub(super) fn outcome(&self, uid: &PodUid, pod: Option<&Pod>, now: Time) -> Vec<Observation> {
        let facts = match pod {
            None => vec![Fact::Removed(Delivery::Listed)],
            Some(pod) if is_bound(pod) => vec![
                Fact::Spec(convert::pod_spec(pod, &self.key).into()),
                Fact::Status(convert::pod_status(pod, Delivery::Listed).into()),
            ],
            Some(_) => Vec::new(),
        };
        facts.into_iter().map(|fact| Observation::of_pod(now, uid.clone(), fact)).collect()
    }
}

fn is_bound(pod: &Pod) -> bool {
    pod.spec.as_ref().and_then(|spec| spec.node_name.as_deref()).is_some_and(|node| !node.is_empty())
}

fn namespace(pod: &Pod) -> Name {
    scrub::name(pod.metadata.namespace.as_deref().unwrap_or_default())
}
