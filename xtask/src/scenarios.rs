//! `cargo xtask scenarios`: plays the pods under tests/scenarios on the running lab.

use std::fs;

use anyhow::Result;
use podvitals_e2e::scenarios::{self, JOBS};
use podvitals_lab::cluster::Lab;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Play only these
    #[arg(long, num_args = 1.., value_name = "NAME")]
    only: Vec<String>,
    /// Save each recording under tests/recordings
    #[arg(long)]
    record: bool,
    /// The most to play at a time
    #[arg(long, default_value_t = JOBS, value_parser = clap::builder::RangedU64ValueParser::<usize>::new().range(1..))]
    jobs: usize,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let chosen = if args.only.is_empty() { podvitals_scenarios::all()? } else { scenarios::named(&args.only)? };
    let lab = Lab::running()?;
    let outcomes = scenarios::play_all(&lab, &scenarios::playable(&lab, chosen)?, args.jobs, |scenario, outcome| {
        scenarios::print(scenario, outcome)?;
        match &outcome.recording {
            Some(recording) if args.record => Ok(fs::write(scenario.recording(), recording)?),
            _ => Ok(()),
        }
    })?;
    println!("{} of {} right", outcomes.iter().filter(|outcome| outcome.faults.is_empty()).count(), outcomes.len());
    scenarios::ensure_right(&outcomes)
}
