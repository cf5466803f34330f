//! An agent's one watch: the pods of its node.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use podvitals_model::observation::{Delivery, Gap, GapReason};
use podvitals_model::{CommandKey, Observation, PodUid};
use tokio::sync::{Notify, mpsc};

use crate::changes::PodChanges;
use crate::clock::now;
use crate::convert;
use crate::watch::{Event, Watch};

/// A message from [`watch_pods`].
#[derive(Debug, PartialEq)]
pub enum PodUpdate {
    /// What changed of one pod.
    Observed(Vec<Observation>),
    /// A list has been delivered, and these are all of the node's pods.
    Listed(HashSet<PodUid>),
    /// The watch is down, or with an end, was. It is for the receiver to tell every pod that it follows.
    Outage(Gap),
}

/// Asks the watch for the whole of pods whose observations had to be dropped. Clones share it.
#[derive(Clone, Default)]
pub struct Redelivery(Arc<(Mutex<HashSet<PodUid>>, Notify)>);

impl Redelivery {
    /// Has the node's pods listed again, and these sent as if they were new.
    pub fn request(&self, pods: HashSet<PodUid>) {
        *self.wanted() = pods;
        self.0.1.notify_one();
    }

    /// The pods that have been asked for and not yet sent.
    pub fn wanted(&self) -> MutexGuard<'_, HashSet<PodUid>> {
        self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sends what changes of the node's pods, through any outage, until the future is dropped.
pub async fn watch_pods<M: From<PodUpdate>>(
    client: Client,
    node: &str,
    key: CommandKey,
    redelivery: Redelivery,
    updates: mpsc::Sender<M>,
) {
    let changes = PodChanges::new(key).with_last_words();
    let mut translator = Translator { changes, listed: None, redelivery: redelivery.clone() };
    let handler = async move |event| {
        for update in translator.translate(event) {
            // The receiver only goes away when the process is about to.
            updates.send(update.into()).await.ok();
        }
    };
    Watch::new(Api::<Pod>::all(client), format!("spec.nodeName={node}"), handler).run(&redelivery.0.1).await
}

struct Translator {
    changes: PodChanges,
    /// During a list, the pods that it has brought so far.
    listed: Option<HashSet<PodUid>>,
    redelivery: Redelivery,
}

impl Translator {
    fn translate(&mut self, event: Event<Pod>) -> Vec<PodUpdate> {
        let (changes, time) = (&mut self.changes, now());
        let outage = |start, end| vec![PodUpdate::Outage(Gap::new(start, end, GapReason::WatchDown))];
        let mut updates = match event {
            Event::Applied(pod, delivery) => {
                let uid = convert::pod_uid(&pod);
                if self.redelivery.wanted().remove(&uid) {
                    changes.remove(uid.clone(), delivery, time);
                }
                self.listed.as_mut().map(|listed| listed.insert(uid));
                vec![PodUpdate::Observed(changes.apply(&pod, delivery, time))]
            }
            Event::Deleted(pod, delivery) => {
                let mut last = changes.apply(&pod, delivery, time);
                last.push(changes.remove(convert::pod_uid(&pod), delivery, time));
                vec![PodUpdate::Observed(last)]
            }
            Event::Listing => {
                self.listed = Some(HashSet::new());
                Vec::new()
            }
            Event::Listed => {
                let listed = self.listed.take().unwrap_or_default();
                let gone: Vec<_> = changes.pods().filter(|uid| !listed.contains(uid)).cloned().collect();
                let removals = gone.into_iter().map(|uid| vec![changes.remove(uid, Delivery::Listed, time)]);
                removals.map(PodUpdate::Observed).chain([PodUpdate::Listed(listed)]).collect()
            }
            Event::Down(since) => outage(since, None),
            Event::Up(since) => outage(since, Some(time)),
        };
        updates.retain(|update| !matches!(update, PodUpdate::Observed(observations) if observations.is_empty()));
        updates
    }
}
