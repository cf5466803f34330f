//! `cargo xtask release`: the files of a release.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use podvitals_lab::checkout::{self, cargo};
use podvitals_lab::helm::{chart, helm};
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{cache, oci};
use serde_json::Value;

use crate::build;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const KREW_TEMPLATE: &str = include_str!("../../deploy/krew.yaml.in");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The address under which the files will be published. With it, a krew manifest is written too
    #[arg(long, value_name = "URL")]
    download_url: Option<String>,
    /// Fail unless this is the workspace's version, with a `v` in front
    #[arg(long)]
    tag: Option<String>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some(tag) = &args.tag {
        ensure!(tag.strip_prefix('v') == Some(VERSION), "the tag is {tag}, but Cargo.toml says {VERSION}");
    }
    let dir = checkout::target_dir().join("dist");
    cache::renew(&dir)?;
    write(&build::binary()?, &dir, args.download_url.as_deref())?;
    println!("{}", dir.display());
    Ok(())
}

/// Fills the empty `dir`, and returns the path of the archive in it.
pub(crate) fn write(binary: &Path, dir: &Path, download_url: Option<&str>) -> Result<PathBuf> {
    let name = format!("podvitals-{VERSION}-linux-amd64.tar.gz");
    let archive = dir.join(&name);
    pack(binary, &archive)?;
    helm()?.arg("package").arg(chart()).arg("--destination").arg(dir).read()?;
    let sums = command("sha256sum").current_dir(dir).args([&name, &format!("podvitals-{VERSION}.tgz")]).read()?;
    fs::write(dir.join("SHA256SUMS"), &sums)?;
    if let Some(url) = download_url {
        let krew = KREW_TEMPLATE
            .replace("@VERSION@", VERSION)
            .replace("@SHA256@", sums.split_whitespace().next().context("sha256sum printed nothing")?)
            .replace("@URL@", &format!("{}/{name}", url.trim_end_matches('/')));
        fs::write(dir.join("vitals.yaml"), krew)?;
    }
    Ok(archive)
}

fn pack(binary: &Path, archive: &Path) -> Result<()> {
    let files = tempfile::tempdir()?;
    for name in ["podvitals", "kubectl-vitals"] {
        fs::copy(binary.with_file_name(name), files.path().join(name))?;
    }
    for name in ["LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(checkout::root().join(name), files.path().join(name))?;
    }
    fs::write(files.path().join("LICENSE-THIRD-PARTY"), third_party_licences()?)?;
    let tar = archive.with_extension("");
    oci::pack(files.path(), &tar)?;
    command("gzip").arg("--no-name").arg(tar).read().map(drop)
}

/// The licence texts of the crates that the binary links, each once, under the names of the crates that ship it.
fn third_party_licences() -> Result<String> {
    let tree = cargo().args(["tree", "--package=podvitals", "--edges=normal,no-proc-macro", "--prefix=none"]).read()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cargo().args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]).read()?;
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
