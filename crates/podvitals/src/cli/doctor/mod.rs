//! `doctor`: whether podvitals can do its job on a cluster or a node, and what to do if not.

mod agent;
mod cluster;

use std::path::{Path, PathBuf};

use anyhow::Result;
use podvitals_core::CommandKey;
use podvitals_kernel::{Config, ProbeMode};
use serde::{Deserialize, Serialize};

use super::exit::{Exit, usage};
use super::options::{Connection, Output};
use super::screen::{BOLD, GREEN, Line, RED, YELLOW};
use super::target::Target;

#[derive(clap::Args)]
pub(crate) struct Args {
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

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Check {
    name: String,
    outcome: Outcome,
    /// What was found and, unless it passed, what to do.
    detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Pass,
    Warn,
    Fail,
}

impl Outcome {
    fn of(self, name: impl Into<String>, detail: impl Into<String>) -> Check {
        Check { name: name.into(), outcome: self, detail: detail.into() }
    }
}

pub(super) async fn run(connection: &Connection, args: &Args) -> Result<Exit> {
    let checks = match &args.target {
        None if args.this_node => this_node(if args.no_probe { ProbeMode::Off } else { ProbeMode::Auto }),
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

fn this_node(probe: ProbeMode) -> Vec<Check> {
    // In the agent's pod the node's directories are mounted below /host.
    let pick = |mounted: &str, own: &str| PathBuf::from(if Path::new(mounted).exists() { mounted } else { own });
    let config = Config {
        cgroup_root: pick("/host/cgroup", "/sys/fs/cgroup"),
        container_logs: pick("/host/log/containers", "/var/log/containers"),
        command_key: CommandKey([0; 16]),
        capture_args: false,
        probe,
    };
    let checks = podvitals_kernel::check_node(&config).into_iter().map(|check| {
        let outcome = match check.outcome {
            podvitals_kernel::Outcome::Pass => Outcome::Pass,
            podvitals_kernel::Outcome::Warn => Outcome::Warn,
            podvitals_kernel::Outcome::Fail => Outcome::Fail,
        };
        outcome.of(check.name, check.detail)
    });
    checks.filter(|check| probe != ProbeMode::Off || check.name != "probe").collect()
}
