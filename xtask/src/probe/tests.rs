//! `cargo xtask probe-test`: the cases in `tests/probe`, on each kernel.

use anyhow::{Result, ensure};

use super::guest::Initramfs;
use crate::progress;

/// Little enough that a case can run the whole guest out of it.
const MEMORY_MIB: u32 = 384;

/// Each guest's name, Debian suite and kernel parameters. Every test run boots these.
const USUAL: [Guest; 4] = [
    ("5.10-v1", "bullseye", "CGROUP=v1"),
    ("6.1-v2", "bookworm", ""),
    ("6.12-v2", "trixie", "FALLBACKS=1"),
    ("7-v2", "trixie-backports", ""),
];
/// `--matrix` adds these.
const FURTHER: [Guest; 4] = [
    ("5.10-v2", "bullseye", "FALLBACKS=1"),
    ("6.1-v1", "bookworm", "CGROUP=v1 FALLBACKS=1"),
    ("6.12-v1", "trixie", "CGROUP=v1"),
    ("7-v2-fallbacks", "trixie-backports", "FALLBACKS=1"),
];

type Guest = (&'static str, &'static str, &'static str);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The guests to boot, such as `6.12-v2` or `5.10-v1` [default: those of a test run]
    guests: Vec<String>,
    /// Run only the cases whose names hold this word
    #[arg(long, value_name = "WORD", default_value = "")]
    only: String,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let known = [USUAL, FURTHER].concat();
    let names: Vec<_> = known.iter().map(|(name, ..)| *name).collect();
    for guest in &args.guests {
        ensure!(names.contains(&guest.as_str()), "there is no guest {guest}; there are {}", names.join(", "));
    }
    super::object::build()?;
    let chosen: Vec<_> = known.into_iter().filter(|(name, ..)| args.guests.iter().any(|guest| guest == name)).collect();
    boot_all(if chosen.is_empty() { &USUAL } else { &chosen }, &args.only)
}

pub(crate) fn usual() -> Result<()> {
    boot_all(&USUAL, "")
}

fn boot_all(guests: &[Guest], only: &str) -> Result<()> {
    let initramfs = Initramfs::new(|_| Ok(()))?;
    let mut failed = Vec::new();
    for (name, suite, parameters) in guests {
        let boot = || initramfs.boot(suite, MEMORY_MIB, &format!("{parameters} ONLY={only}"));
        match progress::step(&format!("Probe tests on {name}"), boot) {
            Ok(printed) => print!("{printed}"),
            Err(error) => {
                eprintln!("{error:#}");
                failed.push(*name);
            }
        }
    }
    ensure!(failed.is_empty(), "the probe tests failed on {}", failed.join(", "));
    Ok(())
}
