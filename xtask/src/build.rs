//! `cargo xtask build`: the static release binary.

use std::env;
use std::ffi::OsStr;
use std::path::PathBuf;

use anyhow::Result;

use crate::shell::{Run, cargo};

pub(crate) const TARGET: &str = "x86_64-unknown-linux-gnu";

pub(crate) fn run() -> Result<()> {
    crate::probe::object::build()?;
    println!("{}", binary()?.display());
    Ok(())
}

/// Builds the binary, which needs no library at run time, and returns its path.
pub(crate) fn binary() -> Result<PathBuf> {
    static_program("podvitals", TARGET, &[])
}

/// Builds a program of the workspace as the binary is built, so that they share their compiled dependencies.
pub(crate) fn static_program(name: &str, target: &str, variables: &[(&str, &OsStr)]) -> Result<PathBuf> {
    as_released("build", target).envs(variables.iter().copied()).args(["--package", name, "--bin", name]).run()?;
    Ok(target_dir().join(target).join("release").join(name))
}

/// A command of Cargo's, with the settings of the released binary.
pub(crate) fn as_released(verb: &str, target: &str) -> std::process::Command {
    let mut cargo = cargo();
    // Naming the target keeps the flag away from build scripts and macros, which cannot be static.
    cargo.env("RUSTFLAGS", "-Ctarget-feature=+crt-static");
    cargo.args([verb, "--release", "--package", "podvitals", "--target", target]);
    cargo
}

/// Where Cargo puts what it builds.
pub(crate) fn target_dir() -> PathBuf {
    crate::root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}
