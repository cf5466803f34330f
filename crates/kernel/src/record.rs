//! What the records of several collectors are made of, in the model's terms.

use std::borrow::Cow;
use std::net::{Ipv6Addr, SocketAddr};

use podvitals_abi::{self as abi, Plain};
use podvitals_model::Name;
use podvitals_model::observation::{Process, Role};

use crate::clock::Clock;

pub(crate) fn read<T: Plain>(bytes: &[u8]) -> Option<T> {
    Some(T::read(bytes)?.0)
}

pub(crate) fn role(code: impl Into<u64>) -> Option<Role> {
    Some(match abi::Role::from_code(code)? {
        abi::Role::Init => Role::Init,
        abi::Role::Child => Role::Child,
        abi::Role::ExecSession => Role::ExecSession,
        abi::Role::ExecChild => Role::ExecChild,
        abi::Role::Runtime => Role::Runtime,
    })
}

pub(crate) fn process(process: &abi::Process, clock: &Clock) -> Option<Process> {
    let (role, started) = (role(process.role)?, clock.wall(process.started));
    Some(Process { pid: process.pid, inner_pid: process.inner_pid, name: name(process.name), role, started })
}

pub(crate) fn address_bytes(words: [u32; 4]) -> [u8; 16] {
    words.map(u32::to_ne_bytes).as_flattened().try_into().unwrap_or_default()
}

/// From an IPv6 address, or an IPv4 address that is mapped to one.
pub(crate) fn socket_address(address: [u8; 16], port: u16) -> SocketAddr {
    SocketAddr::new(Ipv6Addr::from(address).to_canonical(), port)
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
