//! The hub's certificate: its own or one from files. It changes with no restart, and agents learn of its authority first.

mod authority;
mod files;
mod identity;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use axum::http::Method;
use podvitals_api::crypto;
use podvitals_cluster::{now, send};
use podvitals_model::{Span, Time};
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{sleep, timeout};
use tokio_rustls::TlsAcceptor;

use authority::Authority;
use files::Files;
use identity::Identity;

/// How long a new authority is published before it is used. Kubelet takes up to 90 s to refresh an agent's mount.
const OVERLAP: Span = Span::secs(300);
/// The hub may not read the ConfigMap, so it writes it again this often, in case it was replaced.
const REPUBLISH: Duration = Duration::from_secs(60);
const RETRY: Duration = Duration::from_secs(2);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

/// The flags of the hub's certificate.
#[derive(clap::Args)]
#[group(id = "tls")]
#[command(next_help_heading = "Certificate")]
pub(crate) struct Options {
    /// A name in the certificate that the hub makes and renews, besides localhost (repeatable)
    #[arg(long, default_value = "podvitals-hub.podvitals.svc", value_name = "HOST", conflicts_with = "tls_cert")]
    tls_name: Vec<String>,
    /// The ConfigMap of the hub's namespace whose ca.crt it keeps current, for the agents to mount
    #[arg(long, value_name = "NAME", required_unless_present = "tls_cert", value_parser = crate::flags::object_name)]
    ca_config_map: Option<String>,
    /// A certificate chain in PEM form, in place of its own. It is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, likewise
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Its authority, likewise, for that ConfigMap
    #[arg(long, value_name = "FILE", requires_all = ["tls_cert", "ca_config_map"])]
    tls_ca: Option<PathBuf>,
}

pub(super) struct Certificate {
    source: Mutex<Source>,
    state: Mutex<State>,
    config_map: Option<String>,
    client: kube::Client,
}

enum Source {
    Own(Authority),
    Files(Files),
}

struct State {
    serving: Identity,
    /// A new authority that waits for its turn, and since when it has been published.
    next: Option<(String, Option<Time>)>,
}

impl Source {
    fn identity(&mut self, now: Time) -> Result<Identity> {
        match self {
            Self::Own(authority) => authority.identity(now),
            Self::Files(files) => files.read(),
        }
    }
}

impl Certificate {
    /// The hub's own authority is kept in `directory`.
    pub(super) fn load(options: &Options, client: kube::Client, directory: &Path, now: Time) -> Result<Arc<Self>> {
        let config_map = options.ca_config_map.clone();
        let mut source = match options.tls_cert.clone().zip(options.tls_key.clone()) {
            Some((chain, key)) => {
                ensure!(
                    config_map.is_none() || options.tls_ca.is_some(),
                    "with --tls-cert, --ca-config-map also needs --tls-ca"
                );
                Source::Files(Files { chain, key, ca: options.tls_ca.clone() })
            }
            None => {
                let names = options.tls_name.iter().cloned().chain(["localhost".to_owned()]).collect();
                Source::Own(Authority::open(directory, names, now)?)
            }
        };
        let state = State { serving: source.identity(now)?, next: None };
        Ok(Arc::new(Self { source: source.into(), state: state.into(), config_map, client }))
    }

    /// Takes up a renewed certificate. Keeps the old one if the files are unusable, as they are while they are written.
    pub(super) fn reload(&self, now: Time) {
        let new = match self.source.lock().unwrap_or_else(PoisonError::into_inner).identity(now) {
            Ok(new) => new,
            Err(error) => return tracing::warn!("keeping the old certificate: {error:#}"),
        };
        let mut state = self.state();
        let published = state.next.take().filter(|(ca, _)| *ca == new.ca).and_then(|(_, published)| published);
        if new.ca == state.serving.ca || published.is_some_and(|published| now - published >= OVERLAP) {
            if new.key.cert != state.serving.key.cert {
                tracing::info!("serving a new certificate");
            }
            state.serving = new;
        } else {
            state.next = Some((new.ca, published));
        }
    }

    /// Keeps the ConfigMap current, until it is dropped.
    pub(super) async fn publish(&self) {
        let Some(name) = &self.config_map else { return };
        let (mut written, mut has_failed) = (None::<(String, Instant)>, false);
        loop {
            let bundle = self.bundle();
            if written.as_ref().is_none_or(|(known, at)| *known != bundle || at.elapsed() >= REPUBLISH) {
                match write(&self.client, name, &bundle).await {
                    Ok(()) => {
                        self.note_published(&bundle, now());
                        (written, has_failed) = (Some((bundle, Instant::now())), false);
                    }
                    Err(_) if has_failed => {}
                    Err(error) => {
                        tracing::warn!(
                            "agents may not trust the hub until it can patch the ConfigMap {name}: {error:#}"
                        );
                        has_failed = true;
                    }
                }
            }
            sleep(RETRY).await;
        }
    }

    /// All that agents should trust now.
    fn bundle(&self) -> String {
        let state = self.state();
        state.next.iter().fold(state.serving.ca.clone(), |bundle, (ca, _)| bundle + ca)
    }

    fn note_published(&self, bundle: &str, now: Time) {
        if let Some((_, published)) = self.state().next.as_mut().filter(|(ca, _)| bundle.ends_with(ca.as_str())) {
            published.get_or_insert(now);
        }
    }

    pub(super) fn acceptor(self: &Arc<Self>) -> Result<TlsAcceptor> {
        let config = ServerConfig::builder_with_provider(crypto::provider()).with_safe_default_protocol_versions()?;
        let mut config = config.with_no_client_auth().with_cert_resolver(self.clone());
        // Agents connect anew for each burst, and a ticket spares both sides the signature.
        config.ticketer = ring::Ticketer::new()?;
        config.send_tls13_tickets = 1;
        Ok(Arc::new(config).into())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn write(client: &kube::Client, name: &str, bundle: &str) -> Result<()> {
    let path =
        format!("/api/v1/namespaces/{}/configmaps/{name}?fieldManager=podvitals-hub", client.default_namespace());
    let request = send::<IgnoredAny>(client, Method::PATCH, &path, Some(json!({"data": {"ca.crt": bundle}})));
    timeout(REQUEST_TIMEOUT, request).await.context("no answer")??;
    Ok(())
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.state().serving.key.clone())
    }
}

/// rustls asks for this, and no key may show.
impl fmt::Debug for Certificate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Certificate").finish_non_exhaustive()
    }
}
