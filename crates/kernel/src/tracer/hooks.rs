//! Attaching the programs.

use aya::programs::{Program, ProgramError};
use aya::{Btf, Ebpf};
use podvitals_abi::{Attachment, Hook};

use super::privileges::explain;
use crate::{ProbeError, ProbeMode};

/// Attaches every hook that will, and returns those.
pub(super) fn attach_all(object: &mut Ebpf, mode: ProbeMode) -> Result<Vec<Hook>, ProbeError> {
    let btf = Btf::from_sys_fs().map_err(|error| ProbeError::NoBtf(error.to_string()))?;
    let (mut attached, mut failed) = (Vec::new(), Vec::new());
    for &hook in Hook::ALL {
        let is_allowed = mode != ProbeMode::NoFentry || hook.attachment() != Attachment::Fentry;
        if is_allowed && hook.needs().iter().all(|needed| attached.contains(needed)) {
            match attach(hook, object, &btf) {
                Ok(()) => attached.push(hook),
                Err(error) => failed.push((hook, error)),
            }
        }
    }
    let sees_processes = attached.iter().any(|hook| matches!(hook, Hook::Exec | Hook::Exit | Hook::Signal));
    for (hook, error) in failed {
        if !sees_processes {
            return Err(error);
        }
        tracing::warn!(hook = hook.name(), %error, "a hook did not attach; the others go on");
    }
    Ok(attached)
}

fn attach(hook: Hook, object: &mut Ebpf, btf: &Btf) -> Result<(), ProbeError> {
    let target = hook.target();
    let attached = match object.program_mut(target) {
        Some(Program::BtfTracePoint(program)) => program.load(target, btf).and_then(|()| program.attach().map(drop)),
        Some(Program::FEntry(program)) => program.load(target, btf).and_then(|()| program.attach().map(drop)),
        _ => Err(ProgramError::UnexpectedProgramType),
    };
    attached.map_err(|error| explain(&error))
}
