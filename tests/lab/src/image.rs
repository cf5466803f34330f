//! The static binary as a container image.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::{checkout, oci};

/// The name under which the plain manifest looks for the image.
pub const NAME: &str = "localhost/podvitals:dev";

/// Packs `binary` as the image's only file, and returns the archive's path.
pub fn archive(binary: &Path) -> Result<PathBuf> {
    let files = tempfile::tempdir()?;
    fs::copy(binary, files.path().join("podvitals"))?;
    let archive = checkout::target_dir().join("podvitals-image.tar");
    let config = json!({"Entrypoint": ["/podvitals"]});
    oci::Image { name: NAME, files: files.path(), config, compress: true }.write(&archive)?;
    Ok(archive)
}
