//! The cryptography of both ends of the hub's port.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rustls::CipherSuite;
use rustls::crypto::{CryptoProvider, ring};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

/// ring, with the cheap key exchanges alone.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the Kubernetes client brings it anyway")]
pub fn provider() -> Arc<CryptoProvider> {
    // Every call makes a key exchange. rustls picks P-384 whenever it may, which costs over ten times as much as these.
    let kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1];
    let mut provider = CryptoProvider { kx_groups, ..ring::default_provider() };
    // A handshake is mostly hashes, and processors have instructions for SHA-256 but seldom for SHA-384.
    provider.cipher_suites.sort_by_key(|suite| suite.suite() != CipherSuite::TLS13_AES_128_GCM_SHA256);
    provider.into()
}

/// The certificates in a PEM text. There is at least one.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
    ensure!(!found.is_empty(), "it holds no PEM certificate");
    Ok(found)
}
