//! A certificate that the hub can serve.

use std::sync::Arc;

use rustls::sign::CertifiedKey;

#[derive(Clone)]
pub(super) struct Identity {
    pub(super) key: Arc<CertifiedKey>,
    /// What an agent must trust for it, in PEM form. Empty if others see to that.
    pub(super) ca: String,
}
