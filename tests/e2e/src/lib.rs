//! End-to-end tests: podvitals as it is shipped, on the lab and against others' tools. `cargo xtask test` runs them.
//!
//! A check on the lab takes a [`Fixture`], and undoes what it did there however it ends.

mod agent;
pub mod alertmanager;
pub mod bench;
pub mod commands;
pub mod demo;
pub mod deploy;
pub mod faults;
mod fixture;
pub mod hub;
pub mod live;
pub mod otlp;
mod pod;
pub mod scenarios;

pub use crate::fixture::Fixture;
