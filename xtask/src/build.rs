//! `cargo xtask build`: the static release binary.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::shell::{Run, cargo};

const TARGET: &str = "x86_64-unknown-linux-gnu";

pub(crate) fn run() -> Result<()> {
    println!("{}", binary()?.display());
    Ok(())
}

/// Builds the binary, which needs no library at run time, and returns its path.
pub(crate) fn binary() -> Result<PathBuf> {
    // Naming the target keeps the flag away from build scripts and macros, which cannot be static.
    cargo()
        .env("RUSTFLAGS", "-Ctarget-feature=+crt-static")
        .args(["build", "--release", "--package", "podvitals", "--target", TARGET])
        .run()?;
    Ok(target_dir().join(TARGET).join("release/podvitals"))
}

/// Where Cargo puts what it builds.
pub(crate) fn target_dir() -> PathBuf {
    crate::root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}
