//! The one binary: the agent, the hub and the commands. This file only wires them.

mod this_node;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use podvitals_cli::manifest;
use {podvitals_agent as agent, podvitals_cli as cli, podvitals_hub as hub};

/// Why a Kubernetes container died, and what a pod is waiting for.
#[derive(Parser)]
#[command(name = "podvitals", version)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Ask(Box<cli::Command>),
    /// Observe the pods of this node (runs as a DaemonSet)
    Agent(Box<agent::Args>),
    /// Gather all nodes' observations, and add what belongs to no node (runs as a Deployment)
    Hub(Box<hub::Args>),
    /// Print the plain manifest, for `kubectl apply -f -`
    Manifest(manifest::Args),
}

fn main() -> anyhow::Result<ExitCode> {
    match Arguments::parse_from(cli::arguments()).command {
        Command::Ask(command) => {
            let binary = cli::Binary { command_line: Arguments::command, check_node: Some(this_node::check) };
            return Ok(cli::run(&command, binary));
        }
        Command::Agent(args) => agent::run(*args),
        Command::Hub(args) => hub::run(*args),
        Command::Manifest(args) => manifest::run(&args),
    }?;
    Ok(ExitCode::SUCCESS)
}
