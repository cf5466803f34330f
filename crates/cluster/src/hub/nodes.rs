//! Whether each node reports, and which pods it takes.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{self as api, NodeCondition, Taint};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{ApiResource, Object};
use kube::runtime::watcher::Event;
use kube::{Api, Client, ResourceExt};
use podvitals_model::observation::NodeChange;
use podvitals_model::{Name, Span, Time};

use super::node::{Node, SCALE_DOWN_TAINT};
use super::update::ClusterUpdate;
use crate::amounts::amounts;

/// How long a removed node is remembered. Its pods have long been told by then.
const KEEP_REMOVED: Span = Span::secs(3600);

/// Beyond this many, the shared words of labels are gathered afresh.
const MAX_WORDS: usize = 20_000;

/// A Node without its lists of images and volumes, which are most of it.
type SlimNode = Object<Spec, Status>;

#[derive(Clone, Debug, Default, serde::Deserialize)]
pub(super) struct Spec {
    #[serde(default)]
    taints: Vec<Taint>,
    #[serde(default)]
    unschedulable: bool,
}

#[derive(Clone, Debug, Default, serde::Deserialize)]
pub(super) struct Status {
    #[serde(default)]
    conditions: Vec<NodeCondition>,
    #[serde(default)]
    allocatable: BTreeMap<String, Quantity>,
}

pub(super) fn api(client: Client) -> Api<SlimNode> {
    Api::all_with(client, &ApiResource::erase::<api::Node>(&()))
}

#[derive(Default)]
pub(super) struct Nodes {
    latest: HashMap<Name, (NodeChange, Time)>,
    /// Those that exist.
    pub(super) present: BTreeMap<Name, Arc<Node>>,
    /// Keys and values of labels. Thousands of nodes have the same, and so share them.
    words: HashSet<Name>,
    /// During a list, the nodes that it has yet to bring.
    unconfirmed: HashSet<Name>,
    listing: Time,
    /// When the last complete list began.
    listed: Option<Time>,
}

impl Nodes {
    pub(super) fn apply(&mut self, change: Event<SlimNode>, now: Time) -> Vec<ClusterUpdate> {
        let changed = match change {
            Event::Init => {
                (self.unconfirmed, self.listing) = (self.latest.keys().cloned().collect(), now);
                None
            }
            Event::InitApply(node) => self.observe(&node, now).and(None),
            Event::InitDone => {
                for name in std::mem::take(&mut self.unconfirmed) {
                    self.set(name, NodeChange::Removed, now);
                }
                self.listed = Some(self.listing);
                return vec![ClusterUpdate::NodesListed];
            }
            Event::Apply(node) => self.observe(&node, now),
            Event::Delete(node) => {
                self.latest.retain(|_, (change, time)| *change != NodeChange::Removed || now - *time < KEEP_REMOVED);
                self.set(node.name_any().into(), NodeChange::Removed, now)
            }
        };
        Vec::from_iter(changed.map(ClusterUpdate::NodeChanged))
    }

    fn observe(&mut self, node: &SlimNode, now: Time) -> Option<Name> {
        let name = Name::from(node.name_any());
        self.unconfirmed.remove(&name);
        self.describe(&name, node);
        // Such a node stops reporting before it goes, and that is no loss.
        let deleted = node.metadata.deletion_timestamp.as_ref().map(|time| Time::from(time.0));
        if deleted.is_some() || node.spec.taints.iter().any(|taint| taint.key == SCALE_DOWN_TAINT) {
            return self.set(name, NodeChange::Deleting, deleted.map_or(now, |time| time.min(now)));
        }
        let ready = node.status.iter().flat_map(|status| &status.conditions).find(|ready| ready.type_ == "Ready");
        let since = ready.and_then(|ready| ready.last_transition_time.as_ref()).map_or(now, |time| time.0.into());
        let is_lost = ready.is_some_and(|ready| ready.status == "Unknown");
        self.set(name, if is_lost { NodeChange::Lost } else { NodeChange::Back }, since.min(now))
    }

    fn describe(&mut self, name: &Name, node: &SlimNode) {
        if self.words.len() > MAX_WORDS {
            self.words.clear();
        }
        let mut shared = |text: &str| {
            let word = self.words.get(text).cloned().unwrap_or_else(|| text.into());
            self.words.insert(word.clone());
            word
        };
        let labels = node.labels().iter().map(|(key, value)| (shared(key), shared(value))).collect();
        let taints = node.spec.taints.iter().filter(|taint| taint.effect != "PreferNoSchedule").cloned().collect();
        let mut allocatable = amounts(node.status.iter().flat_map(|status| &status.allocatable));
        allocatable.retain(|_, amount| *amount > 0);
        let described = Node { name: name.clone(), labels, taints, is_cordoned: node.spec.unschedulable, allocatable };
        self.present.insert(name.clone(), Arc::new(described));
    }

    /// Returns the name if that is a change.
    fn set(&mut self, name: Name, change: NodeChange, time: Time) -> Option<Name> {
        if change == NodeChange::Removed {
            self.present.remove(&name);
        }
        (self.latest.get(&name).map(|(last, _)| *last) != Some(change)).then(|| {
            self.latest.insert(name.clone(), (change, time));
            name
        })
    }

    pub(super) fn latest(&self, name: &str, existed: Time) -> Option<(NodeChange, Time)> {
        // A node that came after the list may just not have been delivered yet.
        let missed = || self.listed.filter(|listed| existed < *listed).map(|listed| (NodeChange::Removed, listed));
        self.latest.get(name).copied().or_else(missed)
    }
}
