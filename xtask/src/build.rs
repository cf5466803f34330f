//! Static release builds.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use podvitals_lab::checkout::{self, cargo};
use podvitals_lab::shell::Run;

pub(crate) const TARGET: &str = "x86_64-unknown-linux-gnu";
pub(crate) const STATIC: &str = "-Ctarget-feature=+crt-static";

/// Builds `podvitals`, with `kubectl-vitals` beside it, and returns its path. Neither needs a library at run time.
pub(crate) fn binary() -> Result<PathBuf> {
    as_released("build", TARGET).arg("--bins").run()?;
    Ok(built("podvitals", TARGET))
}

/// Builds a program of the workspace as the binary is built, so that they share their compiled dependencies.
pub(crate) fn static_program(name: &str, target: &str, flags: &str) -> Result<PathBuf> {
    as_released("build", target).env("RUSTFLAGS", flags).args(["--package", name, "--bin", name]).run()?;
    Ok(built(name, target))
}

fn built(name: &str, target: &str) -> PathBuf {
    checkout::target_dir().join(target).join("release").join(name)
}

/// A command of Cargo's, with the settings of the released binary.
pub(crate) fn as_released(verb: &str, target: &str) -> Command {
    let mut cargo = cargo();
    // Naming the target keeps the flag away from build scripts and macros, which cannot be static.
    cargo.env("RUSTFLAGS", STATIC);
    cargo.args([verb, "--release", "--package", "podvitals", "--target", target]);
    cargo
}
