//! What can go wrong, and what to do about it.

use std::io;
use std::path::PathBuf;

/// Why the source cannot run at all.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The path is not the root of a cgroup tree.
    #[error("{} holds no cgroup tree; mount the node's /sys/fs/cgroup there, read-only", .0.display())]
    NoCgroups(PathBuf),
    /// The probe was required and did not load.
    #[error(transparent)]
    Probe(#[from] ProbeError),
    /// The ring buffer cannot be waited on.
    #[error("cannot wait for the eBPF probe's records: {0}")]
    Wait(io::Error),
    /// The source's thread cannot be started, or has died.
    #[error("the thread that reads the kernel's records does not run: {0}")]
    Thread(io::Error),
}

/// Why the probe did not load.
#[derive(Debug, thiserror::Error)]
pub enum ProbeError {
    /// It was not wanted.
    #[error("the eBPF probe is turned off")]
    Off,
    /// The kernel does not describe its types.
    #[error("cannot read the kernel's BTF ({0}); use a kernel built with CONFIG_DEBUG_INFO_BTF, 5.10 or later")]
    NoBtf(String),
    /// The kernel's types are not as any known kernel has them.
    #[error("this kernel's BTF has no {0}; please report that with the kernel's version")]
    UnknownKernel(String),
    /// The process lacks these capabilities.
    #[error("missing {0}; run as uid 0 and add them to securityContext.capabilities")]
    Capabilities(String),
    /// The kernel forbids reading its memory.
    #[error("kernel lockdown is set to confidentiality, which forbids tracing; boot with lockdown=integrity")]
    Lockdown,
    /// A security policy forbids eBPF.
    #[error("bpf() was refused despite the capabilities ({0}); check the pod's seccomp, SELinux and AppArmor profiles")]
    Refused(String),
    /// Anything else.
    #[error("the kernel rejected the eBPF probe: {0}; please report that with the kernel's version")]
    Rejected(String),
}
