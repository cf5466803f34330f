//! The cryptography of both ends of the hub's port.

use std::sync::Arc;

use rustls::crypto::{CryptoProvider, ring};

/// ring, with the cheap key exchanges alone.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but the Kubernetes client brings it anyway")]
pub fn provider() -> Arc<CryptoProvider> {
    // Every call makes a key exchange. rustls picks P-384 whenever it may, which costs over ten times as much as these.
    let kx_groups = vec![ring::kx_group::X25519, ring::kx_group::SECP256R1];
    CryptoProvider { kx_groups, ..ring::default_provider() }.into()
}
