//! The images that scenarios run, built from Debian's packages or from Go source.
//!
//! Each is `localhost/NAME:lab` and has busybox and tini.

use std::fs;
use std::hash::Hash;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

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

/// A program of the Go toolchain, in the directory of the `go` image's source.
pub fn go_tool(name: &str) -> Result<Command> {
    let mut tool = command(install::conda("go", &["go-nocgo"])?.join("bin").join(name));
    tool.current_dir(source("images/go")).env("CGO_ENABLED", "0").env("GOCACHE", cache::dir()?.join("go-build"));
    Ok(tool)
}

/// The image's archive, built if need be.
pub(super) fn archive(name: &str) -> Result<PathBuf> {
    let (packages, config) = match name {
        "busybox" => (None, json!({"Cmd": ["sh"]})),
        "pause" => (None, json!({"Cmd": ["tini", "--", "sleep", "2147483647"]})),
        "go" => return build(name, json!({"Entrypoint": ["/bin/app"]}), pack("images/go", &[])?, add_go_program),
        "gunicorn" => (Some("gunicorn"), json!({})),
        "java" => (Some("default-jdk-headless,binutils"), json!({"WorkingDir": "/app"})),
        "nginx" => (Some("nginx"), json!({"Cmd": ["nginx", "-c", "/app/nginx.conf"], "StopSignal": "SIGQUIT"})),
        "node" => (Some("nodejs,npm"), json!({"Cmd": ["npm", "start"], "WorkingDir": "/app"})),
        "systemd" => (Some("systemd"), json!({})),
        _ => bail!("the lab has no image named {name}"),
    };
    let inputs = match packages {
        Some(packages) => Some((packages, pack("images", &["go"])?)),
        None => None,
    };
    build(name, config, inputs, |files| packages.map_or(Ok(()), |packages| add_program(name, packages, files)))
}

/// `add` puts the image's own files beside busybox. It is called again only when `inputs` change.
fn build(name: &str, mut config: Value, inputs: impl Hash, add: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    config["Env"] = json!(["PATH=/usr/bin:/usr/sbin:/bin"]);
    let entry = cache::entry(&format!("image-{name}"), (config.to_string(), inputs), |entry| {
        let files = entry.join("files");
        add_busybox(&files)?;
        add(&files)?;
        oci::Image { name: &reference(name), files: &files, config, compress: false }
            .write(&entry.join("image.tar"))?;
        cache::remove(&files)
    })?;
    Ok(entry.join("image.tar"))
}

fn add_go_program(files: &Path) -> Result<()> {
    let build = ["build", "-trimpath", "-ldflags=-s -w", "-o"];
    go_tool("go")?.args(build).arg(files.join("bin/app")).arg("main.go").read().map(drop)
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
