//! `doctor --this-node`, the one command that needs the eBPF loader.

use std::path::{Path, PathBuf};

use podvitals_cli::{Check, Outcome};
use podvitals_kernel::{Config, ProbeMode};
use podvitals_model::CommandKey;

/// Checks the machine that this runs on.
pub fn check(load_ebpf: bool) -> Vec<Check> {
    let probe = if load_ebpf { ProbeMode::Auto } else { ProbeMode::Off };
    // In the agent's pod the node's directories are mounted below /host.
    let pick = |mounted: &str, own: &str| PathBuf::from(if Path::new(mounted).exists() { mounted } else { own });
    let config = Config {
        cgroup_root: pick("/host/cgroup", "/sys/fs/cgroup"),
        container_logs: pick("/host/log/containers", "/var/log/containers"),
        command_key: CommandKey([0; 16]),
        capture_args: false,
        probe,
    };
    let checks = podvitals_kernel::check_node(&config)
        .into_iter()
        .filter(|check| load_ebpf || check.name != "probe")
        .map(|check| {
            let outcome = match check.outcome {
                podvitals_kernel::Outcome::Pass => Outcome::Pass,
                podvitals_kernel::Outcome::Warn => Outcome::Warn,
                podvitals_kernel::Outcome::Fail => Outcome::Fail,
            };
            outcome.of(check.name, check.detail)
        });
    checks.collect()
}
