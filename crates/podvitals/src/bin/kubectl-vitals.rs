//! The kubectl plugin: the commands, without the agent, the hub or eBPF. This file only wires them.

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use podvitals_cli as cli;

/// Why a Kubernetes container died, and what a pod is waiting for.
#[derive(Parser)]
#[command(name = "kubectl-vitals", bin_name = "kubectl vitals", display_name = "podvitals", version)]
struct Arguments {
    #[command(subcommand)]
    command: cli::Command,
}

fn main() -> ExitCode {
    cli::run(&cli::parse::<Arguments>().command, cli::Binary { command_line: Arguments::command, check_node: None })
}
