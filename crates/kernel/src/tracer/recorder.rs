//! The flight recorder's side of the tracer: arming it, reading it, and looking at threads.

use aya::programs::{Program, RawTracePointRunOptions, TestRun};
use podvitals_abi::{Hook, IS_ARMED, Inspected, Inspection, Recorder, Step};

use super::state::Tracer;

impl Tracer {
    /// Since when every call has been watched, if it is now.
    pub(crate) fn armed_since(&self) -> Option<u64> {
        self.armed_since
    }

    pub(crate) fn arm(&mut self) {
        if self.armed_since.is_some() || !self.attached().contains(&Hook::Calls) {
            return;
        }
        match self.hooks.arm(&mut self.object) {
            Ok(()) => self.note_armed(),
            Err(error) if !std::mem::replace(&mut self.has_failed_to_arm, true) => {
                tracing::warn!(%error, "cannot watch calls, so some findings will have no cause");
            }
            Err(_) => {}
        }
    }

    pub(super) fn note_armed(&mut self) {
        self.recording.set(IS_ARMED, 1, 0).ok();
        self.armed_since = Some(crate::system::boot_time());
    }

    pub(crate) fn disarm(&mut self) {
        if self.armed_since.take().is_some() {
            self.recording.set(IS_ARMED, 0, 0).ok();
            self.hooks.disarm();
        }
    }

    /// A container has one from its first failure on.
    pub(crate) fn recorder(&self, cgroup: u64) -> Option<Recorder> {
        Some(self.recorders.get(&cgroup, 0).ok()?.0)
    }

    pub(crate) fn drop_recorder(&mut self, cgroup: u64) {
        // It fails only for what is not there.
        self.recorders.remove(&cgroup).ok();
    }

    /// Takes a step of an inspection. Returns nothing if that fails, and then no inspection at the list's end.
    pub(crate) fn inspect(&self, step: Step, cgroup: u64, link: u64, descriptor: u64) -> Option<Option<Inspection>> {
        let Some(Program::RawTracePoint(program)) = self.object.program(Hook::Inspect.target()) else { return None };
        let mut options = RawTracePointRunOptions::new();
        options.args[..4].copy_from_slice(&[step as u64, cgroup, link, descriptor]);
        match Inspected::from_code(program.test_run(options).ok()?.return_value)? {
            Inspected::Described => Some(Some(self.inspection.get(&0, 0).ok()?.0)),
            Inspected::End => Some(None),
        }
    }
}
