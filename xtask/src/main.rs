//! Project automation: `cargo xtask --help`. It builds, and dispatches to the lab and the end-to-end tests.

mod bench;
mod build;
mod demo;
mod image;
mod lab;
mod manifest;
mod platform;
mod probe;
mod release;
mod scenarios;
mod test;
mod toolchain;
mod web;

use std::fs;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Builds, runs and tests podvitals. Each command installs what it needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Boot the lab, break a few pods, and show why each died
    Demo(demo::Args),
    /// Run the linters, the tests, and scenarios on the lab
    Test(test::Args),
    /// Measure what podvitals costs
    Bench(bench::Args),
    /// Build the probe and the static release binary
    Build,
    /// Write an OCI image archive of the static binary, for amd64 and arm64
    Image(image::Args),
    /// Run a real one-node cluster
    #[command(subcommand)]
    Lab(lab::Action),
    /// Play scenarios on the running lab, and judge the answers
    Scenarios(scenarios::Args),
    /// Test the probe in small guests, on real kernels
    ProbeTest(probe::tests::Args),
    /// Generate the plain manifest from the chart
    Manifest,
    /// Generate the Grafana dashboards
    Dashboards,
    /// Write an archive for each platform, the packaged chart and their checksums
    Release(release::Args),
    /// Send requests until standard input ends, and count them. A check runs this in the lab's network
    #[command(hide = true)]
    Requests { address: std::net::SocketAddr },
}

fn main() -> ExitCode {
    run(Task::parse()).map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Demo(args) => demo::run(&args),
        Task::Test(args) => test::run(&args),
        Task::Bench(args) => bench::run(&args),
        Task::Build => probe::object::build().and_then(|()| build::binary()).map(|path| println!("{}", path.display())),
        Task::Image(args) => image::run(&args),
        Task::Lab(action) => lab::run(action),
        Task::Scenarios(args) => scenarios::run(&args),
        Task::ProbeTest(args) => probe::tests::run(&args),
        Task::Manifest => manifest::write(),
        Task::Dashboards => {
            podvitals_dashboards::files().into_iter().try_for_each(|(path, text)| Ok(fs::write(path, text)?))
        }
        Task::Release(args) => release::run(&args),
        Task::Requests { address } => podvitals_e2e::commands::requests::run(address),
    }
}
