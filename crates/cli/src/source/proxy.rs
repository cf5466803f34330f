//! The hub through the API server's service proxy, with a [ticket](podvitals_api::ticket) that says who asks.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use hyper::{Method, Request, Response, StatusCode};
use kube::client::Body;
use podvitals_api::ticket::{self, Identity};
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::cluster::Cluster;
use super::transfer::whole;
use crate::exit::{api_code, api_status};

/// A ticket holds its name only until the hub has seen it, so one that is taken is soon free.
const ROUNDS: u32 = 8;
const PAUSE: Duration = Duration::from_millis(250);

pub(super) struct Proxy {
    cluster: Cluster,
    /// podvitals' namespace.
    home: String,
    /// The ticket that the hub last took. It is replaced when the hub no longer does.
    shown: Mutex<Option<String>>,
}

impl Proxy {
    /// None if the cluster does not offer this to the caller.
    pub(super) async fn find(cluster: &Cluster) -> Result<Option<Self>> {
        let binding = match cluster.get(ticket::BINDING).await {
            Err(error) if matches!(api_code(&error), Some(403 | 404)) => return Ok(None),
            binding => binding?,
        };
        let home = binding["metadata"]["annotations"]["podvitals/namespace"].as_str();
        Ok(home.map(|home| Self { cluster: cluster.clone(), home: home.into(), shown: Mutex::default() }))
    }

    pub(super) async fn fetch(&self, path: &str) -> Result<Response<Bytes>> {
        ensure!(stays_within(path), "{path} is no path of its API");
        // The first goes without a ticket, so that none is written for a hub that is away.
        let tried = self.shown.lock().await.clone();
        let response = self.send(path, tried.as_deref()).await?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        // Held until the hub has the new ticket, since it takes each only once.
        let mut shown = self.shown.lock().await;
        if *shown == tried {
            *shown = Some(self.write_ticket().await.context("cannot write a ticket for it")?);
        }
        let response = self.send(path, shown.as_deref()).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            let problem: Value = serde_json::from_slice(response.body()).unwrap_or_default();
            bail!("it refused a new ticket: {}", problem["error"].as_str().unwrap_or("no reason was given"));
        }
        Ok(response)
    }

    /// The hub's response. One that the API server made in its place is an error.
    async fn send(&self, path: &str, shown: Option<&str>) -> Result<Response<Bytes>> {
        let home = &self.home;
        let mut request =
            Request::get(format!("/api/v1/namespaces/{home}/services/https:podvitals-hub:9443/proxy{path}"));
        if let Some(shown) = shown {
            request = request.header(ticket::HEADER, shown);
        }
        let client = self.cluster.client_without_retries().await?;
        let response = whole(client.send(request.body(Body::empty())?).await?).await?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        match status["message"].as_str().filter(|_| status["kind"] == "Status") {
            None => Ok(response),
            Some(message) if message.starts_with("no endpoints available") => {
                bail!("it is not ready, and without it only those who may port-forward in namespace {home} get answers")
            }
            Some(message) if response.status().is_server_error() => {
                bail!("it is down, or a firewall or NetworkPolicy keeps the API server from its port 9443: {message}")
            }
            Some(message) => bail!("{message}"),
        }
    }

    /// Returns what to show the hub.
    async fn write_ticket(&self) -> Result<String> {
        let (secret, mut was_refused) = (ticket::new_secret()?, false);
        for round in 1..=ROUNDS {
            let identity = self.identity().await?;
            for name in identity.ticket_names() {
                let path = format!("{}/{name}", ticket::collection(&self.home));
                match self.cluster.write(Method::PUT, &path, identity.ticket(&name, &secret)).await {
                    Ok(_) => return Ok(format!("{name}.{secret}")),
                    Err(error) if matches!(api_code(&error), Some(409 | 422)) => {}
                    // Some authenticators add a value to an identity that changes every few seconds.
                    Err(error)
                        if !was_refused
                            && api_status(&error).is_some_and(|it| it.message.contains(ticket::REFUSAL)) =>
                    {
                        was_refused = true;
                        break;
                    }
                    Err(error) => return Err(error),
                }
            }
            tokio::time::sleep(PAUSE * round).await;
        }
        bail!("all the Leases that it could be written to are taken: try again in a minute")
    }

    async fn identity(&self) -> Result<Identity> {
        let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"});
        let mut review =
            self.cluster.write(Method::POST, "/apis/authentication.k8s.io/v1/selfsubjectreviews", review).await?;
        let user = review.pointer_mut("/status/userInfo").context("the API server does not say who you are")?;
        Ok(serde_json::from_value(user.take())?)
    }
}

/// `ui` passes on any local program's path, and this one is sent with the user's credential.
fn stays_within(path: &str) -> bool {
    let path = path.split('?').next().unwrap_or_default();
    let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
    decoded.starts_with("/api/") && !decoded.split(['/', '\\']).any(|segment| segment == "..")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_cannot_lead_out_of_the_proxy() {
        for path in ["/api/../../secrets", "/api/v1/%2e%2E/x", "/api/v1%2f..%2fx", "http://host/api/v1/pods"] {
            assert!(!stays_within(path), "{path}");
        }
        assert!(stays_within("/api/v1/pods?search=/../") && stays_within("/api/v1/workloads/a/Job/b..c"));
    }
}
