//! An agent's one watch: the pods of its node.

use std::collections::HashSet;

use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Client};
use podvitals_model::observation::{Delivery, Gap, GapReason};
use podvitals_model::{CommandKey, Observation, PodUid};
use tokio::sync::mpsc;

use crate::watch::{Event, Watch, now};
use crate::{PodChanges, convert};

/// News from [`watch_pods`].
#[derive(Debug, PartialEq)]
pub enum PodUpdate {
    /// What changed of one pod.
    Observed(Vec<Observation>),
    /// A list has been delivered, and these are all of the node's pods.
    Listed(HashSet<PodUid>),
    /// The watch is down, or with an end, was. It is for the receiver to tell every pod that it follows.
    Outage(Gap),
}

/// Sends what changes of the node's pods, through any outage, until the future is dropped.
pub async fn watch_pods<M: From<PodUpdate>>(client: Client, node: &str, key: CommandKey, updates: mpsc::Sender<M>) {
    let mut changes = PodChanges::new(key);
    let tell = async move |event| {
        for update in translate(&mut changes, event) {
            // The receiver only goes away when the process is about to.
            updates.send(update.into()).await.ok();
        }
    };
    Watch::new(Api::<Pod>::all(client), format!("spec.nodeName={node}"), tell).run().await
}

fn translate(changes: &mut PodChanges, event: Event<Pod>) -> Vec<PodUpdate> {
    let time = now();
    let outage =
        |start, end| vec![PodUpdate::Outage(Gap { start, end, reason: GapReason::WatchDown, collector: None })];
    let mut updates = match event {
        Event::Applied(pod, delivery) => vec![PodUpdate::Observed(changes.apply(&pod, delivery, time))],
        Event::Deleted(pod, delivery) => {
            let mut last = changes.apply(&pod, delivery, time);
            last.push(changes.remove(convert::pod_uid(&pod), delivery, time));
            vec![PodUpdate::Observed(last)]
        }
        Event::Listed(pods) => {
            let listed: HashSet<_> = pods.iter().map(convert::pod_uid).collect();
            let gone: Vec<_> = changes.pods().filter(|uid| !listed.contains(uid)).cloned().collect();
            let mut news: Vec<_> = pods.into_iter().map(|pod| changes.apply(&pod, Delivery::Listed, time)).collect();
            news.extend(gone.into_iter().map(|uid| vec![changes.remove(uid, Delivery::Listed, time)]));
            news.into_iter().map(PodUpdate::Observed).chain([PodUpdate::Listed(listed)]).collect()
        }
        Event::Down(since) => outage(since, None),
        Event::Up(since) => outage(since, Some(time)),
    };
    updates.retain(|update| !matches!(update, PodUpdate::Observed(news) if news.is_empty()));
    updates
}
