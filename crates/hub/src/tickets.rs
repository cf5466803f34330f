//! Redeems [tickets](podvitals_api::ticket), and removes those that expired unused.

use std::time::Duration;

use axum::http::{Method, StatusCode};
use kube::Client;
use podvitals_api::http::Problem;
use podvitals_api::ticket::{self, Identity, Ticket};
use podvitals_cluster::{ManagedFields, now, send};
use podvitals_model::{Span, Time};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::json;

/// A ticket is redeemed at once. This allows for clocks that differ.
const LIFETIME: Span = Span::secs(60);
/// Each API server takes up a policy within a second or two of its change.
const POLICY_DELAY: Span = Span::secs(10);
const SWEEP_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Refusal {
    Unknown,
    Expired,
    /// Anyone could have written it.
    NoPolicy,
    NewPolicy,
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (status, why) = match refusal {
            Refusal::Unknown => (StatusCode::UNAUTHORIZED, "the ticket is not known, or has been used"),
            Refusal::Expired => (StatusCode::UNAUTHORIZED, "the ticket is over a minute old by the hub's clock"),
            Refusal::NoPolicy => (
                StatusCode::FORBIDDEN,
                "kubeconfig access is off, since the ValidatingAdmissionPolicy podvitals-tickets is not in force",
            ),
            Refusal::NewPolicy => (
                StatusCode::SERVICE_UNAVAILABLE,
                "the ValidatingAdmissionPolicy podvitals-tickets has only just changed: try again in ten seconds",
            ),
        };
        Self::new(status, why)
    }
}

#[derive(Deserialize)]
struct List {
    items: Vec<Ticket>,
}

pub(super) struct Tickets {
    client: Client,
    collection: String,
}

impl Tickets {
    pub(super) fn new(client: Client, namespace: &str) -> Self {
        Self { client, collection: ticket::collection(namespace) }
    }

    /// Who wrote the ticket that `shown` opens. It works once.
    pub(super) async fn redeem(&self, shown: &str) -> kube::Result<Result<Identity, Refusal>> {
        let Some((name, secret)) = shown.split_once('.').filter(|(name, _)| ticket::is_name(name)) else {
            return Ok(Err(Refusal::Unknown));
        };
        let found = self.get::<Ticket>(&format!("{}/{name}", self.collection)).await?;
        // The policy lets a ticket be changed once it is being deleted.
        let found = found.filter(|ticket| ticket.metadata.deletion_timestamp.is_none());
        let Some((holder, ticket)) = found.and_then(|ticket| Some((ticket.holder(secret)?, ticket))) else {
            return Ok(Err(Refusal::Unknown));
        };
        let written = ticket.metadata.creation_timestamp;
        Ok(if !self.delete(&ticket).await? {
            Err(Refusal::Unknown)
        } else if now() - written > LIFETIME {
            Err(Refusal::Expired)
        } else {
            self.policy_held_at(written).await?.map(|()| holder)
        })
    }

    /// The policy held then if it refuses a false ticket now, and had last changed well before.
    async fn policy_held_at(&self, written: Time) -> kube::Result<Result<(), Refusal>> {
        let forged = Identity { username: "podvitals:nobody".into(), ..Identity::default() }.ticket(ticket::PROBE, "");
        let path = format!("{}/{}?dryRun=All", self.collection, ticket::PROBE);
        match send::<IgnoredAny>(&self.client, Method::PUT, &path, Some(forged)).await {
            Err(kube::Error::Api(status)) if status.message.contains(ticket::REFUSAL) => {}
            Ok(_) => return Ok(Err(Refusal::NoPolicy)),
            Err(error) => return Err(error),
        }
        // Read after the dry run, so that they also show a change between the ticket and the dry run.
        for path in [ticket::POLICY, ticket::BINDING] {
            let Some(writes) = self.get::<ManagedFields>(path).await? else { return Ok(Err(Refusal::NoPolicy)) };
            if written - writes.last_change(|write| write.subresource.is_none()) < POLICY_DELAY {
                return Ok(Err(Refusal::NewPolicy));
            }
        }
        Ok(Ok(()))
    }

    /// Removes expired tickets until it is dropped.
    pub(super) async fn expire(&self) {
        let mut was_failing = false;
        loop {
            let swept = self.sweep().await;
            if let (false, Err(error)) = (std::mem::replace(&mut was_failing, swept.is_err()), swept) {
                tracing::warn!(%error, "cannot remove expired tickets");
            }
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }

    pub(super) async fn sweep(&self) -> kube::Result<()> {
        let leases = self.get::<List>(&self.collection).await?;
        for lease in leases.into_iter().flat_map(|list| list.items) {
            if ticket::is_name(&lease.metadata.name) && now() - lease.metadata.creation_timestamp > LIFETIME {
                self.delete(&lease).await?;
            }
        }
        Ok(())
    }

    /// Says whether it was still there.
    async fn delete(&self, Ticket { metadata, .. }: &Ticket) -> kube::Result<bool> {
        let options = json!({"preconditions": {"uid": metadata.uid}});
        let path = format!("{}/{}", self.collection, metadata.name);
        match send::<IgnoredAny>(&self.client, Method::DELETE, &path, Some(options)).await {
            Err(kube::Error::Api(status)) if matches!(status.code, 404 | 409) => Ok(false),
            other => other.map(|_| true),
        }
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> kube::Result<Option<T>> {
        match send(&self.client, Method::GET, path, None).await {
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            other => other.map(Some),
        }
    }
}
