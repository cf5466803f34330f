//! Files from any Debian suite, unpacked into the cache. The host's own packages are left alone.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::shell::{Run, command};
use crate::{cache, install};

/// The suite that the lab's node, images and tools come from.
pub const STABLE: &str = "trixie";
/// Where the packages come from.
pub const ARCHIVE: &str = "http://deb.debian.org/debian";
/// Where an unpacked tree keeps its libraries.
pub const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";
/// The dynamic loader among them.
pub const LOADER: &str = "ld-linux-x86-64.so.2";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

/// A kernel to boot in QEMU.
pub struct Kernel {
    /// The image for `-kernel`.
    pub image: PathBuf,
    /// What belongs at `/lib/modules`.
    pub modules: PathBuf,
}

/// A suite's cloud kernel for `amd64` or `arm64`: bullseye has 5.10, bookworm 6.1, trixie 6.12, trixie-backports 7.x.
pub fn kernel(suite: &str, architecture: &str) -> Result<Kernel> {
    // 7.x comes in several packages. Without the list in `base`, modprobe fails on a driver that is built in.
    const PARTS: [&str; 4] = ["image", "binary", "modules", "base"];
    let entry = cache::entry(&format!("linux-{suite}-{architecture}"), PARTS, |entry| {
        install::apt(&["kmod"])?;
        let apt = Apt::new(suite, architecture)?;
        let depends = apt.tool("apt-cache").args(["depends", &format!("linux-image-cloud-{architecture}")]).read()?;
        let version = depends
            .split_whitespace()
            .filter_map(|word| word.strip_prefix("linux-image-"))
            .find(|version| version.starts_with(|first: char| first.is_ascii_digit()))
            .with_context(|| format!("{suite} has no cloud kernel"))?;
        let parts = PARTS.map(|part| format!("linux-{part}-{version}"));
        let parts: Vec<_> = parts.iter().map(String::as_str).filter(|part| apt.has(part)).collect();
        let files = apt.state.path().join("files");
        apt.unpack(&parts, &files)?;

        let find = |tests: &[&str]| -> Result<String> {
            Ok(command("find").arg(&files).args(tests).args(["-print", "-quit"]).read()?.trim().to_owned())
        };
        fs::rename(find(&["-name", "vmlinuz*", "-size", "+1M"])?, entry.join("vmlinuz")).context("no kernel image")?;
        fs::create_dir_all(entry.join("lib/modules"))?;
        fs::rename(find(&["-path", &format!("*lib/modules/{version}")])?, entry.join("lib/modules").join(version))?;
        command("depmod").arg("-b").arg(entry).arg(version).read().map(drop)
    })?;
    Ok(Kernel { image: entry.join("vmlinuz"), modules: entry.join("lib/modules") })
}

/// The cached directory `name`, holding the files of exactly these packages, without their dependencies.
pub fn unpack(name: &str, suite: &str, architecture: &str, packages: &[&str]) -> Result<PathBuf> {
    cache::entry(name, (suite, architecture, packages), |entry| Apt::new(suite, architecture)?.unpack(packages, entry))
}

/// The cached directory `name`, holding the files of these packages of [`STABLE`] and of all that they depend on.
pub fn unpack_with_dependencies(name: &str, packages: &[&str]) -> Result<PathBuf> {
    cache::entry(name, packages, |entry| {
        let apt = Apt::new(STABLE, "amd64")?;
        let plan =
            apt.tool("apt-get").args(["install", "--simulate", "--no-install-recommends"]).args(packages).read()?;
        let needed: Vec<_> = plan.lines().filter_map(|line| line.strip_prefix("Inst ")?.split(' ').next()).collect();
        apt.unpack(&needed, entry)
    })
}

/// The words that start a program of such a directory with its own libraries, which may be newer than the host's.
pub fn loader(root: &Path) -> [String; 3] {
    let libraries = root.join(LIBRARIES).display().to_string();
    [format!("{libraries}/{LOADER}"), "--library-path".into(), libraries]
}

/// The directory that holds `prometheus` and `promtool`. Installing the package would start a service on the host.
pub fn prometheus() -> Result<PathBuf> {
    Ok(unpack("prometheus", STABLE, "amd64", &["prometheus", "promtool"])?.join("usr/bin"))
}

/// apt, with a state of its own that knows one suite.
struct Apt {
    state: tempfile::TempDir,
    architecture: String,
}

impl Apt {
    fn new(suite: &str, architecture: &str) -> Result<Self> {
        install::apt(&["debian-archive-keyring"])?;
        let state = tempfile::tempdir_in(cache::dir()?)?;
        fs::create_dir_all(state.path().join("lists/partial"))?;
        fs::write(state.path().join("status"), "")?;
        fs::write(state.path().join("sources.list"), format!("deb [signed-by={KEYRING}] {ARCHIVE} {suite} main\n"))?;
        let apt = Self { state, architecture: architecture.to_owned() };
        apt.tool("apt-get").args(["update", "--error-on=any"]).read()?;
        Ok(apt)
    }

    fn tool(&self, program: &str) -> Command {
        let (state, architecture) = (self.state.path().display(), &self.architecture);
        let mut tool = command(program);
        tool.current_dir(self.state.path()).args([
            format!("-oDir::Etc::SourceList={state}/sources.list"),
            format!("-oDir::State={state}"),
            format!("-oDir::State::status={state}/status"),
            format!("-oDir::Cache={state}"),
            format!("-oAPT::Architecture={architecture}"),
            format!("-oAPT::Architectures={architecture}"),
        ]);
        tool.args(["-oDir::Etc::SourceParts=-", "-oAPT::Sandbox::User=root", "-oAcquire::Retries=3", "-q"]);
        tool
    }

    fn has(&self, package: &str) -> bool {
        self.tool("apt-get").args(["download", "--print-uris", package]).read().is_ok_and(|uris| !uris.is_empty())
    }

    fn unpack(&self, packages: &[&str], into: &Path) -> Result<()> {
        self.tool("apt-get").arg("download").args(packages).read()?;
        for file in fs::read_dir(self.state.path())? {
            let file = file?.path();
            if file.extension().is_some_and(|extension| extension == "deb") {
                command("dpkg-deb").arg("--extract").arg(file).arg(into).read()?;
            }
        }
        Ok(())
    }
}
