//! The web page's checks: ESLint, Prettier, `tsc`, and tests in Chromium.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use podvitals_lab::shell::{Run, command, path_with};
use podvitals_lab::{checkout, install, progress};

use crate::build;

/// The oldest Node.js of each release line that ESLint runs on; any later line will do.
const OLDEST_NODE: [(u32, u32); 3] = [(20, 19), (22, 13), (24, 0)];

/// Lints the page and its tests, and checks the page's types against the OpenAPI document.
pub(crate) fn lint() -> Result<()> {
    let npm = Npm::prepare()?;
    npm.script("lint").run()?;
    npm.script("format").args(["--", "--check"]).run()?;
    npm.script("types").read().map(drop)
}

/// Installs Chromium, and OpenSSL for the hub's certificate, unless they are there.
pub(crate) fn download() -> Result<()> {
    let browser = env::var_os("CHROMIUM").unwrap_or_else(|| "chromium".into());
    if command(browser).arg("--version").read().is_err() {
        install::apt(&["chromium", "fonts-dejavu-core"])?;
    }
    if command("openssl").arg("version").read().is_err() {
        install::apt(&["openssl"])?;
    }
    Ok(())
}

/// Drives Chromium against the release binary as it serves recordings, and as a hub.
pub(crate) fn test() -> Result<()> {
    download()?;
    Npm::prepare()?.script("test").env("PODVITALS", build::binary()?).run()
}

/// npm, in the directory of the browser tests.
struct Npm {
    /// Where Node.js is, if the host's will not do.
    bin: Option<PathBuf>,
}

impl Npm {
    /// Installs Node.js and the locked packages, unless they are there.
    fn prepare() -> Result<Self> {
        let version = command("node").arg("--version").read().unwrap_or_default();
        let host_will_do = is_recent(&version) && command("npm").arg("--version").read().is_ok();
        let bin = if host_will_do { None } else { Some(install::conda("nodejs", &["nodejs=22"])?.join("bin")) };
        let npm = Self { bin };

        let (lock, installed) = (directory().join("package-lock.json"), directory().join("node_modules/.installed"));
        if fs::read(&installed).ok() != Some(fs::read(&lock)?) {
            progress::step("Installing npm packages", || npm.command().args(["ci", "--ignore-scripts"]).read())?;
            fs::copy(lock, installed)?;
        }
        Ok(npm)
    }

    fn script(&self, name: &str) -> Command {
        let mut npm = self.command();
        npm.args(["run", "--silent", name]);
        npm
    }

    fn command(&self) -> Command {
        let mut npm = command("npm");
        npm.current_dir(directory()).envs([("npm_config_audit", "false"), ("npm_config_update_notifier", "false")]);
        if let Some(bin) = &self.bin {
            npm.env("PATH", path_with(bin));
        }
        npm
    }
}

fn directory() -> PathBuf {
    checkout::root().join("tests/browser")
}

/// Judges what `node --version` prints.
fn is_recent(version: &str) -> bool {
    let mut numbers = version.trim_start_matches('v').split('.').map(|number| number.parse().unwrap_or(0));
    let found: (u32, u32) = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0));
    let [.., newest] = OLDEST_NODE;
    found >= newest || OLDEST_NODE.iter().any(|&oldest| found.0 == oldest.0 && found >= oldest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_node_that_eslint_supports_will_do() {
        let versions = ["", "v18.19.0\n", "v20.18.3\n", "v20.20.2\n", "v21.7.0\n", "v22.13.0\n", "v25.1.0\n"];
        assert_eq!(versions.map(is_recent), [false, false, false, true, false, true, true]);
    }
}
