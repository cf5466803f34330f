//! The hub's four watches, and the little that it remembers of them.

mod backends;
mod claims;
mod controller_events;
mod demands;
mod events;
mod fit;
mod labels;
mod node;
mod nodes;
mod placed;
mod refused;
mod services;
mod unscheduled;
mod update;

use std::collections::HashMap;
use std::fmt::Debug;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::StreamExt;
use k8s_openapi::api::core::v1::{self as api, Event, Pod};
use k8s_openapi::serde::de::DeserializeOwned;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use podvitals_model::observation::{ClaimState, NodeChange, NodeFit, PodSpec};
use podvitals_model::{CommandKey, Name, Observation, PodUid, Span, Time};
use tokio::sync::mpsc;

use crate::clock::now;
use crate::objects::{Found, Objects, is_name};
pub use backends::Backends;
pub use events::EVENT_REPORTER;
pub use services::{Service, Services};
pub use unscheduled::{HANDOVER, Placement};
pub use update::ClusterUpdate;

/// A failing watch fails again sooner than this, so one that has not is up.
const LONGEST_RETRY: Span = Span::secs(70);

/// A handle on what the watches have seen. Clones share it.
#[derive(Clone)]
pub struct Cluster {
    /// For what is not watched.
    pub objects: Objects,
    client: Client,
    excluded: Arc<[String]>,
    state: Arc<Mutex<State>>,
}

struct State {
    unscheduled: unscheduled::Unscheduled,
    nodes: nodes::Nodes,
    refused: refused::Refused,
    services: services::Services,
    /// For each watch that has listed, when it last failed, unless it has delivered since.
    watches: HashMap<&'static str, Option<Time>>,
}

impl Cluster {
    /// The resources that are watched.
    pub const RESOURCES: [&str; 4] = ["events", "nodes", "pods", "services"];

    /// Knows nothing until [`Self::watch`] runs. `key` should be random: these digests need match no process.
    pub fn new(client: Client, key: CommandKey, excluded_namespaces: &[String]) -> Self {
        let state = State {
            unscheduled: unscheduled::Unscheduled::new(key),
            nodes: nodes::Nodes::default(),
            refused: refused::Refused::default(),
            services: services::Services::default(),
            watches: HashMap::new(),
        };
        Self {
            objects: Objects::new(client.clone()),
            client,
            excluded: excluded_namespaces.into(),
            state: Arc::new(Mutex::new(state)),
        }
    }

    /// Sends what changes, through any outage, until the future is dropped.
    pub async fn watch(&self, updates: mpsc::Sender<ClusterUpdate>) {
        let (client, [events, nodes, pods, services]) = (|| self.client.clone(), Self::RESOURCES);
        let excluded = self.excluded.iter().map(|namespace| format!("metadata.namespace!={namespace}"));
        let select = |fields: &[&str]| fields.iter().map(ToString::to_string).chain(excluded.clone()).collect();
        let on_event = |state: &mut State, change| match change {
            watcher::Event::Apply(event) | watcher::Event::InitApply(event) => {
                Vec::from_iter(events::observe(&event).inspect(|update| state.refused.note(update, now())))
            }
            _ => Vec::new(),
        };
        tokio::join!(
            self.follow(events, Api::<Event>::all(client()), select(&events::SELECTOR), &updates, on_event),
            self.follow(nodes, nodes::api(client()), Vec::new(), &updates, |state, change| {
                state.nodes.apply(change, now())
            }),
            self.follow(pods, Api::<Pod>::all(client()), select(&["spec.nodeName="]), &updates, |state, change| {
                let told =
                    if let watcher::Event::Apply(pod) = &change { state.refused.see(pod, now()) } else { Vec::new() };
                state.unscheduled.apply(change, now()).into_iter().chain(told).collect()
            }),
            self.follow(services, Api::<api::Service>::all(client()), select(&[]), &updates, |state, change| {
                state.services.apply(change, now());
                Vec::new()
            }),
        );
    }

    /// Lists in pages, since the Events or the Nodes of a large cluster do not fit in memory at once. It asks for
    /// the most recent state, for which the API server honours `limit`.
    async fn follow<K: kube::Resource + Clone + Debug + DeserializeOwned + Send + 'static>(
        &self,
        resource: &'static str,
        api: Api<K>,
        fields: Vec<String>,
        updates: &mpsc::Sender<ClusterUpdate>,
        apply: impl Fn(&mut State, watcher::Event<K>) -> Vec<ClusterUpdate>,
    ) {
        let mut changes = pin!(watcher(api, watcher::Config::default().fields(&fields.join(","))).default_backoff());
        while let Some(change) = changes.next().await {
            let changed = match change {
                Ok(change) => {
                    let mut state = self.state();
                    if !matches!(change, watcher::Event::Init | watcher::Event::InitApply(_)) {
                        state.watches.insert(resource, None);
                    }
                    apply(&mut state, change)
                }
                Err(error) => {
                    tracing::warn!(resource, %error, "a watch failed and will be tried again");
                    self.state().watches.entry(resource).and_modify(|failed| *failed = Some(now()));
                    continue;
                }
            };
            for update in changed {
                // The receiver only goes away when the process is about to.
                updates.send(update).await.ok();
            }
        }
    }

    /// Whether the resource has been listed since the start.
    pub fn has_listed(&self, resource: &str) -> bool {
        self.state().watches.contains_key(resource)
    }

    /// Whether the watch on the resource delivers changes.
    pub fn is_watching(&self, resource: &str) -> bool {
        self.state().watches.get(resource).is_some_and(|failed| failed.is_none_or(|time| now() - time > LONGEST_RETRY))
    }

    /// Whether the pod waits for a node.
    pub fn placement(&self, uid: &PodUid) -> Placement {
        self.state().unscheduled.placement(uid, now())
    }

    /// The last thing to have happened to a node that was known to exist at `existed`, and when. A node that has never
    /// been lost is `Back`. `None` means that the watch cannot tell yet.
    pub fn node(&self, name: &str, existed: Time) -> Option<(NodeChange, Time)> {
        self.state().nodes.latest(name, existed)
    }

    /// The names of the nodes that exist.
    pub fn node_names(&self) -> Vec<Name> {
        self.state().nodes.present.keys().cloned().collect()
    }

    /// The nodes that are cordoned, or that an autoscaler is emptying. `None` until the nodes are listed.
    pub fn draining_nodes(&self) -> Option<Vec<Name>> {
        let state = self.state();
        let draining = state.nodes.present.values().filter(|node| node.is_draining());
        state.watches.contains_key("nodes").then(|| draining.map(|node| node.name.clone()).collect())
    }

    /// The Services that select the pod, by name, each with its creation time.
    pub fn services(&self, spec: &PodSpec) -> Vec<(Name, Time)> {
        self.state().services.selecting(spec)
    }

    /// Reads the Services, unless they have not been listed yet. The watches wait meanwhile.
    pub fn read_services<T>(&self, read: impl FnOnce(&Services) -> T) -> Option<T> {
        let state = self.state();
        state.watches.contains_key("services").then(|| read(&state.services))
    }

    /// Why no node fits a pod that waits for one.
    pub async fn node_fit(&self, uid: &PodUid, since: Time) -> Found<NodeFit> {
        let Some(demands) = self.state().unscheduled.demands(uid) else { return Ok(NodeFit::Unexplained) };
        let explain = async { fit::explain(&self.objects, &demands, &self.nodes(), since).await };
        self.objects.share(demands.fingerprint(), since, explain).await
    }

    /// How a claim stands for a pod, which is given with its node.
    pub async fn claim(
        &self,
        namespace: &str,
        name: &str,
        pod: (&PodUid, Option<&Name>),
        since: Time,
    ) -> Found<ClaimState> {
        claims::Claims { objects: &self.objects, nodes: &self.nodes(), namespace, pod, since }.state(name).await
    }

    /// In order of name. A list that is still arriving would make it seem that no node has a label.
    fn nodes(&self) -> Vec<Arc<node::Node>> {
        let state = self.state();
        let has_listed = state.watches.contains_key("nodes");
        state.nodes.present.values().filter(|_| has_listed).cloned().collect()
    }

    /// Asks the API server for the pod. `None` means that it is gone, even if another has taken its name.
    pub async fn get_pod(&self, namespace: &str, name: &str, uid: &PodUid) -> kube::Result<Option<Pod>> {
        if !(is_name(namespace) && is_name(name)) {
            return Ok(None);
        }
        let pod = crate::lookup::get_pod(&self.client, namespace, name).await?;
        Ok(pod.filter(|pod| pod.metadata.uid.as_deref() == Some(uid.as_str())))
    }

    /// Finds out what became of a pod that has [left](ClusterUpdate::Left) and that no agent has reported.
    pub async fn look_up(&self, namespace: &str, name: &str, uid: &PodUid) -> kube::Result<Vec<Observation>> {
        self.objects.turn().await;
        let pod = self.get_pod(namespace, name, uid).await?;
        Ok(self.state().unscheduled.outcome(uid, pod.as_ref(), now()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
