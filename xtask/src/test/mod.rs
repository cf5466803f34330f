//! `cargo xtask test`: everything that CI runs.

mod lint;
mod list;
mod report;
mod unit;

use anyhow::Result;
use podvitals_lab::install;

use self::report::Report;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also play every other scenario, and run the slow checks
    #[arg(long)]
    full: bool,
    /// Then play on other kernels, cgroups, runtimes and versions of Kubernetes
    #[arg(long)]
    matrix: bool,
    /// Run only the steps whose names hold one of these words, such as `clippy` or `scenarios`
    #[arg(long, num_args = 1.., value_name = "WORD")]
    only: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let report = Report::new(&args.only);
    if args.only.is_empty() {
        install::become_root()?;
    }
    list::on_the_host(&report);
    list::on_the_lab(&report, args.full);
    if args.matrix {
        list::on_other_labs(&report, args.full);
    }
    report.finish()
}
