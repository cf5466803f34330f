//! The agent, the hub and the commands. This file only wires them.

#[cfg(target_os = "linux")]
mod this_node;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use podvitals_cli as cli;

#[cfg(target_os = "linux")]
const CHECK_NODE: Option<cli::NodeChecker> = Some(this_node::check);
#[cfg(not(target_os = "linux"))]
const CHECK_NODE: Option<cli::NodeChecker> = None;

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
    #[cfg(target_os = "linux")]
    Agent(Box<podvitals_agent::Args>),
    /// Gather all nodes' observations, and add what belongs to no node (runs as a Deployment)
    #[cfg(target_os = "linux")]
    Hub(Box<podvitals_hub::Args>),
    /// Add recordings from standard input to the hub's store (run it in the hub's pod)
    #[cfg(target_os = "linux")]
    Import(podvitals_hub::import::Args),
    /// Let the hub start if its claim gets no volume (runs as a Deployment)
    #[cfg(target_os = "linux")]
    Volume(podvitals_hub::volume::Args),
}

fn main() -> anyhow::Result<ExitCode> {
    match cli::parse::<Arguments>().command {
        Command::Ask(command) => {
            Ok(cli::run(&command, cli::Binary { command_line: Arguments::command, check_node: CHECK_NODE }))
        }
        #[cfg(target_os = "linux")]
        Command::Agent(args) => podvitals_agent::run(*args).map(|()| ExitCode::SUCCESS),
        #[cfg(target_os = "linux")]
        Command::Hub(args) => {
            // With one, its threads wait for each other while it fills an empty store.
            podvitals_kernel::keep_heap_small(4);
            podvitals_hub::run(*args).map(|()| ExitCode::SUCCESS)
        }
        #[cfg(target_os = "linux")]
        Command::Import(args) => podvitals_hub::import::run(&args).map(|()| ExitCode::SUCCESS),
        #[cfg(target_os = "linux")]
        Command::Volume(args) => podvitals_hub::volume::run(&args).map(|()| ExitCode::SUCCESS),
    }
}
