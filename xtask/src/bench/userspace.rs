//! What the agent and the core cost, measured natively.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, cargo};
use crate::{build, image};

/// Each in a process of its own, with the settings of the released binary.
pub(super) fn run() -> Result<()> {
    let binary = build::binary()?;
    let megabytes = |file| Ok::<_, anyhow::Error>(fs::metadata(file)?.len() as f64 / 1e6);
    println!(
        "image: {:.1} MB compressed, {:.1} MB unpacked",
        megabytes(image::archive(&binary)?)?,
        megabytes(binary.clone())?
    );
    for name in ["bench_replay", "bench_soak"] {
        print(build::as_released("test", build::TARGET).args(["--bin", "podvitals", name]))?;
    }
    print(cargo().args(["test", "--workspace", "--test", "agent", "bench_full_node"]).env("PODVITALS_BINARY", binary))
}

/// Runs ignored tests for what they print.
fn print(test: &mut Command) -> Result<()> {
    let output = test.args(["--quiet", "--", "--ignored", "--nocapture"]).read()?;
    let is_chatter = |line: &&str| ["", "."].contains(line) || line.starts_with("running") || line.starts_with("test");
    output.lines().filter(|line| !is_chatter(line)).for_each(|line| println!("{line}"));
    Ok(())
}
