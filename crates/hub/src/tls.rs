//! The hub's certificate, taken up again whenever its files change.

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rustls::ServerConfig;
use rustls::crypto::ring;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use podvitals_api::crypto;

#[derive(Debug)]
pub(super) struct Certificate {
    files: Files,
    current: Mutex<Arc<CertifiedKey>>,
}

#[derive(Debug)]
struct Files {
    chain: PathBuf,
    key: PathBuf,
}

impl Certificate {
    pub(super) fn load(chain: PathBuf, key: PathBuf) -> Result<Arc<Self>> {
        let files = Files { chain, key };
        Ok(Arc::new(Self { current: Mutex::new(files.read()?.into()), files }))
    }

    /// Keeps the old one if the files are unusable, as they are between the writing of one and of the other.
    pub(super) fn reload(&self) {
        let read = self.files.read();
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        match read {
            Ok(new) if new.cert == current.cert => {}
            Ok(new) => {
                tracing::info!("serving a new certificate");
                *current = new.into();
            }
            Err(error) => tracing::warn!("keeping the old certificate: {error:#}"),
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
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.lock().unwrap_or_else(PoisonError::into_inner).clone())
    }
}

impl Files {
    fn read(&self) -> Result<CertifiedKey> {
        let (chain_name, key_name) = (self.chain.display(), self.key.display());
        let chain = fs::read(&self.chain).with_context(|| format!("cannot read {chain_name}"))?;
        let key = fs::read(&self.key).with_context(|| format!("cannot read {key_name}"))?;
        let chain: Vec<_> = CertificateDer::pem_slice_iter(&chain).filter_map(Result::ok).collect();
        ensure!(!chain.is_empty(), "{chain_name} holds no certificate in PEM form");
        let key = PrivateKeyDer::from_pem_slice(&key).ok();
        let key = key.with_context(|| format!("{key_name} holds no unencrypted private key in PEM form"))?;
        CertifiedKey::from_der(chain, key, &crypto::provider())
            .with_context(|| format!("{key_name} is not the key of {chain_name}"))
    }
}
