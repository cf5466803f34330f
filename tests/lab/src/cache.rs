//! One directory outside the checkout for all that is downloaded or built once, and for the running lab.

use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, path};

use anyhow::{Context, Result, ensure};

use crate::progress;
use crate::shell::{Run, as_root};

const VARIABLE: &str = "PODVITALS_LAB_DIR";
const DEFAULT: &str = "/var/tmp/podvitals-lab";

/// The directory, which only its owner can enter.
pub fn dir() -> Result<PathBuf> {
    let dir = path::absolute(env::var_os(VARIABLE).unwrap_or_else(|| DEFAULT.into()))?;
    let context = || format!("cannot use {}; set {VARIABLE} to another directory", dir.display());
    DirBuilder::new().recursive(true).mode(0o700).create(&dir).with_context(context)?;
    // Root runs programs from here, so a directory that someone else laid out is refused.
    let owner = fs::symlink_metadata(&dir).with_context(context)?.uid();
    let sudo_user = env::var("SUDO_UID").ok().and_then(|uid| uid.parse().ok());
    let is_ours = owner == nix::unistd::geteuid().as_raw() || Some(owner) == sudo_user;
    ensure!(is_ours, "{} belongs to another user; set {VARIABLE} to a directory of your own", dir.display());
    Ok(dir)
}

/// The directory `name`, filled by `fill` the first time and again whenever `inputs` change.
///
/// Other processes wait meanwhile, and an interrupted fill starts afresh.
pub fn entry(name: &str, inputs: impl Hash, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let entries = dir()?.join("cache");
    fs::create_dir_all(&entries)?;
    let (entry, stamp_file) = (entries.join(name), entries.join(format!("{name}.stamp")));
    let lock = File::options().create(true).append(true).open(&stamp_file)?;
    lock.lock()?;

    let mut hasher = DefaultHasher::new();
    inputs.hash(&mut hasher);
    let stamp = format!("{:x}", hasher.finish());
    if !entry.exists() || fs::read_to_string(&stamp_file)? != stamp {
        lock.set_len(0)?;
        renew(&entry)?;
        progress::step(&format!("Preparing {name}"), || fill(&entry))?;
        fs::write(&stamp_file, stamp)?;
    }
    Ok(entry)
}

/// Leaves `dir` empty.
pub fn renew(dir: &Path) -> Result<()> {
    remove(dir)?;
    fs::create_dir_all(dir).with_context(|| format!("cannot create {}", dir.display()))
}

/// Removes a tree if it is there, even one that root wrote.
pub fn remove(dir: &Path) -> Result<()> {
    if dir.exists() {
        // An interrupted bootstrap can leave the host's /dev mounted inside.
        let arguments = ["-rf", "--one-file-system"];
        if crate::shell::command("rm").args(arguments).arg(dir).read().is_err() {
            as_root("rm").args(arguments).arg(dir).read()?;
        }
    }
    Ok(())
}
