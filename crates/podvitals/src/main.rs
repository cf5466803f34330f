//! The one binary: the agent, the hub and the commands. This file only wires them.

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Why a Kubernetes container died, and what a pod is waiting for.
#[derive(Parser)]
#[command(name = "podvitals", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {}

fn main() -> ExitCode {
    match Arguments::parse().command {}
}
