//! A small guest: one of Debian's kernels, and an initramfs whose init is `tests/probe`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::qemu::Threads;
use crate::shell::{Run, command, tail};
use crate::{cache, debian, install, qemu};

/// What the guest says last when all went well.
const SUCCESS: &str = "guest: done";
/// On a busy host the timer is too late for the kernel's check of it, which would be a panic.
const KERNEL_PARAMETERS: &str = "panic=-1 loglevel=1 mitigations=off cryptomgr.notests no_timer_check";
const TIME_LIMIT: &str = "1200";

/// A guest's CPU.
#[derive(Clone, Copy, PartialEq)]
pub enum Architecture {
    /// x86-64.
    Amd64,
    /// AArch64.
    Arm64,
}

impl Architecture {
    /// As Debian, Go and container images spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Amd64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }

    /// Downloads all that a guest with `suite`'s kernel needs, which booting it would otherwise do.
    pub fn download(self, suite: &str) -> Result<()> {
        self.tools()?;
        self.emulator()?;
        debian::kernel(suite, self.name()).map(drop)
    }

    /// Installs cpio, and returns the tree that holds busybox.
    fn tools(self) -> Result<PathBuf> {
        install::apt(&["cpio"])?;
        let name = self.name();
        debian::unpack(&format!("busybox-{name}"), debian::STABLE, name, &["busybox-static"])
    }

    /// QEMU with its machine, and the name of that machine's console.
    fn emulator(self) -> Result<(Vec<String>, &'static str)> {
        Ok(match self {
            Self::Amd64 => (qemu::amd64(Threads::One)?, "ttyS0"),
            Self::Arm64 => (qemu::arm64()?, "ttyAMA0"),
        })
    }
}

/// The files that a guest boots with.
pub struct Initramfs {
    directory: TempDir,
    architecture: Architecture,
}

impl Initramfs {
    /// Holds the static program `init` and busybox, with whatever `add` puts in the tree.
    pub fn new(architecture: Architecture, init: &Path, add: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let busybox = architecture.tools()?;
        let initramfs = Self { directory: tempfile::tempdir_in(cache::dir()?)?, architecture };
        let tree = initramfs.directory.path().join("tree");
        fs::create_dir_all(tree.join("bin"))?;
        fs::copy(init, tree.join("init"))?;
        fs::copy(busybox.join("usr/bin/busybox"), tree.join("bin/busybox"))?;
        add(&tree)?;
        let names = command("find").arg(".").current_dir(&tree).read()?;
        let mut cpio = command("cpio");
        cpio.current_dir(&tree).args(["--create", "--format=newc", "--owner=0:0", "-O"]).arg(initramfs.archive());
        cpio.feed(names.as_bytes())?;
        Ok(initramfs)
    }

    /// Boots `suite`'s kernel with these parameters and these options of QEMU's, and returns what the guest printed.
    pub fn boot(&self, suite: &str, parameters: &str, hardware: &[&str]) -> Result<String> {
        let kernel = debian::kernel(suite, self.architecture.name())?;
        let (emulator, console) = self.architecture.emulator()?;
        let output = command("timeout")
            .args(["--foreground", TIME_LIMIT])
            .args(emulator)
            .args(hardware)
            .args(["-display", "none", "-nodefaults", "-no-reboot", "-serial", "stdio", "-append"])
            .arg(format!("console={console} {KERNEL_PARAMETERS} {parameters}"))
            .arg("-kernel")
            .arg(kernel.image)
            .arg("-initrd")
            .arg(self.archive())
            .stdin(Stdio::null())
            .output()?;
        let printed = String::from_utf8_lossy(&output.stdout).replace('\r', "");
        let complaint = tail(&String::from_utf8_lossy(&output.stderr));
        ensure!(printed.contains(SUCCESS), "the guest failed ({}):\n{printed}{complaint}", output.status);
        Ok(printed.split(SUCCESS).next().unwrap_or_default().to_owned())
    }

    fn archive(&self) -> PathBuf {
        self.directory.path().join("initramfs.cpio")
    }
}
