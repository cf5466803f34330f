//! What kind of node the lab has.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use crate::debian;

const KUBERNETES: &str = "1.34";

/// What kind of node the lab has.
#[derive(clap::Args, Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Options {
    /// The Debian suite whose kernel boots: bullseye (5.10), bookworm (6.1), trixie (6.12), trixie-backports (7.x)
    #[arg(long, value_name = "SUITE", default_value = debian::STABLE)]
    pub kernel: String,
    /// The cgroup version, with the driver that usually goes with it
    #[arg(long, value_enum, default_value_t)]
    pub cgroups: Cgroups,
    /// The OCI runtime under containerd
    #[arg(long, value_enum, default_value_t)]
    pub runtime: Runtime,
    /// A version that conda-forge has
    #[arg(long, value_name = "VERSION", default_value = KUBERNETES)]
    pub kubernetes: String,
}

/// A version of cgroups.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Cgroups {
    /// With the cgroupfs driver
    V1,
    /// With the systemd driver
    #[default]
    V2,
}

/// An OCI runtime.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ValueEnum)]
pub enum Runtime {
    /// In Go
    #[default]
    Runc,
    /// In C
    Crun,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            kernel: debian::STABLE.into(),
            cgroups: Cgroups::default(),
            runtime: Runtime::default(),
            kubernetes: KUBERNETES.into(),
        }
    }
}

impl Options {
    /// The `y` of Kubernetes `1.y`.
    pub fn kubernetes_minor(&self) -> u32 {
        self.kubernetes.split('.').nth(1).and_then(|minor| minor.parse().ok()).unwrap_or(u32::MAX)
    }

    pub(super) fn kernel_arguments(&self) -> &'static str {
        match self.cgroups {
            Cgroups::V1 => "systemd.unified_cgroup_hierarchy=0 SYSTEMD_CGROUP_ENABLE_LEGACY_FORCE=1",
            Cgroups::V2 => "",
        }
    }

    /// The variables that the node's services read from /share/options.
    pub(super) fn for_node(&self) -> String {
        let runtime = match self.runtime {
            Runtime::Runc => "runc",
            Runtime::Crun => "crun",
        };
        let systemd = self.cgroups == Cgroups::V2;
        let driver = if systemd { "systemd" } else { "cgroupfs" };
        let kubelet = if !systemd && self.kubernetes_minor() >= 35 { "--fail-cgroupv1=false" } else { "" };
        format!("RUNTIME={runtime}\nSYSTEMD_CGROUP={systemd}\nCGROUP_DRIVER={driver}\nKUBELET_ARGS={kubelet}\n")
    }
}
