//! A small guest: one of Debian's kernels, and an initramfs whose init is `tests/probe`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use crate::shell::{Run, command, tail};
use crate::{build, cache, debian, install, qemu};

const PROGRAM: &str = "podvitals-probe-tests";
/// What the guest says last when all went well.
const SUCCESS: &str = "guest: done";
const TIME_LIMIT: &str = "600";

/// The files that a guest boots with.
pub(super) struct Initramfs(TempDir);

impl Initramfs {
    /// Holds the tests and busybox, with whatever `add` puts in the tree.
    pub(super) fn new(add: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        install::apt(&["cpio"])?;
        let program = build::static_program(PROGRAM, build::TARGET, &[])?;
        let busybox = debian::unpack("busybox-amd64", debian::STABLE, "amd64", &["busybox-static"])?;
        let initramfs = Self(tempfile::tempdir_in(cache::dir()?)?);
        let tree = initramfs.0.path().join("tree");
        fs::create_dir_all(tree.join("bin"))?;
        fs::copy(program, tree.join("init"))?;
        fs::copy(busybox.join("usr/bin/busybox"), tree.join("bin/busybox"))?;
        add(&tree)?;
        let names = command("find").arg(".").current_dir(&tree).read()?;
        let mut cpio = command("cpio");
        cpio.current_dir(&tree).args(["--create", "--format=newc", "--owner=0:0", "-O"]).arg(initramfs.archive());
        cpio.feed(names.as_bytes())?;
        Ok(initramfs)
    }

    /// Boots `suite`'s kernel with these parameters, and returns what the guest printed.
    pub(super) fn boot(&self, suite: &str, memory_mib: u32, parameters: &str) -> Result<String> {
        let kernel = debian::kernel(suite, "amd64")?;
        let output = command("timeout")
            .args(["--foreground", TIME_LIMIT, qemu::PROGRAM])
            .args(qemu::accelerator()?)
            .args(["-smp", "2", "-m", &memory_mib.to_string()])
            .args(["-display", "none", "-nodefaults", "-no-reboot", "-serial", "stdio", "-append"])
            .arg(format!("console=ttyS0 panic=-1 loglevel=1 mitigations=off cryptomgr.notests {parameters}"))
            .arg("-kernel")
            .arg(kernel.image)
            .arg("-initrd")
            .arg(self.archive())
            .stdin(Stdio::null())
            .output()?;
        let printed = String::from_utf8_lossy(&output.stdout).replace('\r', "");
        let complaint = tail(&String::from_utf8_lossy(&output.stderr));
        ensure!(printed.contains(SUCCESS), "the guest failed ({}):\n{printed}{complaint}", output.status);
        Ok(printed)
    }

    fn archive(&self) -> PathBuf {
        self.0.path().join("initramfs.cpio")
    }
}
