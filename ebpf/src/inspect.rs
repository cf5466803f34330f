//! What a container's threads and sockets are doing. The loader runs this for one at a time, and no event does.
//!
//! A task iterator would show only the loader's own PID namespace. No lock is held here, so each step checks that
//! its thread is still the container's.

use aya_ebpf::helpers::generated::{bpf_jiffies64, bpf_ktime_get_ns, bpf_probe_read_kernel};
use aya_ebpf::macros::map;
use aya_ebpf::maps::Array;
use aya_ebpf::programs::RawTracePointContext;
use podvitals_abi::{
    Field, INSPECTED_FILES, Inspected, InspectedSocket, InspectedThread, Inspection, REGISTERS_OFFSET, Step,
};

use crate::container::{self, Found};
use crate::kernel::{Access, Probed, Socket, Struct, Task};
use crate::recorder::RECORDING;
use crate::role;

const AF_INET: u16 = 2;
const AF_INET6: u16 = 10;
const IPPROTO_MPTCP: u16 = 262;
const LISTEN: u8 = 10;

#[map]
static INSPECTION: Array<Inspection> = Array::with_max_entries(1, 0);

/// The macro's programs all return 0.
#[unsafe(no_mangle)]
#[unsafe(link_section = "raw_tp")]
fn inspect(context: *mut core::ffi::c_void) -> u32 {
    step(&RawTracePointContext::new(context)).map_or(0, |inspected| inspected as u32)
}

fn step(context: &RawTracePointContext) -> Option<Inspected> {
    let (cgroup, link) = (context.arg::<u64>(1), context.arg::<u64>(2));
    let state = container::get(cgroup)?;
    let init = Task::<Probed>(Struct::at(state.init_task as *const _));
    let head = init.neighbours().filter(|_| init.pid() == state.init_pid && init.started() == state.init_started)?;
    let link = if link == 0 { Probed::read(head) } else { link };
    if link == head as u64 {
        return Some(Inspected::End);
    }
    let thread = Some(Task(Struct::around(link, Field::TaskCgroupsLink))).filter(|it| it.neighbours() == Some(head))?;
    // SAFETY: the map's memory is never freed, and the loader takes one step at a time.
    let inspection = unsafe { &mut *INSPECTION.get_ptr_mut(0)? };
    match Step::from_code(context.arg::<u64>(0))? {
        Step::Thread => describe_thread(thread, link, &container::of(thread)?, &mut inspection.thread),
        Step::Socket => describe_socket(thread.file(context.arg(3))?.socket()?, &mut inspection.socket),
    }
}

fn describe_thread(
    thread: Task<Probed>,
    link: u64,
    container: &Found,
    into: &mut InspectedThread,
) -> Option<Inspected> {
    let process = thread.leader()?;
    (into.link, into.next) = (link, Probed::read(link as *const u8));
    (into.name, into.pid, into.state) = (process.name(), process.pid(), thread.0.get(Field::TaskState));
    let offset = *RECORDING.get(REGISTERS_OFFSET).filter(|offset| **offset != 0)?;
    let registers = Struct::<Probed>::at(thread.0.get::<u64>(Field::TaskStack).wrapping_add(offset) as *const _);
    into.syscall = registers.get(Field::RegistersSyscall);
    let [first, second, third, fourth] = &mut into.arguments;
    (*first, *second) = (registers.get(Field::RegistersFirst), registers.get(Field::RegistersSecond));
    (*third, *fourth) = (registers.get(Field::RegistersThird), registers.get(Field::RegistersFourth));
    into.table_size = 0;
    if let Some(table) = thread.descriptors() {
        into.table_size = table.get::<u32>(Field::TableSize).into();
        let (size, bits) = (into.table_size.min(INSPECTED_FILES as u64) / 8, table.get::<u64>(Field::TableOpen));
        // SAFETY: the helper checks the source, and the size is within the destination.
        unsafe { bpf_probe_read_kernel(into.open.as_mut_ptr().cast(), size as u32, bits as *const _) };
    }
    into.role = role::of(process, container)? as u32;
    Some(Inspected::Described)
}

fn describe_socket(socket: Socket<Probed>, into: &mut InspectedSocket) -> Option<Inspected> {
    // Go's servers listen with Multipath TCP, and their plain clients get plain sockets.
    let listens = socket.0.get::<u16>(Field::SocketProtocol) == IPPROTO_MPTCP && socket.state() == LISTEN;
    if !matches!(socket.0.get(Field::SocketFamily), AF_INET | AF_INET6) || !(socket.is_tcp() || listens) {
        return None;
    }
    // SAFETY: the helpers take no arguments.
    let (jiffies, millis) = unsafe { (bpf_jiffies64() as u32, (bpf_ktime_get_ns() / 1_000_000) as u32) };
    (into.local, into.local_port, into.state) = (socket.address()?, socket.port(), socket.state().into());
    (into.peer, into.peer_port) = (socket.peer()?, socket.peer_port());
    (into.sent, into.received) = (socket.0.get(Field::TcpSent), socket.0.get(Field::TcpReceived));
    into.since_sent = jiffies.wrapping_sub(socket.0.get(Field::TcpLastSent));
    into.since_received = jiffies.wrapping_sub(socket.0.get(Field::TcpLastReceived));
    into.connecting = millis.wrapping_sub(socket.0.get(Field::TcpFirstTry));
    into.backlog = socket.0.get(Field::SocketBacklog);
    Some(Inspected::Described)
}
