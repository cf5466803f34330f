//! Sends settled warnings, the agents' too, to Kubernetes Events and the webhook.

use std::path::Path;

use anyhow::Result;
use futures::future::OptionFuture;
use podvitals_cluster::{Objects, now};
use podvitals_model::timeline::Finding;
use podvitals_model::{Fact, PodUid, Span, Time, Timeline};
use podvitals_store::{Store, StoredPod};
use podvitals_telemetry::Notice;
use podvitals_telemetry::events::Events;
use podvitals_telemetry::metrics::Metrics;
use podvitals_telemetry::webhook::{self, Webhook};

use crate::agents::{Agents, Contact};
use crate::notified::{Due, Notified};

/// A finding may take this long to settle and to arrive, so the hub before this one may have missed it.
const OVERLAP: Span = Span::secs(120);

#[derive(clap::Args)]
#[group(id = "notify")]
#[command(next_help_heading = "Events and the webhook")]
pub(crate) struct Options {
    /// Write no Kubernetes Events
    #[arg(long)]
    no_events: bool,
    #[command(flatten)]
    webhook: webhook::Options,
}

pub(crate) struct Notifier {
    events: Option<Events>,
    webhook: Option<Webhook>,
    /// What was over before this was an earlier hub's to tell, even if that one told nothing or has lost its store.
    since: Time,
}

impl Notifier {
    pub(crate) fn new(
        options: &Options,
        (store, state_dir): (&Store, &Path),
        (client, objects): (&kube::Client, &Objects),
        metrics: &Metrics,
    ) -> Result<Self> {
        let since = store.last_heartbeat()?.unwrap_or_else(now) - OVERLAP;
        let events = (!options.no_events).then(|| Events::new(client.clone(), objects.clone(), metrics.clone()));
        Ok(Self { events, webhook: Webhook::open(&options.webhook, state_dir, since, metrics)?, since })
    }

    /// Which findings of a pod's outline to [send](Self::send).
    pub(crate) fn due(
        &self,
        notified: &mut Notified,
        pod: &StoredPod,
        outline: &Timeline,
        agents: &Agents,
    ) -> Vec<Due> {
        if outline.findings.is_empty() || (self.events.is_none() && self.webhook.is_none()) {
            return Vec::new();
        }
        // Where the rest of a history is missing, what is long over seems to last.
        let is_resending = pod.owner.as_ref().is_some_and(|node| agents.is_resending(node));
        let is_heard = pod.owner.as_ref().is_some_and(|node| matches!(agents.contact(node), Contact::Calling(_)));
        let is_sure = |it: &Finding| !it.active || (!is_resending && (is_heard || it.from_hub));
        let last_lookup = pod.history.observations().iter().rfind(|seen| matches!(seen.fact, Fact::Lookup(_)));
        let since = self.since + outline.pod.clock_offset_seconds.unwrap_or_default();
        let mut due = notified.advance(outline, since, last_lookup.map(|seen| seen.time), is_sure);
        due.retain(|due| due.is_news || self.webhook.is_some());
        due
    }

    /// `timeline` has its sentences.
    pub(crate) fn send(&self, uid: &PodUid, timeline: &Timeline, due: &[Due]) {
        let mut notices = Vec::new();
        for Due { id, occurrences, is_news } in due {
            let Some(finding) = timeline.findings.iter().find(|finding| finding.id == *id) else { continue };
            let notice = Notice::new(uid, timeline, finding, *occurrences);
            if let Some(events) = self.events.as_ref().filter(|_| *is_news) {
                events.push(&notice);
            }
            notices.push(notice);
        }
        if let Some(webhook) = self.webhook.as_ref().filter(|_| !notices.is_empty()) {
            webhook.add(&notices, now());
        }
    }

    /// Call it before the store notes that they were sent, so that a crash between the two loses no incident.
    pub(crate) fn save(&self) {
        self.webhook.iter().for_each(Webhook::save);
    }

    /// Ends the incidents that are over. One whose pods only wait for their review is not.
    pub(crate) fn maintain(&self, store: &Store) -> podvitals_store::Result<()> {
        if let Some(webhook) = &self.webhook {
            webhook.expire(store.next_review()?.unwrap_or(Time::MAX).min(now()), now());
            webhook.save();
        }
        Ok(())
    }

    /// Delivers until it is dropped.
    pub(crate) async fn run(&self) {
        let (events, webhook) = (self.events.as_ref().map(Events::run), self.webhook.as_ref().map(Webhook::run));
        tokio::join!(OptionFuture::from(events), OptionFuture::from(webhook));
    }
}
