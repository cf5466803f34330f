//! `doctor`: whether podvitals can do its job on a cluster or a node, and what to do if not.

mod agent;
mod check;
mod cluster;
mod delivery;
mod rbac;
mod storage;

use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result};
use check::Report;
pub use check::{Check, NodeChecker, Outcome};

use super::exit::{Exit, conclude, usage};
use super::options::{Connection, Output};
use super::screen::{BOLD, GREEN, Line, RED, YELLOW};
use super::target::Target;

/// The flags of `doctor`.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Args {
    /// `node/NAME` checks that node's agent
    target: Option<Target>,
    /// Check this machine instead of a cluster, which loads the eBPF probe for a moment
    #[arg(long, conflicts_with = "target")]
    this_node: bool,
    /// With --this-node, do not load the eBPF probe
    #[arg(long, requires = "this_node")]
    no_probe: bool,
    /// The format
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

pub(super) async fn run(connection: &Connection, args: &Args, check_node: Option<NodeChecker>) -> Result<Exit> {
    let checks = match &args.target {
        None if args.this_node => match check_node {
            Some(check_node) => check_node(!args.no_probe),
            None => ask_podvitals(args)?,
        },
        None => cluster::check(connection, None).await?,
        Some(Target::Node(node) | Target::Pod(node)) => cluster::check(connection, Some(node)).await?,
        Some(_) => return Err(usage("doctor checks the cluster, or node/NAME")),
    };
    show(args, checks)
}

/// `doctor --this-node`, for a binary that has no other command.
pub fn check_this_node(args: &Args, check_node: NodeChecker) -> ExitCode {
    let refusal = || Err(usage("the image checks only its own node: add --this-node"));
    conclude(if args.this_node { show(args, check_node(!args.no_probe)) } else { refusal() })
}

fn show(args: &Args, checks: Vec<Check>) -> Result<Exit> {
    let report = Report { checks };
    args.output.print(&report, |screen| {
        let width = report.checks.iter().map(|check| check.name.len()).max().unwrap_or(0);
        for Check { name, outcome, detail } in &report.checks {
            let mark = match outcome {
                Outcome::Pass => Line::of(GREEN.bold(), "✓ "),
                Outcome::Warn => Line::of(YELLOW.bold(), "! "),
                Outcome::Fail => Line::of(RED.bold(), "✗ "),
            };
            screen.hanging(mark.add(BOLD, name).pad(width + 4), Line::plain(detail));
        }
    })?;
    Ok(if report.checks.iter().any(|check| check.outcome == Outcome::Fail) { Exit::Unhealthy } else { Exit::Answered })
}

/// The plugin links no eBPF loader, so it leaves this machine's checks to the binary that does.
fn ask_podvitals(args: &Args) -> Result<Vec<Check>> {
    anyhow::ensure!(
        cfg!(target_os = "linux"),
        "podvitals observes only Linux nodes, and this machine does not run Linux"
    );
    let mut podvitals = Command::new("podvitals");
    podvitals.args(["doctor", "--this-node", "--output=json"]).args(args.no_probe.then_some("--no-probe"));
    let output = podvitals.stderr(Stdio::inherit()).output().context("--this-node needs `podvitals` on the PATH")?;
    Ok(serde_json::from_slice::<Report>(&output.stdout).context("cannot read the answer of `podvitals`")?.checks)
}
