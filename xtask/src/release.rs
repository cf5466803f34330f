//! `cargo xtask release`: the files of a release.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout::{self, cargo};
use podvitals_lab::guest::Architecture;
use podvitals_lab::helm::{chart, helm};
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{cache, install, oci};
use serde_json::Value;

use crate::build;
use crate::platform::{Os, Platform};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const KREW_TEMPLATE: &str = include_str!("../../deploy/krew.yaml.in");
const K9S_PLUGIN: &str = "podvitals-k9s.yaml";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address under which the files will be published. With it, a krew manifest is written too
    #[arg(long, value_name = "URL")]
    download_url: Option<String>,
    /// Fail unless this is the workspace's version, with a `v` in front
    #[arg(long)]
    tag: Option<String>,
    /// Build for these alone, such as `darwin-arm64` [default: linux, darwin and windows, for amd64 and arm64]
    #[arg(long, value_name = "OS-ARCH", value_delimiter = ',', value_parser = Platform::parse)]
    platform: Vec<Platform>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(tag) = &args.tag {
        ensure!(tag.strip_prefix('v') == Some(VERSION), "the tag is {tag}, but Cargo.toml says {VERSION}");
    }
    let dir = checkout::target_dir().join("dist");
    cache::renew(&dir)?;
    let platforms = if args.platform.is_empty() { &Platform::ALL[..] } else { &args.platform };
    write_all(&build_all(platforms)?, &dir, args.download_url.as_deref())?;
    println!("{}", dir.display());
    Ok(())
}

/// Every platform builds, and the binary for arm64 gives this machine's answer.
pub(crate) fn check_platforms() -> Result<()> {
    let (binaries, dir) = (build_all(&Platform::ALL)?, tempfile::tempdir()?);
    write_all(&binaries, dir.path(), Some("file:///release"))?;
    install::apt(&["qemu-user"])?;
    let answer = |program: &mut Command| {
        program.current_dir(checkout::root()).args(["replay", "tests/recordings/oom-at-limit.jsonl"]).read()
    };
    let emulated = answer(command("qemu-aarch64").arg(build::binary_for(Platform(Os::Linux, Architecture::Arm64))?))?;
    ensure!(emulated == answer(&mut command(build::binary()?))?, "on arm64 the answer is:\n{emulated}");
    Ok(())
}

fn build_all(platforms: &[Platform]) -> Result<Vec<(Platform, PathBuf)>> {
    platforms.iter().map(|platform| Ok((*platform, build::binary_for(*platform)?))).collect()
}

/// Fills the empty `dir` with a release for this machine alone.
pub(crate) fn write(binary: &Path, dir: &Path, download_url: Option<&str>) -> Result<()> {
    write_all(&[(Platform::HOST, binary.to_owned())], dir, download_url)
}

fn write_all(binaries: &[(Platform, PathBuf)], dir: &Path, download_url: Option<&str>) -> Result<()> {
    let sha256sum = |name: &str| command("sha256sum").current_dir(dir).arg(name).read();
    let (mut sums, mut archives) = (String::new(), Vec::new());
    for (platform, binary) in binaries {
        let name = archive_name(*platform);
        pack(*platform, binary, &dir.join(&name))?;
        let line = sha256sum(&name)?;
        archives.push((*platform, line.split_whitespace().next().context("sha256sum printed nothing")?.to_owned()));
        sums += &line;
    }
    helm()?.arg("package").arg(chart()).arg("--destination").arg(dir).read()?;
    fs::copy(checkout::root().join("deploy").join(K9S_PLUGIN), dir.join(K9S_PLUGIN))?;
    sums.extend([sha256sum(&format!("podvitals-{VERSION}.tgz"))?, sha256sum(K9S_PLUGIN)?]);
    fs::write(dir.join("SHA256SUMS"), sums)?;
    if let Some(url) = download_url {
        fs::write(dir.join("vitals.yaml"), krew_manifest(url, &archives)?)?;
    }
    Ok(())
}

fn archive_name(platform: Platform) -> String {
    format!("podvitals-{VERSION}-{}.tar.gz", platform.name())
}

/// The template's one platform is repeated for each archive and its checksum.
fn krew_manifest(url: &str, archives: &[(Platform, String)]) -> Result<String> {
    let (head, entry) = KREW_TEMPLATE.split_at(KREW_TEMPLATE.find("    - selector:").context("krew has no platform")?);
    let entries = archives.iter().map(|(platform, sha256)| {
        (entry.replace("@OS@", platform.os()).replace("@ARCH@", platform.1.name()))
            .replace("@BIN@", &platform.file("kubectl-vitals"))
            .replace("@SHA256@", sha256)
            .replace("@URL@", &format!("{}/{}", url.trim_end_matches('/'), archive_name(*platform)))
    });
    Ok(head.replace("@VERSION@", VERSION) + &entries.collect::<String>())
}

fn pack(platform: Platform, binary: &Path, archive: &Path) -> Result<()> {
    let files = tempfile::tempdir()?;
    for name in ["podvitals", "kubectl-vitals"].map(|program| platform.file(program)) {
        fs::copy(binary.with_file_name(&name), files.path().join(name))?;
    }
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(checkout::root().join(name), files.path().join(name))?;
    }
    fs::write(files.path().join("LICENSE-THIRD-PARTY"), third_party_licences(platform.target())?)?;
    let tar = archive.with_extension("");
    oci::pack(files.path(), &tar)?;
    command("gzip").arg("--no-name").arg(tar).read().map(drop)
}

/// The licence texts of the crates that the binary links, each once, under the names of the crates that ship it.
fn third_party_licences(target: &str) -> Result<String> {
    let tree = cargo()
        .args(["tree", "--package=podvitals", "--edges=normal,no-proc-macro", "--prefix=none", "--target", target])
        .read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cargo().args(["metadata", "--format-version=1", "--filter-platform", target]).read()?;
    let metadata: Value = serde_json::from_str(&metadata)?;

    let mut crates_by_text = BTreeMap::<String, Vec<String>>::new();
    for package in metadata["packages"].as_array().context("cargo metadata lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        let name = format!("{} v{}", field("name"), field("version"));
        if linked.contains(name.as_str()) {
            let texts = licence_files(&Path::new(field("manifest_path")).with_file_name(""))?;
            let text = if texts.is_empty() { field("license").to_owned() } else { texts.join("\n") };
            crates_by_text.entry(text).or_default().push(name);
        }
    }
    Ok(crates_by_text.iter().map(|(text, crates)| format!("==== {}\n\n{text}\n\n", crates.join(", "))).collect())
}

fn licence_files(dir: &Path) -> Result<Vec<String>> {
    let mut files = fs::read_dir(dir)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_uppercase();
        file.is_file() && ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
    });
    files.sort();
    files.iter().map(|file| Ok(String::from_utf8_lossy(&fs::read(file)?).into_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn krew_gets_each_platforms_own_archive_and_program() {
        let archives = Platform::ALL.map(|platform| (platform, format!("sum-{}", platform.target())));
        let manifest: Value = serde_saphyr::from_str(&krew_manifest("https://host/v/", &archives).unwrap()).unwrap();
        let platforms = manifest["spec"]["platforms"].as_array().unwrap();
        assert!(platforms.len() == 6 && !manifest.to_string().contains('@'), "{manifest}");
        for (os, arch, target, program) in [
            ("linux", "arm64", "aarch64-unknown-linux-gnu", "kubectl-vitals"),
            ("darwin", "arm64", "aarch64-apple-darwin", "kubectl-vitals"),
            ("windows", "amd64", "x86_64-pc-windows-gnullvm", "kubectl-vitals.exe"),
        ] {
            let labels = serde_json::json!({"os": os, "arch": arch});
            let entry = platforms.iter().find(|entry| entry["selector"]["matchLabels"] == labels).unwrap();
            assert_eq!(entry["uri"], format!("https://host/v/podvitals-{VERSION}-{os}-{arch}.tar.gz"));
            assert_eq!(entry["sha256"], format!("sum-{target}"));
            assert_eq!([&entry["bin"], &entry["files"][0]["from"]], [program; 2]);
        }
    }
}
