//! The images that scenarios run, built from Debian's packages. Each is `localhost/NAME:lab`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use crate::shell::{Run, command};
use crate::{cache, debian, oci};

/// The node has these from the start.
pub(super) const PRELOADED: [&str; 2] = ["busybox", "pause"];

pub(crate) fn reference(name: &str) -> String {
    format!("localhost/{name}:lab")
}

/// The image's archive, built if need be.
pub(super) fn archive(name: &str) -> Result<PathBuf> {
    let mut config = match name {
        "busybox" => json!({"Cmd": ["sh"]}),
        "pause" => json!({"Cmd": ["tini", "--", "sleep", "2147483647"]}),
        _ => bail!("the lab has no image named {name}"),
    };
    config["Env"] = json!(["PATH=/bin"]);
    let entry = cache::entry(&format!("image-{name}"), config.to_string(), |entry| build(name, config, entry))?;
    Ok(entry.join("image.tar"))
}

fn build(name: &str, config: Value, entry: &Path) -> Result<()> {
    let files = entry.join("files");
    add_busybox(&files)?;
    oci::Image { name: &reference(name), files: &files, config, compress: false }.write(&entry.join("image.tar"))?;
    cache::remove(&files)
}

fn add_busybox(files: &Path) -> Result<()> {
    let programs = debian::unpack("busybox", debian::STABLE, "amd64", &["busybox-static", "tini"])?.join("usr/bin");
    for dir in ["bin", "etc", "tmp"] {
        fs::create_dir_all(files.join(dir))?;
    }
    fs::copy(programs.join("busybox"), files.join("bin/busybox"))?;
    fs::copy(programs.join("tini-static"), files.join("bin/tini"))?;
    for applet in command(programs.join("busybox")).arg("--list").read()?.lines().filter(|name| *name != "busybox") {
        symlink("busybox", files.join("bin").join(applet))?;
    }
    Ok(())
}
