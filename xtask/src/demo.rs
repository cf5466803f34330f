//! `cargo xtask demo`.

use std::thread;

use anyhow::Result;
use podvitals_e2e::{Fixture, demo};
use podvitals_lab::cluster::{Options, Parts};
use podvitals_lab::install;

use crate::build;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Leave the lab up, and print its addresses
    #[arg(long)]
    keep: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    install::become_root()?;
    let binary = thread::scope(|scope| {
        let parts = scope.spawn(|| Parts::fetch(&Options::default()));
        let binary = build::binary();
        parts.join().expect("fetching panicked").and(binary)
    })?;
    let Fixture { mut lab, .. } = Fixture::start(&Options::default(), &binary)?;
    let played = demo::run(&lab, &binary);
    if args.keep {
        lab.keep()?;
        lab.print_addresses()?;
        println!("Ask with `{} list -A --server {}`.", binary.display(), lab.url()?);
        println!("Stop with `cargo xtask lab down`.");
    }
    played
}
