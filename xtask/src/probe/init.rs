//! Building `tests/probe`, the init of the small guests.

use std::path::PathBuf;

use anyhow::Result;
use podvitals_lab::guest::Architecture;

use crate::build;

pub(crate) fn build(architecture: Architecture) -> Result<PathBuf> {
    build::static_program("podvitals-probe-tests", architecture)
}
