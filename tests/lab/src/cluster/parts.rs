//! What a lab is made of: all that is downloaded or built once.

use std::path::PathBuf;

use anyhow::Result;

use super::options::Options;
use super::{disks, images};
use crate::debian::{self, Kernel};
use crate::{install, qemu};

const HOST_PACKAGES: [&str; 5] = ["curl", "e2fsprogs", "iproute2", "openssl", "util-linux"];

/// The programs, the kernel and the root disk of one kind of lab.
pub struct Parts {
    pub(super) kubernetes: PathBuf,
    pub(super) prometheus: PathBuf,
    pub(super) kernel: Kernel,
    pub(super) root_disk: PathBuf,
}

impl Parts {
    /// Takes minutes the first time, much of it waiting for downloads, so it is worth starting beside a build.
    pub fn fetch(options: &Options) -> Result<Self> {
        install::apt(&HOST_PACKAGES)?;
        let version = &options.kubernetes;
        let [server, node, client] = ["server", "node", "client"].map(|part| format!("kubernetes-{part}={version}"));
        let parts = Self {
            kubernetes: install::conda(
                &format!("kubernetes-{version}"),
                &[&server, &node, &client, "etcd", "coredns"],
            )?,
            prometheus: debian::prometheus()?,
            kernel: debian::kernel(&options.kernel, "amd64")?,
            root_disk: disks::root()?,
        };
        images::PRELOADED.into_iter().try_for_each(|name| images::archive(name).map(drop))?;
        qemu::amd64(qemu::Threads::PerCpu)?;
        Ok(parts)
    }
}
