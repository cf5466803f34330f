//! The probe's object file. It is committed, so that only those who change the probe need its toolchain.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout::{self, cargo, root};
use podvitals_lab::shell::{Run, command, path_with};
use podvitals_lab::{cache, install};

use crate::toolchain::{allow_build_std, compiler};

const OBJECT: &str = "crates/kernel/probe.bpf.o";
/// The hashes of the object and of all that it was built from.
const SUMS: &str = "crates/kernel/probe.sha256";
const SOURCES: [&str; 5] = ["crates/abi/src", "ebpf/src", "ebpf/.cargo", "ebpf/Cargo.toml", "ebpf/Cargo.lock"];
const LINKER_VERSION: &str = "0.13.0";

/// Builds the object again if its source has changed.
pub(crate) fn build() -> Result<()> {
    if is_fresh()? {
        return Ok(());
    }
    probe_cargo("build")?.envs(linker()?.map(|dir| ("PATH", path_with(&dir)))).run()?;
    fs::copy(target_dir().join("bpfel-unknown-none/release/podvitals-probe"), root().join(OBJECT))?;
    Ok(fs::write(root().join(SUMS), sums()?)?)
}

/// The object is fresh, and its source passes the linters. None of that takes the linker.
pub(crate) fn check() -> Result<()> {
    ensure!(is_fresh()?, "{OBJECT} is older than its source; run `cargo xtask build`, and commit it with {SUMS}");
    cargo().args(["fmt", "--check", "--manifest-path", "ebpf/Cargo.toml"]).run()?;
    probe_cargo("clippy")?.args(["--", "-Dwarnings"]).run()
}

fn is_fresh() -> Result<bool> {
    Ok(fs::read_to_string(root().join(SUMS)).ok() == Some(sums()?))
}

fn sums() -> Result<String> {
    let found = command("find").current_dir(root()).args(SOURCES).args(["-type", "f"]).read()?;
    let mut files: Vec<_> = found.lines().chain([OBJECT]).collect();
    files.sort_unstable();
    command("sha256sum").current_dir(root()).args(files).read()
}

fn target_dir() -> PathBuf {
    checkout::target_dir().join("probe")
}

/// Cargo in `ebpf/`. The BPF target has no prebuilt `core`.
fn probe_cargo(subcommand: &str) -> Result<Command> {
    let mut cargo = cargo();
    cargo.current_dir(root().join("ebpf")).env_remove("RUSTFLAGS");
    cargo.args([subcommand, "--quiet", "--locked", "--release", "--target-dir"]).arg(target_dir());
    allow_build_std(&mut cargo)?;
    Ok(cargo)
}

/// Installs bpf-linker unless it is on the path, and returns the directory to add to that. It reads the compiler's
/// bitcode, so it needs the same major version of LLVM.
fn linker() -> Result<Option<PathBuf>> {
    if command("bpf-linker").arg("--version").read().is_ok() {
        return Ok(None);
    }
    let version = compiler("LLVM version")?;
    let llvm = version.split('.').next().unwrap_or_default();
    let entry = cache::entry("bpf-linker", (LINKER_VERSION, llvm), |entry| {
        install::apt(&[&format!("llvm-{llvm}-dev"), &format!("libpolly-{llvm}-dev")]).with_context(|| {
            format!("bpf-linker needs LLVM {llvm}, which apt.llvm.org has if your distribution does not")
        })?;
        let mut install = cargo();
        install.env("PATH", path_with(format!("/usr/lib/llvm-{llvm}/bin").as_ref()));
        install.args(["install", "bpf-linker", "--version", LINKER_VERSION, "--locked", "--no-default-features"]);
        install.args(["--features", &format!("llvm-{llvm}"), "--root"]).arg(entry).read().map(drop)
    })?;
    Ok(Some(entry.join("bin")))
}
