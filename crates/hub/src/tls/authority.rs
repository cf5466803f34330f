//! The hub's own certificate authority. It is kept beside the store, so agents go on trusting a hub that has a volume.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use podvitals_api::crypto;
use podvitals_model::{Span, Time};
use podvitals_store::replace_file;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::sign::CertifiedKey;
use serde::{Deserialize, Serialize};

use super::identity::Identity;

const FILE: &str = "authority.json";
const DAY: i64 = 86_400;
const AUTHORITY_LASTS: Span = Span::secs(3650 * DAY);
pub(super) const AUTHORITY_RENEWED_AFTER: Span = Span::secs(3285 * DAY);
const CERTIFICATE_LASTS: Span = Span::secs(90 * DAY);
pub(super) const CERTIFICATE_RENEWED_AFTER: Span = Span::secs(30 * DAY);
/// An agent whose clock is behind must still be able to ship.
const BACKDATED: Span = Span::secs(60 * DAY);

pub(super) struct Authority {
    path: PathBuf,
    names: Vec<String>,
    root: Root,
    /// The latest certificate, and when it was made.
    issued: Option<(Time, Identity)>,
}

/// The file's contents. The texts are in PEM form.
#[derive(Serialize, Deserialize)]
struct Root {
    created: Time,
    key: String,
    certificate: String,
}

impl Authority {
    /// The one in `directory`, or else a new one. Its certificates are for `names`.
    pub(super) fn open(directory: &Path, names: Vec<String>, now: Time) -> Result<Self> {
        let path = directory.join(FILE);
        let root = match Root::read(&path) {
            Ok(root) => root,
            Err(error) => {
                tracing::info!("making a certificate authority, since there is none in {}: {error}", path.display());
                Root::create(&path, now)?
            }
        };
        Ok(Self { path, names, root, issued: None })
    }

    /// What to serve at `now`. Whatever is due is renewed first.
    pub(super) fn identity(&mut self, now: Time) -> Result<Identity> {
        if now - self.root.created > AUTHORITY_RENEWED_AFTER {
            (self.root, self.issued) = (Root::create(&self.path, now)?, None);
        }
        let is_fresh = |made: Time| (Span::ZERO..CERTIFICATE_RENEWED_AFTER).contains(&(now - made));
        match &self.issued {
            Some((made, identity)) if is_fresh(*made) => Ok(identity.clone()),
            _ => {
                let identity = self.root.issue(&self.names, now).context("cannot make the hub's certificate")?;
                Ok(self.issued.insert((now, identity)).1.clone())
            }
        }
    }
}

impl Root {
    fn read(path: &Path) -> Result<Self> {
        let root: Self = serde_json::from_slice(&fs::read(path)?)?;
        KeyPair::from_pem(&root.key)?;
        Ok(root)
    }

    fn create(path: &Path, now: Time) -> Result<Self> {
        let key = new_key()?;
        let certificate = root_parameters(now).self_signed(&key)?.pem();
        let root = Self { created: now, key: key.serialize_pem(), certificate };
        // A full disk stops the hub no more than it stops the store.
        if let Err(error) = replace_file(path, &serde_json::to_vec(&root)?) {
            tracing::warn!(%error, file = %path.display(), "cannot save the CA, so a restart will create a new one");
        }
        Ok(root)
    }

    fn issue(&self, names: &[String], now: Time) -> Result<Identity> {
        let issuer = Issuer::new(root_parameters(self.created), KeyPair::from_pem(&self.key)?);
        let mut parameters = valid(CertificateParams::new(names)?, now, CERTIFICATE_LASTS);
        parameters.distinguished_name.push(DnType::CommonName, "podvitals-hub");
        parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        parameters.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let chain = vec![parameters.signed_by(&key, &issuer)?.der().clone()];
        let key =
            CertifiedKey::from_der(chain, PrivatePkcs8KeyDer::from(key.serialize_der()).into(), &crypto::provider());
        Ok(Identity { key: key?.into(), ca: self.certificate.clone() })
    }
}

/// After a restart the hub signs for every agent, which takes seconds with the default, P-384.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
}

fn root_parameters(created: Time) -> CertificateParams {
    let mut parameters = valid(CertificateParams::default(), created, AUTHORITY_LASTS);
    parameters.distinguished_name.push(DnType::CommonName, "podvitals");
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    parameters
}

fn valid(mut parameters: CertificateParams, from: Time, lasts: Span) -> CertificateParams {
    let date = |time: Time| {
        rcgen::date_time_ymd(1970, 1, 1) + Duration::from_nanos(time.as_nanos().try_into().unwrap_or_default())
    };
    (parameters.not_before, parameters.not_after) = (date(from - BACKDATED), date(from + lasts));
    parameters
}
