//! What Cargo needs to build for another target than this machine, installed when it is missing.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use podvitals_lab::install;
use podvitals_lab::shell::{Run, command, path_with};

pub(crate) const ARM64: &str = "aarch64-unknown-linux-gnu";
/// Zig has the headers and the system libraries' stubs of macOS and Windows, and cargo-zigbuild makes Cargo use it.
const ZIG: [&str; 2] = ["cargo-zigbuild==0.24.1", "ziglang==0.17.1"];

/// The compiler's flags for [`ARM64`].
pub(crate) fn arm64_flags() -> Result<String> {
    install::apt(&["gcc-aarch64-linux-gnu", "libc6-dev-arm64-cross"])?;
    let mut flags = "-Clinker=aarch64-linux-gnu-gcc".to_owned();
    let libraries = rustc(&["--print", "target-libdir", "--target", ARM64])?;
    if !Path::new(libraries.trim()).exists() && command("rustup").args(["target", "add", ARM64]).read().is_err() {
        let sysroot = install::conda("rust-std-arm64", &[&format!("rust-std-{ARM64}={}", compiler("release")?)])?;
        flags += &format!(" --sysroot={}", sysroot.display());
    }
    Ok(flags)
}

/// Gives Cargo the subcommand `zigbuild`.
pub(crate) fn add_zig(cargo: &mut Command) -> Result<()> {
    cargo.env("PATH", path_with(&install::python("zig", &ZIG)?));
    Ok(())
}

/// Lets Cargo build the standard library from its source, which is unstable.
pub(crate) fn allow_build_std(cargo: &mut Command) -> Result<()> {
    cargo.env("RUSTC_BOOTSTRAP", "1");
    let has_source = || rustc(&["--print", "sysroot"]).is_ok_and(|sysroot| library(Path::new(sysroot.trim())).exists());
    if !has_source() && (command("rustup").args(["component", "add", "rust-src"]).read().is_err() || !has_source()) {
        let prefix = install::conda("rust-src", &[&format!("rust-src={}", compiler("release")?)])?;
        cargo.env("__CARGO_TESTS_ONLY_SRC_ROOT", library(&prefix));
    }
    Ok(())
}

fn library(prefix: &Path) -> PathBuf {
    prefix.join("lib/rustlib/src/rust/library")
}

/// One of the things that the compiler says of itself.
pub(crate) fn compiler(key: &str) -> Result<String> {
    let facts = rustc(&["-vV"])?;
    let value = facts.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(": "));
    Ok(value.with_context(|| format!("rustc does not give its {key}"))?.to_owned())
}

fn rustc(arguments: &[&str]) -> Result<String> {
    command("rustc").args(arguments).read()
}
