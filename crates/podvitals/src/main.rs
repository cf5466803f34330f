//! The one binary: the agent, the hub and the commands. This file only wires them.

mod http;
mod manifest;
mod web;

use clap::{Parser, Subcommand};

/// Why a Kubernetes container died, and what a pod is waiting for.
#[derive(Parser)]
#[command(name = "podvitals", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Print the plain manifest, for `kubectl apply -f -`
    Manifest(manifest::Args),
}

fn main() -> anyhow::Result<()> {
    match Arguments::parse().command {
        Command::Manifest(args) => manifest::run(&args),
    }
}
