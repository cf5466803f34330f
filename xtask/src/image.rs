//! `cargo xtask image`: the static binary as a container image.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::deploy::registry;
use crate::shell::command;
use crate::{build, oci};

/// The name under which the plain manifest looks for the image.
pub(crate) const NAME: &str = "localhost/podvitals:dev";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Also publish it as REGISTRY/NAME:TAG, and print that with its digest
    #[arg(long, value_name = "REF")]
    push: Option<String>,
    /// Accept a registry that speaks plain HTTP or has an unknown certificate
    #[arg(long, requires = "push")]
    insecure: bool,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let archive = archive(&build::binary()?)?;
    match &args.push {
        Some(reference) => println!("{}", registry::push(command("skopeo"), &archive, reference, args.insecure)?),
        None => println!("{}", archive.display()),
    }
    Ok(())
}

/// Packs `binary` as the image's only file, and returns the archive's path.
pub(crate) fn archive(binary: &Path) -> Result<PathBuf> {
    let files = tempfile::tempdir()?;
    fs::copy(binary, files.path().join("podvitals"))?;
    let archive = build::target_dir().join("podvitals-image.tar");
    let config = json!({"Entrypoint": ["/podvitals"]});
    oci::Image { name: NAME, files: files.path(), config, compress: true }.write(&archive)?;
    Ok(archive)
}
