//! Installing tools from the host's distribution and from conda-forge, only when they are missing.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result};

use crate::shell::{Run, as_root, command};
use crate::{cache, progress};

/// Installs those of the host's packages that it lacks.
pub fn apt(packages: &[&str]) -> Result<()> {
    let listing = command("dpkg-query")
        .args(["--show", "--showformat=${Package} ${db:Status-Status}\n"])
        .args(packages)
        .output()
        .with_context(|| format!("this needs Debian or Ubuntu, to install {}", packages.join(", ")))?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let is_installed = |package: &str| listing.lines().any(|line| line.strip_suffix(" installed") == Some(package));
    let missing: Vec<_> = packages.iter().copied().filter(|package| !is_installed(package)).collect();
    if missing.is_empty() {
        return Ok(());
    }
    // apt waits for a rival's installation, but not for its update.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    become_root()?;
    progress::step(&format!("Installing {}", missing.join(", ")), || {
        let apt_get = || {
            let mut env = as_root("env");
            env.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "-oDPkg::Lock::Timeout=600"]);
            env
        };
        // One unreachable third-party source fails the update, and may not matter.
        let updated = apt_get().arg("update").read();
        let installed = apt_get().args(["install", "--no-install-recommends"]).args(&missing).read();
        installed.map(drop).map_err(|error| match updated {
            Ok(_) => error,
            Err(update_error) => error.context(update_error),
        })
    })
}

/// Lets sudo ask for its password now, where no spinner draws over the question.
pub fn become_root() -> Result<()> {
    progress::suspended(|| as_root("true").run()).context("this step needs root, or sudo")
}

/// The prefix of the cached environment `name`, which holds conda-forge's `packages` (such as `etcd` or `helm=3`).
pub fn conda(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let entry = cache::entry(name, packages, |entry| {
        // Two at once would share one cache of packages.
        static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
        let _turn = ONE_AT_A_TIME.lock();
        command("micromamba").arg("--version").read().with_context(|| {
            format!("micromamba must be on the PATH, to install {} from conda-forge", packages.join(", "))
        })?;
        let create = ["create", "--quiet", "--yes", "--override-channels", "--channel=conda-forge", "--prefix"];
        command("micromamba").args(create).arg(entry.join("env")).args(packages).read().map(drop)
    })?;
    Ok(entry.join("env"))
}

/// The `bin` directory of the cached virtual environment `name`, which holds PyPI's `packages`.
pub fn python(name: &str, packages: &[&str]) -> Result<PathBuf> {
    let fill = |venv: &Path| {
        apt(&["python3-venv"])?;
        command("/usr/bin/python3").args(["-m", "venv"]).arg(venv).read()?;
        command(venv.join("bin/pip")).args(["install", "--quiet"]).args(packages).read().map(drop)
    };
    Ok(cache::entry(name, packages, fill)?.join("bin"))
}
