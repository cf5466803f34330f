//! The image's binary. Every node pulls it, so it leaves out the commands that people run.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// The agent and the hub of podvitals.
#[derive(Parser)]
#[command(name = "podvitals", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Serve(podvitals_server::Command),
    /// Check this node, with --this-node
    Doctor(podvitals_cli::DoctorArgs),
}

fn main() -> anyhow::Result<ExitCode> {
    match Arguments::parse().command {
        Command::Serve(command) => podvitals_server::run(command),
        Command::Doctor(args) => Ok(podvitals_cli::check_this_node(&args, podvitals_server::check_node)),
    }
}
