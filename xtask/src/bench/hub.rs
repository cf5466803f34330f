//! What the hub can take, natively. The simulation is crates/podvitals/tests/hub/bench.

use anyhow::Result;
use podvitals_lab::guest::Architecture;
use podvitals_lab::shell::Run;

use crate::build;

pub(super) fn run(benchmark: &str) -> Result<()> {
    let only_the_benchmark = ["--quiet", "--test=hub", benchmark, "--", "--ignored", "--nocapture"];
    build::as_released("test", Architecture::Amd64)?.args(only_the_benchmark).run()
}
