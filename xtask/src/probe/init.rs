//! Building `tests/probe`, the init of the small guests.

use std::path::{Path, PathBuf};

use anyhow::Result;
use podvitals_lab::guest::Architecture;
use podvitals_lab::install;
use podvitals_lab::shell::{Run, command};

use super::object::compiler;
use crate::build;

const PROGRAM: &str = "podvitals-probe-tests";
const ARM64: &str = "aarch64-unknown-linux-gnu";

pub(crate) fn build(architecture: Architecture) -> Result<PathBuf> {
    if architecture == Architecture::Amd64 {
        return build::static_program(PROGRAM, build::TARGET, build::STATIC);
    }
    install::apt(&["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"])?;
    let mut flags = format!("{} -Clinker=aarch64-linux-gnu-gcc", build::STATIC);
    let libraries = command("rustc").args(["--print", "target-libdir", "--target", ARM64]).read()?;
    if !Path::new(libraries.trim()).exists() && command("rustup").args(["target", "add", ARM64]).read().is_err() {
        let sysroot = install::conda("rust-std-arm64", &[&format!("rust-std-{ARM64}={}", compiler("release")?)])?;
        flags += &format!(" --sysroot={}", sysroot.display());
    }
    build::static_program(PROGRAM, ARM64, &flags)
}
