//! Turns a kubeconfig into a client, and into a new one when its credential runs out.

mod oidc;
mod v1_certificate;

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::{Context, Result};
use kube::client::retry::RetryPolicy;
use kube::{Client, Config};
use podvitals_model::{Span, Time};
use tokio::sync::Mutex;
use tower::retry::RetryLayer;
use tower::{BoxError, ServiceBuilder};

/// A credential is not used this close to its end.
const MARGIN: Span = Span::secs(10);

/// The kubeconfig's entry that a credential came from.
#[derive(Default)]
pub(super) struct Origin {
    /// The first that has the user counts.
    pub(super) files: Vec<PathBuf>,
    pub(super) user: String,
}

pub(super) struct Login {
    pub(super) config: Config,
    origin: Origin,
    session: Mutex<Option<Session>>,
}

#[derive(Clone)]
pub(super) struct Session {
    /// Asks again when the API server is busy.
    pub(super) client: Client,
    /// For the service proxy, where a 503 means that the hub is away.
    pub(super) without_retries: Client,
    until: Option<Time>,
}

impl Login {
    pub(super) fn new(config: Config, origin: Origin) -> Self {
        Self { config, origin, session: Mutex::default() }
    }

    pub(super) async fn session(&self) -> Result<Session> {
        let mut session = self.session.lock().await;
        if let Some(session) = session.as_ref().filter(|session| session.until.is_none_or(is_ahead)) {
            return Ok(session.clone());
        }
        let new = self.start().await.with_context(|| format!("cannot log in to {}", self.config.cluster_url))?;
        Ok(session.insert(new).clone())
    }

    async fn start(&self) -> Result<Session> {
        let (mut config, mut until) = (self.config.clone(), None);
        config.default_retry = false;
        // kube's own refresh does not save the new refresh token, which would log kubectl out.
        if config.auth_info.auth_provider.take_if(|provider| provider.name == "oidc").is_some() {
            let (token, expiry) = oidc::token(&self.origin.files, &self.origin.user, is_ahead).await?;
            (config.auth_info.token, until) = (Some(token.into()), expiry);
        }
        let without_retries = v1_certificate::client(config)?;
        let once = without_retries.clone();
        let retrying =
            ServiceBuilder::new().layer(RetryLayer::new(RetryPolicy::default())).service_fn(move |request| {
                let once = once.clone();
                async move { once.send(request).await.map_err(BoxError::from) }
            });
        let client = Client::new(retrying, &self.config.default_namespace);
        Ok(Session { client, until: until.or(without_retries.valid_until().map(Time::from)), without_retries })
    }
}

fn is_ahead(expiry: Time) -> bool {
    expiry - Time::from(SystemTime::now()) > MARGIN
}
