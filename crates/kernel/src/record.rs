//! What the records of several collectors are made of, in the model's terms.

use std::borrow::Cow;

use podvitals_abi::{self as abi, Plain};
use podvitals_model::Name;
use podvitals_model::observation::{Process, Role};

use crate::clock::Clock;

pub(crate) fn read<T: Plain>(bytes: &[u8]) -> Option<T> {
    Some(T::read(bytes)?.0)
}

pub(crate) fn process(process: &abi::Process, clock: &Clock) -> Option<Process> {
    let role = match abi::Role::from_code(process.role)? {
        abi::Role::Init => Role::Init,
        abi::Role::Child => Role::Child,
        abi::Role::ExecSession => Role::ExecSession,
        abi::Role::ExecChild => Role::ExecChild,
        abi::Role::Runtime => Role::Runtime,
    };
    let started = clock.wall(process.started);
    Some(Process { pid: process.pid, inner_pid: process.inner_pid, name: name(process.name), role, started })
}

/// A C string.
pub(crate) fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(until_nul(bytes))
}

pub(crate) fn name(comm: abi::Comm) -> Name {
    text(comm.map(u64::to_ne_bytes).as_flattened()).into()
}

pub(crate) fn until_nul(bytes: &[u8]) -> &[u8] {
    bytes.split(|byte| *byte == 0).next().unwrap_or_default()
}
