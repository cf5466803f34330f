//! The agent, the hub and the commands. This file only wires them.

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use podvitals_cli as cli;

#[cfg(target_os = "linux")]
const CHECK_NODE: Option<cli::NodeChecker> = Some(podvitals_server::check_node);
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
    #[cfg(target_os = "linux")]
    #[command(flatten)]
    Serve(podvitals_server::Command),
}

fn main() -> anyhow::Result<ExitCode> {
    match cli::parse::<Arguments>().command {
        Command::Ask(command) => {
            Ok(cli::run(&command, cli::Binary { command_line: Arguments::command, check_node: CHECK_NODE }))
        }
        #[cfg(target_os = "linux")]
        Command::Serve(command) => podvitals_server::run(command),
    }
}
