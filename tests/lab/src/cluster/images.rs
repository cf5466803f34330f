//! The images that scenarios run, built from Debian's packages. Each is `localhost/NAME:lab` and has busybox and tini.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::files::{pack, source};
use crate::shell::{Run, as_root, command};
use crate::{cache, debian, install, oci};

/// The node has these from the start.
pub(super) const PRELOADED: [&str; 2] = ["busybox", "pause"];

/// The name under which a pod finds the image.
pub fn reference(name: &str) -> String {
    format!("localhost/{name}:lab")
}

/// The image's archive, built if need be.
pub(super) fn archive(name: &str) -> Result<PathBuf> {
    let (packages, mut config) = match name {
        "busybox" => (None, json!({"Cmd": ["sh"]})),
        "pause" => (None, json!({"Cmd": ["tini", "--", "sleep", "2147483647"]})),
        "gunicorn" => (Some("gunicorn"), json!({})),
        "java" => (Some("default-jdk-headless,binutils"), json!({"WorkingDir": "/app"})),
        "nginx" => (Some("nginx"), json!({"Cmd": ["nginx", "-c", "/app/nginx.conf"], "StopSignal": "SIGQUIT"})),
        "node" => (Some("nodejs,npm"), json!({"Cmd": ["npm", "start"], "WorkingDir": "/app"})),
        "systemd" => (Some("systemd"), json!({})),
        _ => bail!("the lab has no image named {name}"),
    };
    config["Env"] = json!(["PATH=/usr/bin:/usr/sbin:/bin"]);
    let program = match packages {
        Some(packages) => Some((packages, pack("images")?)),
        None => None,
    };
    let entry = cache::entry(&format!("image-{name}"), (config.to_string(), &program), |entry| {
        build(name, packages, config, entry)
    })?;
    Ok(entry.join("image.tar"))
}

fn build(name: &str, packages: Option<&str>, config: Value, entry: &Path) -> Result<()> {
    let files = entry.join("files");
    add_busybox(&files)?;
    if let Some(packages) = packages {
        add_program(name, packages, &files)?;
    }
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

/// Installs `packages` in a throwaway system and takes only what the program needs: an emulated node unpacks slowly.
fn add_program(name: &str, packages: &str, files: &Path) -> Result<()> {
    install::apt(&["mmdebstrap", "debian-archive-keyring"])?;
    install::become_root()?;
    let picked = files.with_extension("tar");
    let hooks = [
        "copy-in images /".to_owned(),
        format!("chroot \"$1\" sh /images/pick.sh {name}"),
        format!("download /picked.tar '{}'", picked.display()),
    ];
    as_root("mmdebstrap")
        .current_dir(source(""))
        .args(["--quiet", "--variant=essential", &format!("--include={packages}")])
        .args(hooks.map(|hook| format!("--customize-hook={hook}")))
        .args([debian::STABLE, "/dev/null", debian::ARCHIVE])
        .read()?;
    command("tar").arg("-xf").arg(&picked).arg("-C").arg(files).read()?;
    Ok(fs::remove_file(picked)?)
}
