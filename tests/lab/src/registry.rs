//! Publishing the image. skopeo does the talking, with the credentials of `docker login` or `skopeo login`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::install;
use crate::shell::Run;

/// Pushes an image archive through the command `skopeo`, and returns a reference pinned to its digest.
pub fn push(mut skopeo: Command, archive: &Path, reference: &str, insecure: bool) -> Result<String> {
    install::apt(&["skopeo"])?;
    let work = tempfile::tempdir()?;
    let digest = work.path().join("digest");
    // The policy is about signatures on the source, which was built a moment ago.
    skopeo
        .args(["copy", "--all", "--insecure-policy", "--retry-times=2", &format!("--dest-tls-verify={}", !insecure)])
        .arg("--digestfile")
        .arg(&digest)
        .args([format!("oci-archive:{}", archive.display()), format!("docker://{reference}")])
        .read()?;
    Ok(format!("{reference}@{}", fs::read_to_string(digest)?.trim()))
}
