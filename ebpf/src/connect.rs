//! TCP connections that fail. A call to `connect` often returns before its outcome, which comes in an interrupt.
//!
//! The hook on states sees every connection, and is armed. The two others run only for a failure, and are always there.

use aya_ebpf::EbpfContext;
use aya_ebpf::macros::{btf_tracepoint, fentry, map};
use aya_ebpf::maps::Array;
use aya_ebpf::programs::{BtfTracePointContext, FEntryContext};
use podvitals_abi::{Call, Comm, Container, Field, IS_ADDRESS, Lane, Plain, Role, UNWATCHED};

use crate::container;
use crate::errno::{CONNREFUSED, HOSTUNREACH, NETUNREACH, TIMEDOUT};
use crate::kernel::{Socket, Struct, Typed, now, raw_argument};
use crate::recorder::{self, Author, Draft};

const ESTABLISHED: u32 = 1;
const SYN_SENT: u32 = 2;
/// A client that races two addresses drops the slower within this many nanoseconds, and tries the next of a list.
const FALLBACK: u64 = 500_000_000;
const SLOTS: u32 = 1024;

/// The sockets that are connecting, by a hash of their address. One that is pushed out is known by its cgroup alone.
#[map]
static CONNECTING: Array<Attempt> = Array::with_max_entries(SLOTS, 0);

#[repr(C)]
struct Attempt {
    socket: u64,
    began: u64,
    container: u64,
    name: Comm,
    pid: u32,
    user: u32,
    role: u64,
}

#[btf_tracepoint]
fn inet_sock_set_state(context: BtfTracePointContext) {
    let (old, new) = (context.arg::<u32>(1), context.arg::<u32>(2));
    if new == SYN_SENT {
        on_start(&context);
    } else if old == SYN_SENT {
        on_outcome(&context, new);
    }
}

#[btf_tracepoint]
fn tcp_retransmit_skb(context: BtfTracePointContext) {
    let socket = Socket::<Typed>(Struct::at(context.arg(0)));
    if u32::from(socket.state()) == SYN_SENT {
        fail(Author::Retransmit, socket, attempt(context.as_ptr()), TIMEDOUT);
    }
}

#[fentry]
fn sock_def_error_report(context: FEntryContext) {
    let socket = Socket::<Typed>(Struct::at(context.arg(0)));
    let errno = socket.0.get::<u16>(Field::SocketError);
    if matches!(errno, CONNREFUSED | HOSTUNREACH | NETUNREACH) && socket.is_tcp() && !recorder::is_armed() {
        fail(Author::SocketError, socket, None, errno);
    }
}

/// Makes an address the draft's text and key.
pub fn set_address(draft: &mut Draft, address: [u32; 4], port: u16) {
    let word = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let (front, back, failure) = (word(address[0], address[1]), word(address[2], address[3]), &mut draft.failure);
    (failure.text[0], failure.text[1], failure.text[2]) = (front, back, port.into());
    failure.key = (front.wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ back).rotate_left(16) ^ u64::from(port);
    failure.flags |= IS_ADDRESS;
}

/// The slot of the socket that is a hook's first argument, and that socket's address.
fn slot(context: *const core::ffi::c_void) -> Option<(&'static mut Attempt, u64)> {
    let socket = raw_argument(context, 0);
    let index = (socket.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32 % SLOTS;
    // SAFETY: the map's memory is never freed, and any bytes are an `Attempt`.
    Some((unsafe { &mut *CONNECTING.get_ptr_mut(index)? }, socket))
}

fn attempt(context: *const core::ffi::c_void) -> Option<&'static mut Attempt> {
    slot(context).filter(|(attempt, socket)| attempt.socket == *socket).map(|(attempt, _)| attempt)
}

fn on_start(context: &BtfTracePointContext) -> Option<()> {
    let (draft, (attempt, socket)) = (Draft::of(Author::Connect)?, slot(context.as_ptr())?);
    if draft.identify(false).is_none() {
        // The hooks may have been detached before the last socket at this address had its outcome.
        attempt.socket = if attempt.socket == socket { 0 } else { attempt.socket };
        return None;
    }
    let (who, container) = (&draft.failure, draft.container);
    let (name, pid, user, role) = (who.name, who.pid, who.user, who.role.into());
    *attempt = Attempt { socket, began: now(), container, name, pid, user, role };
    Some(())
}

fn on_outcome(context: &BtfTracePointContext, state: u32) -> Option<()> {
    let (socket, mut attempt) = (Socket::<Typed>(Struct::at(context.arg(0))), attempt(context.as_ptr()));
    attempt.iter_mut().for_each(|attempt| attempt.socket = 0);
    if state != ESTABLISHED {
        let errno = match (socket.0.get::<u16>(Field::SocketError), socket.0.get::<u16>(Field::SocketSoftError)) {
            (0, 0) if attempt.as_ref().is_none_or(|attempt| now() < attempt.began + FALLBACK) => return None,
            (0, 0) => TIMEDOUT,
            (0, errno) | (errno, _) => errno,
        };
        return fail(Author::Connect, socket, attempt, errno);
    }
    let draft = Draft::of(Author::Connect)?;
    let container = owner(draft, socket, attempt).filter(|container| container.work_wanted != 0)?;
    set_address(draft, socket.peer()?, socket.peer_port());
    let (key, port, time) = (draft.failure.key, draft.failure.text[2], now());
    draft.recover(Lane::Network.places(), |failure| {
        failure.call == Call::Connect as u8
            && (failure.key == key || failure.text[2] == port && time < failure.last + FALLBACK)
    });
    draft.count_work(container);
    Some(())
}

fn fail(author: Author, socket: Socket<Typed>, attempt: Option<&mut Attempt>, errno: u16) -> Option<()> {
    let draft = Draft::of(author)?;
    let container = owner(draft, socket, attempt)?;
    draft.begin(Call::Connect, errno);
    draft.failure.flags = if recorder::is_armed() { 0 } else { UNWATCHED };
    set_address(draft, socket.peer()?, socket.peer_port());
    draft.record(Lane::Network, container);
    Some(())
}

/// Fills in whose socket it is.
fn owner(draft: &mut Draft, socket: Socket<Typed>, attempt: Option<&mut Attempt>) -> Option<&'static mut Container> {
    let who = &mut draft.failure;
    if let Some(attempt) = attempt {
        (who.name, who.pid, who.user, who.role) = (attempt.name, attempt.pid, attempt.user, attempt.role as u8);
        draft.container = attempt.container;
        return container::get(attempt.container);
    }
    let found = container::around(socket.cgroup()?)?;
    (who.name, who.pid, who.user, who.role) = (Comm::ZERO, 0, 0, Role::Child as u8);
    draft.container = found.id;
    Some(found.state)
}
