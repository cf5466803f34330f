//! Release builds. Those for Linux are static, and the others need only the system's own libraries.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use podvitals_lab::checkout::{self, cargo};
use podvitals_lab::guest::Architecture;
use podvitals_lab::image;
use podvitals_lab::shell::Run;

use crate::platform::{Os, Platform};
use crate::toolchain;

const STATIC: &str = "-Ctarget-feature=+crt-static";
/// Stubs of the two frameworks that verify certificates, in place of Apple's SDK.
const FRAMEWORKS: &str = "-Lframework=xtask/macos";

/// Builds `podvitals` for this machine, with `kubectl-vitals` and the image's binary beside it, and returns its path.
pub(crate) fn binary() -> Result<PathBuf> {
    binary_for(Platform::HOST)
}

pub(crate) fn binary_for(platform: Platform) -> Result<PathBuf> {
    if platform.0 == Os::Linux {
        as_released("build", platform.1)?.args(["--package", image::SERVER, "--bins"]).run()?;
        return Ok(built(checkout::target_dir(), "podvitals", platform));
    }
    // Apart, since build scripts would otherwise run again whenever the toolchain's settings change.
    let (mut cargo, dir) = (cargo(), checkout::target_dir().join("cross"));
    toolchain::add_zig(&mut cargo)?;
    toolchain::allow_build_std(&mut cargo)?;
    cargo.env("RUSTFLAGS", FRAMEWORKS).args(["zigbuild", "-Zbuild-std=std,panic_abort", "--locked", "--release"]);
    cargo.args(["--package", "podvitals", "--bins", "--target", platform.target(), "--target-dir"]).arg(&dir).run()?;
    Ok(built(dir, "podvitals", platform))
}

/// Builds a program of the workspace as the binary is built, so that they share their compiled dependencies.
pub(crate) fn static_program(name: &str, architecture: Architecture) -> Result<PathBuf> {
    as_released("build", architecture)?.args(["--package", name, "--bin", name]).run()?;
    Ok(built(checkout::target_dir(), name, Platform(Os::Linux, architecture)))
}

fn built(target_dir: PathBuf, name: &str, platform: Platform) -> PathBuf {
    target_dir.join(platform.target()).join("release").join(platform.file(name))
}

/// A command of Cargo's, with the settings of the binary that is released for Linux.
pub(crate) fn as_released(verb: &str, architecture: Architecture) -> Result<Command> {
    let flags = match architecture {
        Architecture::Amd64 => STATIC.to_owned(),
        Architecture::Arm64 => format!("{STATIC} {}", toolchain::arm64_flags()?),
    };
    let mut cargo = cargo();
    // Naming the target keeps the flags away from build scripts and macros, which cannot be static.
    cargo.env("RUSTFLAGS", flags);
    cargo.args([verb, "--release", "--package", "podvitals", "--target", Platform(Os::Linux, architecture).target()]);
    Ok(cargo)
}
