//! `cargo xtask bench`: the figures of docs/performance.md.

mod hub;
mod probe;
mod userspace;

use std::process::Command;

use anyhow::{Result, ensure};
use podvitals_lab::cluster::{Lab, Options};
use podvitals_lab::shell::Run;

use crate::build;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Measure only these
    #[arg(value_enum)]
    parts: Vec<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// The probe beside libbpf-tools and bpftrace, in a small guest
    Probe,
    /// What the flight recorder adds to healthy and failing calls, in the same guest
    Recorder,
    /// All that the agent spends on a pod's life beside libbpf-tools, in the same guest
    Life,
    /// The analysis and the agent's loop, natively
    Userspace,
    /// The hub with 5,000 simulated agents, natively
    Hub,
    /// The hub's disk and its answers with 1.5 million pods, natively
    History,
    /// The hub's requests to the API server when 5,000 pods fail at once
    Lookups,
    /// The agent beside a kubelet, on the lab
    Node,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let wants = |part| args.parts.is_empty() || args.parts.contains(&part);
    if wants(Part::Probe) {
        probe::run("probe")?;
    }
    if wants(Part::Recorder) {
        probe::run("recorder")?;
    }
    if wants(Part::Life) {
        probe::run_with_server("life")?;
    }
    if wants(Part::Userspace) {
        userspace::run()?;
    }
    if wants(Part::Hub) {
        hub::run("bench_hub")?;
    }
    if wants(Part::History) {
        hub::run("bench_history")?;
    }
    if wants(Part::Lookups) {
        hub::run("bench_lookups")?;
    }
    if wants(Part::Node) {
        let lab = Lab::start(&Options::default())?;
        lab.deploy(&build::binary()?)?;
        podvitals_e2e::bench::run(&lab)?;
    }
    Ok(())
}

/// Runs ignored tests for what they print.
fn print(test: &mut Command) -> Result<()> {
    let output = test.args(["--quiet", "--", "--ignored", "--nocapture"]).read()?;
    ensure!(output.contains("running 1 test"), "no benchmark ran: {test:?}");
    let is_chatter = |line: &&str| ["", "."].contains(line) || line.starts_with("running") || line.starts_with("test");
    output.lines().filter(|line| !is_chatter(line)).for_each(|line| println!("{line}"));
    Ok(())
}
