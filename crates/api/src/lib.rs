//! HTTP, the web page and the shipping protocol. Internal to podvitals: its API may change in any release.

pub mod crypto;
pub mod http;
pub mod protocol;
pub mod ticket;
pub mod web;
