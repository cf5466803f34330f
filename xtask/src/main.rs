//! Project automation: `cargo xtask --help`. Each command has a module; the rest are helpers that they share.

mod build;
mod cache;
mod debian;
mod deploy;
mod http;
mod image;
mod install;
mod lab;
mod oci;
mod progress;
mod qemu;
mod scenarios;
mod shell;

use std::path::Path;

use anyhow::Result;
use clap::Parser;

/// Builds, runs and tests podvitals. Each command installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Build the probe and the static release binary
    Build,
    /// Write an OCI image archive of the static binary
    Image(image::Args),
    /// Run a real one-node cluster
    #[command(subcommand)]
    Lab(lab::Action),
    /// Play scenarios on the running lab, and judge the answers
    Scenarios(scenarios::Args),
    /// Generate the plain manifest from the chart
    Manifest,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Build => build::run(),
        Task::Image(args) => image::run(&args),
        Task::Lab(action) => lab::run(action),
        Task::Scenarios(args) => scenarios::run(&args),
        Task::Manifest => deploy::manifest::write(),
    }
}

/// The top of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the workspace")
}
