//! Whether a node can be observed, for `doctor`.

use std::fs;
use std::path::Path;

use crate::cgroup::{Tree, Version};
use crate::tracer::{BTF_PATH, check_capabilities};
use crate::{Config, Health, HookStatus, Method, ProbeError, ProbeMode, Source};

/// One finding about the node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    /// What was looked at, such as `BTF`.
    pub name: String,
    /// How it went.
    pub outcome: Outcome,
    /// What was found and, unless it passed, what to do.
    pub detail: String,
}

/// How a [`Check`] went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// All is well.
    Pass,
    /// The agent runs, and sees less.
    Warn,
    /// The agent sees little or nothing.
    Fail,
}

/// Checks this node. Unless `config` turns the probe off, that loads it for a moment.
pub fn check_node(config: &Config) -> Vec<Check> {
    let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let mut checks = vec![check("kernel", Outcome::Pass, format!("Linux {}", release.trim()))];
    let btf = fs::metadata(BTF_PATH).map_err(|error| ProbeError::NoBtf(error.to_string()));
    checks.push(requirement("BTF", btf.map(drop), BTF_PATH));
    checks.push(requirement("capabilities", check_capabilities(), "enough to load the eBPF probe"));
    checks.push(container_logs(&config.container_logs));
    let probe = if config.probe == ProbeMode::Required { ProbeMode::Auto } else { config.probe };
    match Tree::open(&config.cgroup_root)
        .and_then(|tree| Ok((tree, Source::start(Config { probe, ..config.clone() })?)))
    {
        Ok((tree, source)) => {
            checks.extend(cgroups(&tree));
            checks.extend(hooks(&source.health()));
        }
        Err(error) => checks.push(check("cgroups", Outcome::Fail, error)),
    }
    checks
}

fn check(name: impl Into<String>, outcome: Outcome, detail: impl ToString) -> Check {
    Check { name: name.into(), outcome, detail: detail.to_string() }
}

fn requirement(name: &str, result: Result<(), ProbeError>, found: &str) -> Check {
    result.map_or_else(|error| check(name, Outcome::Fail, error), |()| check(name, Outcome::Pass, found))
}

fn container_logs(directory: &Path) -> Check {
    let (name, path) = ("container names", directory.display());
    match fs::read_dir(directory) {
        Ok(_) => check(name, Outcome::Pass, format!("from {path}")),
        Err(error) => {
            let fix =
                "mount the node's /var/log/containers there, or a container in its postStart hook cannot be identified";
            check(name, Outcome::Warn, format!("cannot list {path} ({error}); {fix}"))
        }
    }
}

fn cgroups(tree: &Tree) -> [Check; 2] {
    let containers = tree.scan();
    let found = format!("{}, with {} containers", tree.version(), containers.len());
    let version = match tree.version() {
        _ if containers.is_empty() => {
            check("cgroups", Outcome::Warn, format!("{found}; in a pod, mount the node's /sys/fs/cgroup, not its own"))
        }
        Version::V1 => check("cgroups", Outcome::Pass, format!("{found}; v1 does not show zombies")),
        Version::V2 => check("cgroups", Outcome::Pass, found),
    };
    let driver = if containers.iter().all(|container| container.owner.is_in_pod) {
        check("cgroup driver", Outcome::Pass, "no container is outside its pod's cgroup")
    } else {
        let detail = "kubelet uses systemd and the runtime cgroupfs, so pod-level limits are not enforced; set \
             SystemdCgroup = true";
        check("cgroup driver", Outcome::Warn, detail)
    };
    [version, driver]
}

fn hooks(health: &Health) -> Vec<Check> {
    let hook = |status: &HookStatus| {
        let name = format!("hook {}", status.hook);
        match (status.attached, status.method) {
            (true, Method::CgroupFiles) => check(name, Outcome::Warn, "from cgroup files, with coarser times"),
            (true, method) => check(name, Outcome::Pass, method),
            (false, Method::Fentry | Method::Fexit) => {
                check(name, Outcome::Warn, "the kernel has no fentry support, and no cgroup file can stand in")
            }
            (false, _) => check(name, Outcome::Fail, "not attached; the agent's log says why"),
        }
    };
    match health.probe_error() {
        Some(error @ ProbeError::Lockdown) => vec![check("lockdown", Outcome::Fail, error)],
        Some(error @ ProbeError::Off) => vec![check("probe", Outcome::Warn, error)],
        Some(error) => vec![check("probe", Outcome::Fail, error)],
        None => {
            let lockdown = check("lockdown", Outcome::Pass, "tracing is allowed");
            [lockdown].into_iter().chain(health.hooks().iter().map(hook)).collect()
        }
    }
}
