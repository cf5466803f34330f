//! The node's two disks.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::files::pack;
use super::images;
use super::options::Options;
use crate::debian::{self, Kernel};
use crate::shell::{Run, as_root, command};
use crate::{cache, install};

const PACKAGES: &str = "systemd,systemd-sysv,dbus,udev,kmod,mount,e2fsprogs,iproute2,iptables,procps,socat,curl,\
                        containerd,runc,crun,containernetworking-plugins,busybox-static,bpftool";

/// The kernel numbers disks as it happens to find them, so they are mounted by these. `lab-setup` names the second.
pub(super) const ROOT_ID: u32 = 0x1ab0_0001;
const SHARE_ID: u32 = 0x1ab0_0002;

/// Debian with a container runtime, and the files under tests/lab/files/node.
pub(super) fn root() -> Result<PathBuf> {
    let debian = cache::entry("node-packages", (debian::STABLE, PACKAGES), |entry| {
        install::apt(&["mmdebstrap", "debian-archive-keyring"])?;
        install::become_root()?;
        let options = ["--quiet", "--variant=essential", &format!("--include={PACKAGES}"), debian::STABLE];
        as_root("mmdebstrap").args(options).arg(entry.join("root.tar")).arg(debian::ARCHIVE).read().map(drop)
    })?;
    let ours = pack("node", &[])?;

    let entry = cache::entry("node-disk", (debian::STABLE, PACKAGES, &ours), |entry| {
        install::become_root()?;
        let files = entry.join("files");
        fs::create_dir(&files)?;
        as_root("tar").arg("--numeric-owner").arg("-xf").arg(debian.join("root.tar")).arg("-C").arg(&files).read()?;
        as_root("tar").arg("-xC").arg(&files).feed(ours.as_bytes())?;
        format(as_root("mke2fs"), &files, &entry.join("root.img"), ROOT_ID, 8192)
    })?;
    Ok(entry.join("root.img"))
}

/// Writes `share.img` in the lab's directory, with what differs from one lab to the next.
pub(super) fn share(dir: &Path, options: &Options, kernel: &Kernel) -> Result<()> {
    let files = dir.join("share");
    fs::create_dir_all(files.join("bin"))?;
    fs::create_dir_all(files.join("images"))?;
    command("cp").arg("-al").arg(&kernel.modules).arg(files.join("modules")).read()?;
    for program in ["bin/kubelet", "bin/kube-proxy"] {
        fs::copy(dir.join(program), files.join(program))?;
    }
    for name in images::PRELOADED {
        fs::copy(images::archive(name)?, files.join(format!("images/{name}.tar")))?;
    }
    fs::copy(dir.join("inside.kubeconfig"), files.join("kubeconfig"))?;
    fs::write(files.join("options"), options.for_node())?;
    format(command("mke2fs"), &files, &dir.join("share.img"), SHARE_ID, 2048)
}

/// Turns the directory `files` into a disk.
fn format(mut mke2fs: std::process::Command, files: &Path, disk: &Path, id: u32, mebibytes: u32) -> Result<()> {
    fs::write(disk, partition_table(id, mebibytes))?;
    // Linux 5.10 cannot write to a file system with an orphan file, which newer e2fsprogs add unless told what to add.
    let features = "none,has_journal,extent,huge_file,flex_bg,dir_nlink,extra_isize,sparse_super,large_file,filetype,\
                    dir_index,ext_attr";
    mke2fs.args(["-q", "-F", "-t", "ext4", "-O", features, "-E", "nodiscard,offset=1048576", "-d"]).arg(files);
    mke2fs.arg(disk).arg(format!("{mebibytes}M")).read()?;
    fs::File::options().write(true).open(disk)?.set_len(u64::from(mebibytes + 1) << 20)?;
    cache::remove(files)
}

/// A master boot record with one Linux partition, which starts at 1 MiB.
fn partition_table(id: u32, mebibytes: u32) -> [u8; 512] {
    const SECTORS_PER_MEBIBYTE: u32 = 2048;
    let mut sector = [0; 512];
    sector[440..444].copy_from_slice(&id.to_le_bytes());
    sector[450] = 0x83;
    sector[454..458].copy_from_slice(&SECTORS_PER_MEBIBYTE.to_le_bytes());
    sector[458..462].copy_from_slice(&(mebibytes * SECTORS_PER_MEBIBYTE).to_le_bytes());
    sector[510..].copy_from_slice(&[0x55, 0xaa]);
    sector
}
