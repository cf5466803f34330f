//! `cargo xtask lab`: runs the one-node cluster.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process;

use anyhow::{Context, Result};
use podvitals_lab::cluster::{self, Lab, Options};

use crate::build;

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Boot the lab, deploy podvitals, and leave both running
    Up {
        #[command(flatten)]
        options: Options,
        /// Deploy nothing
        #[arg(long)]
        bare: bool,
    },
    /// Stop the lab and forget its cluster
    Down,
    /// Rebuild the image and roll it out
    Deploy {
        /// Deploy this static binary instead of building one
        #[arg(long)]
        binary: Option<PathBuf>,
    },
    /// Print the address of podvitals' API: the hub's if there is one, else the agent's
    Url {
        /// The agent's, even if there is a hub
        #[arg(long, conflicts_with = "prometheus")]
        agent: bool,
        /// Prometheus' address instead
        #[arg(long)]
        prometheus: bool,
    },
    /// Print the path of the admin's kubeconfig, which works from the host
    Kubeconfig,
    /// Run kubectl as the cluster's admin
    #[command(disable_help_flag = true)]
    Kubectl {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Run shell text as root on the node
    Node { script: String },
    /// Run a program of the host as root in the lab's network, which reaches the node and every pod
    Run {
        program: OsString,
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    #[command(hide = true)]
    Supervise { dir: PathBuf },
}

pub(crate) fn run(action: Action) -> Result<()> {
    match action {
        Action::Up { options, bare } => {
            let binary = if bare { None } else { Some(build::binary()?) };
            let mut lab = Lab::start(&options)?;
            if let Some(binary) = binary {
                lab.deploy(&binary)?;
            }
            lab.keep()?;
            lab.print_addresses()?;
        }
        Action::Down => cluster::stop()?,
        Action::Deploy { binary } => Lab::running()?.deploy(&binary.map_or_else(build::binary, Ok)?)?,
        Action::Url { agent: true, .. } => println!("{}", Lab::running()?.agent_url()),
        Action::Url { prometheus: true, .. } => println!("{}", Lab::running()?.prometheus_url()),
        Action::Url { .. } => println!("{}", Lab::running()?.url()?),
        Action::Kubeconfig => println!("{}", Lab::running()?.kubeconfig().display()),
        Action::Kubectl { args } => Err(Lab::running()?.kubectl().args(args).exec()).context("cannot run kubectl")?,
        Action::Node { script } => {
            let exit = Lab::running()?.node_stream(&script, io::stdin(), &mut io::stdout())?;
            if !exit.errors.is_empty() {
                eprintln!("{}", exit.errors);
            }
            process::exit(exit.status);
        }
        Action::Run { program, args } => {
            Err(Lab::running()?.inside(program).args(args).exec()).context("cannot enter the lab's network")?;
        }
        Action::Supervise { dir } => cluster::supervise(&dir)?,
    }
    Ok(())
}
