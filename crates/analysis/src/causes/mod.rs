//! Why a finding came about. A rule attaches a [`Cause`] with `Draft::because`, and its words are in `render::causes`.
//!
//! A wrong cause is worse than none, so each function here gives nothing unless the evidence singles one out.

pub(crate) mod activity;
pub(crate) mod calls;
pub(crate) mod claim;
pub(crate) mod config;
pub(crate) mod diagnosis;
pub(crate) mod exit;
pub(crate) mod fault;
pub(crate) mod memory;
mod message;
pub(crate) mod mount;
mod noise;
pub(crate) mod obstacle;
pub(crate) mod peer;
pub(crate) mod placement;
pub(crate) mod ports;
pub(crate) mod probe;
pub(crate) mod refusal;
pub(crate) mod start;
pub(crate) mod starting;
pub(crate) mod stop;

pub(crate) use crate::draft::Cause;
