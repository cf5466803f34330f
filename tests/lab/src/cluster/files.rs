//! The files under tests/lab/files, which the lab is built from.

use std::path::PathBuf;

use anyhow::Result;

use crate::checkout;
use crate::shell::{Run, command};

pub(super) fn source(path: &str) -> PathBuf {
    checkout::root().join("tests/lab/files").join(path)
}

/// A directory of text files as a tar archive, the same for every clone and user.
pub(super) fn pack(dir: &str, left_out: &[&str]) -> Result<String> {
    let excludes = left_out.iter().map(|name| format!("--exclude=./{name}"));
    let options = ["--sort=name", "--mtime=@0", "--owner=0", "--group=0", "--mode=u=rwX,go=rX", "-c", "."];
    command("tar").current_dir(source(dir)).args(excludes).args(options).read()
}
