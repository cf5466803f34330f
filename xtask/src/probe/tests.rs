//! `cargo xtask probe-test`: the cases in `tests/probe`, on each kernel.

use anyhow::{Result, ensure};
use podvitals_lab::guest::Architecture::{self, Amd64, Arm64};
use podvitals_lab::guest::Initramfs;
use podvitals_lab::progress;

use super::{init, object};

/// So little memory that a case can run the whole guest out of it.
const HARDWARE: [&str; 4] = ["-smp", "2", "-m", "384"];

/// An emulated guest takes one of the host's cores.
const AT_A_TIME: usize = 2;

/// Every test run boots these. Between them they have both kinds of cgroups, and the fallbacks.
const USUAL: &[Guest] = &[
    ("5.10-v1", Amd64, "bullseye", "CGROUP=v1"),
    ("6.12-v2", Amd64, "trixie", "FALLBACKS=1"),
    ("6.1-v2", Amd64, "bookworm", ""),
    ("7-v2", Amd64, "trixie-backports", ""),
];
/// `cargo xtask test --matrix` adds these. Debian's 6.12 cannot mount cgroup v1's memory controller.
const FURTHER: &[Guest] = &[
    ("5.10-v2", Amd64, "bullseye", "FALLBACKS=1"),
    ("6.1-v1", Amd64, "bookworm", "CGROUP=v1 FALLBACKS=1"),
    ("7-v2-fallbacks", Amd64, "trixie-backports", "FALLBACKS=1"),
    ("6.12-v2-arm64", Arm64, "trixie", "FALLBACKS=1"),
];

/// A name, an architecture, the kernel's Debian suite and its parameters.
type Guest = (&'static str, Architecture, &'static str, &'static str);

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
    object::build()?;
    let chosen: Vec<_> = known.into_iter().filter(|(name, ..)| args.guests.iter().any(|guest| guest == name)).collect();
    boot_all(if chosen.is_empty() { USUAL } else { &chosen }, &args.only)
}

/// Fetches all that [`usual`] boots.
pub(crate) fn download() -> Result<()> {
    USUAL.iter().try_for_each(|(_, architecture, suite, _)| architecture.download(suite))
}

pub(crate) fn usual() -> Result<()> {
    boot_all(USUAL, "")
}

pub(crate) fn further() -> Result<()> {
    boot_all(FURTHER, "")
}

fn boot_all(guests: &[Guest], only: &str) -> Result<()> {
    let mut failed = Vec::new();
    for alike in guests.chunk_by(|one, next| one.1 == next.1) {
        let initramfs = Initramfs::new(alike[0].1, &init::build(alike[0].1)?, |_| Ok(()))?;
        let fails = |(name, _, suite, parameters): &Guest| {
            let boot = || initramfs.boot(suite, &format!("{parameters} ONLY={only}"), &HARDWARE);
            let outcome = progress::step(&format!("Probe tests on {name}"), boot);
            progress::suspended(|| match &outcome {
                Ok(printed) => print!("{printed}"),
                Err(error) => println!("{error:#}"),
            });
            outcome.is_err().then_some(*name)
        };
        let lanes = alike.chunks(alike.len().div_ceil(AT_A_TIME));
        failed.extend(progress::in_parallel(lanes, |lane| lane.iter().filter_map(fails).collect::<Vec<_>>()).concat());
    }
    ensure!(failed.is_empty(), "the probe tests failed on {}", failed.join(", "));
    Ok(())
}
