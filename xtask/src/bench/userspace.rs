//! What the agent and the analysis cost, measured natively.

use std::fs;

use anyhow::Result;
use podvitals_lab::checkout::cargo;
use podvitals_lab::guest::Architecture;
use podvitals_lab::image;

use super::print;
use crate::build;

/// Each in a process of its own, with the settings of the released binary.
pub(super) fn run() -> Result<()> {
    let binary = build::binary()?;
    let megabytes = |file| Ok::<_, anyhow::Error>(fs::metadata(file)?.len() as f64 / 1e6);
    println!(
        "image: {:.1} MB compressed, {:.1} MB unpacked",
        megabytes(image::archive(&binary)?)?,
        megabytes(binary.with_file_name(image::SERVER))?
    );
    for name in ["bench_replay", "bench_soak"] {
        print(build::as_released("test", Architecture::Amd64)?.args(["--package", "podvitals-agent", "--lib", name]))?;
    }
    print(cargo().args(["test", "--workspace", "--test", "agent", "bench_full_node"]).env("PODVITALS_BINARY", binary))
}
