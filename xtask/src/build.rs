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
    // Naming the target keeps the flag away from build scripts and macros, which cannot be static.
    cargo()
        .env("RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .envs(variables.iter().copied())
        .args(["build", "--release", "--package", "podvitals", "--package", name, "--bin", name, "--target", target])
        .run()?;
    Ok(target_dir().join(target).join("release").join(name))
}

/// Where Cargo puts what it builds.
pub(crate) fn target_dir() -> PathBuf {
    crate::root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}
