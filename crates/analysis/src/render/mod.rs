//! Typed results in words.

pub(crate) mod deletion;
pub(crate) mod incident;
