//! `doctor`: whether podvitals can do its job on a cluster or a node, and what to do if not.

mod agent;
mod cluster;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::exit::{Exit, usage};
use super::options::{Connection, Output};
use super::screen::{BOLD, GREEN, Line, RED, YELLOW};
use super::target::Target;

#[derive(clap::Args)]
pub struct Args {
    /// `node/NAME` looks inside that node's agent as well
    target: Option<Target>,
    /// Check the machine that this runs on, in place of a cluster. That loads the probe for a moment
    #[arg(long, conflicts_with = "target")]
    this_node: bool,
    /// With --this-node, load no probe
    #[arg(long, requires = "this_node")]
    no_probe: bool,
    /// The format
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Output,
}

#[derive(Serialize, Deserialize)]
struct Report {
    checks: Vec<Check>,
}

/// Checks this machine, and loads the eBPF programs for a moment if told to.
pub type NodeChecker = fn(load_ebpf: bool) -> Vec<Check>;

/// One thing that was checked.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    name: String,
    outcome: Outcome,
    /// What was found and, unless it passed, what to do.
    detail: String,
}

/// How a check went.
#[expect(missing_docs, reason = "the names say it all")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Warn,
    Fail,
}

impl Outcome {
    /// A check that went this way.
    pub fn of(self, name: impl Into<String>, detail: impl Into<String>) -> Check {
        Check { name: name.into(), outcome: self, detail: detail.into() }
    }
}

pub(super) async fn run(connection: &Connection, args: &Args, check_node: Option<NodeChecker>) -> Result<Exit> {
    let checks = match &args.target {
        None if args.this_node => check_node
            .context("the plugin cannot check a node: run `podvitals doctor --this-node` there")?(
            !args.no_probe
        ),
        None => cluster::check(connection, None).await?,
        Some(Target::Node(node) | Target::Pod(node)) => cluster::check(connection, Some(node)).await?,
        Some(_) => return Err(usage("doctor checks the cluster, or node/NAME")),
    };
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
