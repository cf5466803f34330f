//! What a process's name says about it.

/// Whether it passes no signal on unless its script does.
pub fn is_shell(name: &str) -> bool {
    name.ends_with(".sh") || name.ends_with(".bash") || is_shell_itself(name)
}

/// The same for a program of which it may be known what the kernel loaded to run it.
pub fn runs_in_shell(program: &str, loaded: Option<&str>) -> bool {
    // An emulator of another architecture is loaded in place of a shell as of anything else.
    let telling = loaded.filter(|loaded| !loaded.starts_with("qemu-") && *loaded != "rosetta");
    telling.map_or_else(|| is_shell(program), is_shell_itself)
}

fn is_shell_itself(name: &str) -> bool {
    matches!(name, "sh" | "bash" | "dash" | "ash" | "zsh" | "ksh" | "mksh" | "busybox")
}

/// Whether it is a part of a container runtime, through which kubelet sends its signals.
pub fn is_runtime(name: &str) -> bool {
    const PARTS: [&str; 8] = ["runc", "crun", "youki", "runsc", "containerd", "conmon", "crio", "dockerd"];
    // A runtime that runs a sealed copy of itself is named after the link or descriptor that it ran.
    let is_own_copy = name == "exe" || (!name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit()));
    is_own_copy || name.split(|letter: char| !letter.is_ascii_alphabetic()).any(|word| PARTS.contains(&word))
}

/// Whether it is a runtime, or a RuntimeClass, that runs containers under a kernel of their own.
pub fn is_sandboxing(name: &str) -> bool {
    ["gvisor", "runsc", "kata", "firecracker"].iter().any(|known| name.contains(known))
}

/// Whether it is one of the processes that such a runtime keeps on the node for a pod. An ordinary container can run
/// most of them too.
pub fn is_sandbox_process(name: &str) -> bool {
    // The kernel keeps 15 bytes of a name. gVisor starts its own through /proc/self/exe.
    const STARTS: [&str; 6] = ["qemu-", "cloud-hyperviso", "virtiofsd", "stratovirt", "jailer", "containerd-shim"];
    name == "exe" || is_sandboxing(name) || STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a child is meant to keep running, so that its failure is a fault and not a script's business.
pub fn is_supervised(child: &str, parent: &str) -> bool {
    const SUPERVISORS: [&str; 5] = ["supervisord", "runsv", "s6-supervise", "PM2", "circusd"];
    // Their workers have their name, and run other programs as they please.
    const FORKING_SERVERS: [&str; 4] = ["gunicorn", "uwsgi", "php-fpm", "nginx"];
    SUPERVISORS.iter().any(|known| parent.starts_with(known))
        || FORKING_SERVERS.iter().any(|known| parent.starts_with(known) && child.starts_with(known))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runtimes_are_known_by_whole_words() {
        let runtimes = ["runc", "runc.amd64", "sysbox-runc", "containerd-shim", "memfd:crun_clon", "3"];
        assert!(runtimes.into_iter().all(is_runtime));
        assert!(!["truncate", "crunch", "reaper", "kill", ""].into_iter().any(is_runtime));
    }
}
