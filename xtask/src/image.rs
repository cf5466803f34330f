//! `cargo xtask image`: the static binary as a container image.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::{build, oci};

/// The name under which the plain manifest looks for the image.
pub(crate) const NAME: &str = "localhost/podvitals:dev";

#[derive(clap::Args)]
pub(crate) struct Args {}

pub(crate) fn run(_args: &Args) -> Result<()> {
    println!("{}", archive(&build::binary()?)?.display());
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
