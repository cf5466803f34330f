//! What the hub can take, natively. The simulation is crates/podvitals/tests/hub/bench.

use anyhow::Result;
use podvitals_lab::guest::Architecture;

use crate::build;

pub(super) fn run(benchmark: &str) -> Result<()> {
    super::print(build::as_released("test", Architecture::Amd64)?.args(["--test=hub", benchmark]))
}
