//! Follows a PersistentVolumeClaim to its class, its provisioner, its volume and the pod that has it.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::VolumeNodeAffinity;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::core::ObjectMeta;
use podvitals_model::observation::{BoundClaim, ClaimState, Holder, PendingClaim, Supply, VolumeMismatch};
use podvitals_model::{Name, PodUid, Time, most_alike, nearest, parse_quantity};
use serde::Deserialize;

use super::node::{Node, Requirement};
use super::placed::Placed;
use crate::objects::{Collection, Found, Objects};
use crate::scrub;

const NO_PROVISIONER: &str = "kubernetes.io/no-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const CLASSES_SHOWN: usize = 4;

/// A claim or a volume, whose fields mostly have the same names.
#[derive(Deserialize)]
struct Storage {
    metadata: ObjectMeta,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    access_modes: Vec<Name>,
    storage_class_name: Name,
    volume_name: Name,
    resources: Resources,
    capacity: BTreeMap<String, Quantity>,
    claim_ref: Option<Reference>,
    node_affinity: Option<VolumeNodeAffinity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    requests: BTreeMap<String, Quantity>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    phase: Name,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Reference {
    namespace: Name,
    name: Name,
    uid: Name,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Class {
    metadata: Reference,
    provisioner: Name,
    #[serde(default)]
    volume_binding_mode: Name,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Event {
    involved_object: Reference,
    message: String,
    last_timestamp: Option<Time>,
}

/// One pod's view of the claims of its namespace.
pub(super) struct Claims<'a> {
    pub(super) objects: &'a Objects,
    pub(super) nodes: &'a [Arc<Node>],
    pub(super) namespace: &'a str,
    /// The pod, and its node.
    pub(super) pod: (&'a PodUid, Option<&'a Name>),
    pub(super) since: Time,
}

impl Claims<'_> {
    pub(super) async fn state(&self, name: &str) -> Found<ClaimState> {
        // One list serves all the replicas of a StatefulSet.
        let collection = self.collection("persistentvolumeclaims");
        let (all, alone) = (self.objects.list::<Storage>(&collection, ("", ""), self.since).await?, &mut None);
        let mut claim = all.items.iter().find(|claim| claim.name() == name);
        if claim.is_none() && !all.is_whole() {
            *alone = self.objects.get::<Storage>(&collection, name, self.since).await?;
            claim = alone.as_deref();
        }
        let Some(claim) = claim else {
            // Another replica's claim differs in its number alone, and was not meant.
            let stem = |name| str::trim_end_matches(name, |c: char| c.is_ascii_digit());
            let others = all.items.iter().map(Storage::name).filter(|other| stem(other) != stem(name));
            return Ok(ClaimState::Missing(nearest(name, others).map(scrub::name)));
        };
        if claim.metadata.deletion_timestamp.is_some() && self.pod.1.is_none() {
            return Ok(ClaimState::Deleting);
        }
        if claim.spec.volume_name.is_empty() {
            return self.pending(claim).await;
        }
        match self.objects.get::<Storage>(&volumes(), &claim.spec.volume_name, self.since).await? {
            None => Ok(ClaimState::Lost(scrub::name(&claim.spec.volume_name))),
            Some(volume) if claim.status.phase == "Pending" => {
                Ok(pending(claim, self.by_hand(claim, std::slice::from_ref(&*volume))))
            }
            Some(volume) => self.bound(claim, &volume).await.map(ClaimState::Bound),
        }
    }

    async fn pending(&self, claim: &Storage) -> Found<ClaimState> {
        let (wanted, classes) =
            (&claim.spec.storage_class_name, Collection::new("storage.k8s.io/v1", None, "storageclasses"));
        let classes = self.objects.list::<Class>(&classes, ("", ""), self.since).await?;
        let class = classes.items.iter().find(|class| class.metadata.name == *wanted);
        if let Some(class) = class.filter(|class| class.provisioner != NO_PROVISIONER) {
            let has_node = claim.metadata.annotations.as_ref().is_some_and(|all| all.contains_key(SELECTED_NODE));
            let error = self.provisioning_error(claim).await?;
            let is_asked = has_node || error.is_some() || class.volume_binding_mode != "WaitForFirstConsumer";
            let supply = Supply::Provisioner { name: scrub::name(&class.provisioner), error };
            return Ok(pending(claim, if is_asked { supply } else { Supply::Later }));
        }
        // Volumes that are made by hand may share a class's name with no such class.
        let volumes = self.objects.list::<Storage>(&volumes(), ("", ""), self.since).await?;
        let of_class = || volumes.items.iter().filter(|volume| volume.spec.storage_class_name == *wanted);
        if class.is_some() || of_class().any(|volume| !wanted.is_empty() || volume.status.phase == "Available") {
            let supply = if volumes.is_whole() { self.by_hand(claim, of_class()) } else { Supply::Later };
            return Ok(pending(claim, supply));
        }
        let names = most_alike(wanted, classes.items.iter().map(|class| class.metadata.name.as_str()), CLASSES_SHOWN);
        Ok(pending(claim, Supply::NoClass(names.into_iter().map(scrub::name).collect())))
    }

    fn by_hand<'v>(&self, claim: &Storage, volumes: impl IntoIterator<Item = &'v Storage>) -> Supply {
        let is_ours = |it: &Reference| it.namespace == self.namespace && it.name == claim.name();
        let offered = volumes.into_iter().filter(|volume| volume.spec.claim_ref.as_ref().is_none_or(is_ours));
        let mismatches = offered.map(|volume| {
            let (modes, size) = (&volume.spec.access_modes, bytes(&volume.spec.capacity));
            if volume.status.phase == "Released" {
                Some(VolumeMismatch::Released(scrub::name(volume.name())))
            } else if size < bytes(&claim.spec.resources.requests) {
                Some(VolumeMismatch::TooSmall(size))
            } else {
                let lacks_a_mode = claim.spec.access_modes.iter().any(|mode| !modes.contains(mode));
                lacks_a_mode.then(|| VolumeMismatch::Modes(modes.clone()))
            }
        });
        // One that fits may be about to bind, or be wrong in a way that is not checked here.
        mismatches.collect::<Option<Vec<_>>>().map_or(Supply::Later, |all| Supply::ByHand(all.into_iter().max()))
    }

    async fn provisioning_error(&self, claim: &Storage) -> Found<Option<String>> {
        let failed = ("", "reason=ProvisioningFailed");
        let events = self.objects.list::<Event>(&self.collection("events"), failed, self.since).await?;
        let its =
            events.items.iter().filter(|it| Some(it.involved_object.uid.as_str()) == claim.metadata.uid.as_deref());
        Ok(its.max_by_key(|event| event.last_timestamp).map(|event| scrub::message(&event.message)))
    }

    async fn bound(&self, claim: &Storage, volume: &Storage) -> Found<BoundClaim> {
        let required = volume.spec.node_affinity.iter().flat_map(|affinity| &affinity.required);
        let terms: Vec<_> = required.flat_map(|it| &it.node_selector_terms).map(Requirement::all_of).collect();
        let is_there = |node: &&Arc<Node>| terms.iter().any(|all| all.iter().all(|it| it.is_met_by(node)));
        let written = terms.iter().map(|all| all.iter().map(ToString::to_string).collect::<Vec<_>>().join(","));
        let location = (!terms.is_empty()).then(|| scrub::name(&written.collect::<Vec<_>>().join(" or ")).into());
        let modes = &volume.spec.access_modes;
        let exclusive_mode = modes.iter().max().filter(|_| !modes.iter().any(|mode| mode.ends_with("Many"))).cloned();
        Ok(BoundClaim {
            volume: scrub::name(volume.name()),
            location,
            nodes_there: self.nodes.iter().filter(is_there).count() as u32,
            holder: match &exclusive_mode {
                Some(mode) => self.holder(claim, mode == "ReadWriteOncePod").await?,
                None => None,
            },
            exclusive_mode,
        })
    }

    /// Pods of one node share a ReadWriteOnce volume, and it keeps no pod from being scheduled.
    async fn holder(&self, claim: &Storage, is_for_one_pod: bool) -> Found<Option<Holder>> {
        let (uid, node) = self.pod;
        if node.is_none() && !is_for_one_pod {
            return Ok(None);
        }
        let pods = self.objects.pods_in::<Placed>(self.namespace, "", self.since).await?;
        let users = pods.items.iter().filter(|pod| pod.uid != *uid && pod.claims.iter().any(|it| it == claim.name()));
        let mut placed = users.map(|pod| &pod.identity).filter(|pod| !pod.node.is_empty());
        Ok(placed.find(|pod| is_for_one_pod || Some(&pod.node) != node).cloned())
    }

    fn collection(&self, resource: &str) -> Collection {
        Collection::new("v1", Some(self.namespace), resource)
    }
}

impl Storage {
    fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }
}

fn volumes() -> Collection {
    Collection::new("v1", None, "persistentvolumes")
}

fn pending(claim: &Storage, supply: Supply) -> ClaimState {
    let Spec { storage_class_name: class, access_modes, resources, .. } = &claim.spec;
    let class = (!class.is_empty()).then(|| scrub::name(class));
    ClaimState::Pending(PendingClaim { class, bytes: bytes(&resources.requests), modes: access_modes.clone(), supply })
}

fn bytes(amounts: &BTreeMap<String, Quantity>) -> u64 {
    amounts.get("storage").and_then(|amount| parse_quantity(&amount.0)).unwrap_or_default() as u64
}
