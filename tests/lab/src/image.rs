//! The static binary as a container image.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::guest::Architecture;
use crate::{checkout, oci};

/// The name under which the plain manifest looks for the image.
pub const NAME: &str = "localhost/podvitals:dev";

/// What the image holds of a build. It lies beside `podvitals`, and has only the commands that run in the cluster.
pub const SERVER: &str = "podvitals-server";

/// The image of the build that `binary` is from, for amd64.
pub fn archive(binary: &Path) -> Result<PathBuf> {
    archive_of(&[(Architecture::Amd64, binary.to_owned())])
}

/// Packs each build's [`SERVER`] as the only file of its architecture's image, and returns the archive's path.
pub fn archive_of(binaries: &[(Architecture, PathBuf)]) -> Result<PathBuf> {
    let layout = oci::Layout::new()?;
    let mut manifests = Vec::new();
    for (architecture, binary) in binaries {
        let files = tempfile::tempdir()?;
        fs::copy(binary.with_file_name(SERVER), files.path().join("podvitals"))?;
        manifests.push(layout.add_image(*architecture, files.path(), &json!({"Entrypoint": ["/podvitals"]}), true)?);
    }
    let archive = checkout::target_dir().join("podvitals-image.tar");
    layout.write(NAME, &manifests, &archive)?;
    Ok(archive)
}
