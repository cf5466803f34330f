//! The commands that run in the cluster. This file only wires them.

mod this_node;

use std::process::ExitCode;

pub use this_node::check as check_node;

/// A command that runs in the cluster.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Observe the pods of this node (runs as a DaemonSet)
    Agent(Box<podvitals_agent::Args>),
    /// Collect the agents' data, and watch Events, Nodes and unscheduled pods (runs as a Deployment)
    Hub(Box<podvitals_hub::Args>),
    /// Add recordings from standard input to the hub's store (run it in the hub's pod)
    Import(podvitals_hub::import::Args),
    /// Let the hub start if its PersistentVolumeClaim gets no volume (runs as a Deployment)
    Volume(podvitals_hub::volume::Args),
}

/// Runs it to its end.
pub fn run(command: Command) -> anyhow::Result<ExitCode> {
    match command {
        Command::Agent(args) => podvitals_agent::run(*args)?,
        Command::Hub(args) => {
            // With one, its threads wait for each other while it fills an empty store.
            podvitals_kernel::keep_heap_small(4);
            podvitals_hub::run(*args)?;
        }
        Command::Import(args) => podvitals_hub::import::run(&args)?,
        Command::Volume(args) => podvitals_hub::volume::run(&args)?,
    }
    Ok(ExitCode::SUCCESS)
}
