//! Attaching the programs, and arming those that run too often to stay attached.

use aya::programs::links::FdLink;
use aya::programs::{Program, ProgramError};
use aya::{Btf, Ebpf};
use podvitals_abi::{Attachment, Hook};

use super::privileges::explain;
use crate::{ProbeError, ProbeMode};

/// What the running kernel allows.
#[derive(Clone, Copy)]
pub(super) struct Abilities {
    /// It has every field that the flight recorder reads.
    pub(super) can_record: bool,
    /// A program that was detached from a function can be attached again. Before Linux 5.13 it has to be loaded anew,
    /// which takes BTF and its memory, so those stay attached.
    pub(super) can_reattach: bool,
}

pub(super) struct Hooks {
    /// Those that work.
    pub(super) attached: Vec<Hook>,
    /// Those of them that come and go, each with its link while it is there.
    armed: Vec<(Hook, Option<FdLink>)>,
    /// The links of the others.
    _lasting: Vec<FdLink>,
}

impl Hooks {
    /// Attaches every hook that will.
    pub(super) fn attach_all(object: &mut Ebpf, mode: ProbeMode, abilities: Abilities) -> Result<Self, ProbeError> {
        let btf = Btf::from_sys_fs().map_err(|error| ProbeError::NoBtf(error.to_string()))?;
        let (mut attached, mut armed, mut lasting, mut failed) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &hook in Hook::ALL {
            let is_on_function = matches!(hook.attachment(), Attachment::Fentry | Attachment::Fexit);
            let is_allowed =
                (mode != ProbeMode::NoFentry || !is_on_function) && (hook != Hook::Calls || abilities.can_record);
            if !is_allowed || !hook.needs().iter().all(|needed| attached.contains(needed)) {
                continue;
            }
            match load(hook, object, &btf).and_then(|()| attach(hook, object)) {
                Ok(link) if hook.is_armed() && (abilities.can_reattach || !is_on_function) => armed.push((hook, link)),
                Ok(link) => lasting.extend(link),
                Err(error) => {
                    failed.push((hook, explain(&error)));
                    continue;
                }
            }
            attached.push(hook);
        }
        let sees_processes = attached.iter().any(|hook| matches!(hook, Hook::Exec | Hook::Exit | Hook::Signal));
        for (hook, error) in failed {
            if !sees_processes {
                return Err(error);
            }
            tracing::warn!(hook = hook.name(), %error, "a hook did not attach; the others go on");
        }
        Ok(Self { attached, armed, _lasting: lasting })
    }

    /// Attaches the hooks that come and go. It is all or none, since a failure means nothing without what followed it.
    pub(super) fn arm(&mut self, object: &mut Ebpf) -> Result<(), ProbeError> {
        let outcome = self.armed.iter_mut().try_for_each(|(hook, link)| attach(*hook, object).map(|new| *link = new));
        outcome.inspect_err(|_| self.disarm()).map_err(|error| explain(&error))
    }

    pub(super) fn disarm(&mut self) {
        self.armed.iter_mut().rev().for_each(|(_, link)| *link = None);
    }
}

fn load(hook: Hook, object: &mut Ebpf, btf: &Btf) -> Result<(), ProgramError> {
    let target = hook.target();
    match object.program_mut(target) {
        Some(Program::BtfTracePoint(program)) => program.load(target, btf),
        Some(Program::FEntry(program)) => program.load(target, btf),
        Some(Program::FExit(program)) => program.load(target, btf),
        Some(Program::RawTracePoint(program)) => program.load(),
        _ => Err(ProgramError::UnexpectedProgramType),
    }
}

/// One that the loader runs has no link.
fn attach(hook: Hook, object: &mut Ebpf) -> Result<Option<FdLink>, ProgramError> {
    Ok(Some(match object.program_mut(hook.target()) {
        Some(Program::BtfTracePoint(program)) => program.attach().and_then(|id| program.take_link(id))?.into(),
        Some(Program::FEntry(program)) => program.attach().and_then(|id| program.take_link(id))?.into(),
        Some(Program::FExit(program)) => program.attach().and_then(|id| program.take_link(id))?.into(),
        _ => return Ok(None),
    }))
}
