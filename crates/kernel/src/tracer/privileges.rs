//! Why a kernel might refuse the probe.

use std::error::Error;
use std::{fs, io, iter};

use crate::ProbeError;

const SYS_ADMIN: u32 = 21;
const SYS_RESOURCE: u32 = 24;
const NEEDED: [(&str, u32); 2] = [("CAP_BPF", 39), ("CAP_PERFMON", 38)];

/// Fails if the process plainly lacks what it takes.
pub(crate) fn check_capabilities() -> Result<(), ProbeError> {
    let missing: Vec<_> = NEEDED.iter().filter(|(_, number)| lacks(*number)).map(|(name, _)| *name).collect();
    if missing.is_empty() || !lacks(SYS_ADMIN) { Ok(()) } else { Err(ProbeError::Capabilities(missing.join(" and "))) }
}

/// The likeliest reason for an error in loading.
pub(super) fn explain(error: &(dyn Error + 'static)) -> ProbeError {
    let causes = || iter::successors(Some(error), |error| (*error).source());
    let code = causes().find_map(|cause| cause.downcast_ref::<io::Error>()?.raw_os_error());
    let is_denied = matches!(code, Some(libc::EPERM | libc::ENOSYS));
    let text = causes().map(ToString::to_string).collect::<Vec<_>>().join(": ");
    if is_locked_down(&text) {
        ProbeError::Lockdown
    } else if is_denied && counts_maps_as_locked_memory() && lacks(SYS_RESOURCE) {
        ProbeError::Capabilities("CAP_SYS_RESOURCE, which Linux before 5.11 needs".to_owned())
    } else if is_denied || (code == Some(libc::EACCES) && !was_verified(&text)) {
        ProbeError::Refused(last_lines(&text))
    } else {
        ProbeError::Rejected(last_lines(&text))
    }
}

/// SELinux refuses with EACCES, and so does the verifier, but only the verifier ends with a count of instructions.
fn was_verified(verifier_log: &str) -> bool {
    verifier_log.contains(" insns (limit ")
}

/// A pod cannot read the lockdown mode, but it shows in the verifier's not knowing the helpers that read memory.
fn is_locked_down(verifier_log: &str) -> bool {
    ["unknown func bpf_probe_read", "cannot use helper bpf_probe_read"].iter().any(|sign| verifier_log.contains(sign))
}

fn counts_maps_as_locked_memory() -> bool {
    aya::util::KernelVersion::current().is_ok_and(|version| version < aya::util::KernelVersion::new(5, 11, 0))
}

fn lacks(capability: u32) -> bool {
    let status = fs::read_to_string("/proc/thread-self/status").unwrap_or_default();
    let held = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
    held.is_some_and(|held| held >> capability & 1 == 0)
}

/// A verifier's log runs to thousands of lines, and ends with its complaint.
fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(6)..].join("; ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, thiserror::Error)]
    #[error("{0}")]
    struct Failure(&'static str, #[source] io::Error);

    #[test]
    fn eacces_is_a_policy_unless_the_verifier_gave_it() {
        let explained = |text| explain(&Failure(text, io::Error::from_raw_os_error(libc::EACCES)));
        assert!(matches!(explained("failed to create map `RECORDS`"), ProbeError::Refused(_)));
        let log = "R1 invalid mem access 'scalar'\nprocessed 12 insns (limit 1000000) max_states_per_insn 0";
        assert!(matches!(explained(log), ProbeError::Rejected(_)));
    }
}
