//! A certificate that someone else issues, such as cert-manager.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use podvitals_api::crypto;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::identity::Identity;

pub(super) struct Files {
    pub(super) chain: PathBuf,
    pub(super) key: PathBuf,
    pub(super) ca: Option<PathBuf>,
}

impl Files {
    pub(super) fn read(&self) -> Result<Identity> {
        let (chain, key_name) = (certificates(&self.chain)?.1, self.key.display());
        let key = fs::read(&self.key).with_context(|| format!("cannot read {key_name}"))?;
        let key = PrivateKeyDer::from_pem_slice(&key).ok();
        let key = key.with_context(|| format!("{key_name} holds no unencrypted private key in PEM form"))?;
        let key = CertifiedKey::from_der(chain, key, &crypto::provider())
            .with_context(|| format!("{key_name} is not the key of {}", self.chain.display()))?;
        let ca = self.ca.as_deref().map(authority).transpose();
        let ca =
            ca.context("agents need the CA certificate: give the Secret a ca.crt, or set the chart's hub.tls.ca")?;
        Ok(Identity { key: key.into(), ca: ca.unwrap_or_default() })
    }
}

fn authority(path: &Path) -> Result<String> {
    let text = String::from_utf8_lossy(&certificates(path)?.0).into_owned();
    ensure!(!text.contains("PRIVATE KEY"), "{} holds a private key, which must not be published", path.display());
    Ok(format!("{}\n", text.trim()))
}

/// The file, and the certificates in it.
fn certificates(path: &Path) -> Result<(Vec<u8>, Vec<CertificateDer<'static>>)> {
    let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let found = crypto::certificates(&text).with_context(|| format!("cannot use {}", path.display()))?;
    Ok((text, found))
}
