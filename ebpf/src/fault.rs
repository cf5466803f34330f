//! Faults that a process has a handler for. A JVM has thousands, so one is reported only if its thread ends badly.

use aya_ebpf::macros::map;
use aya_ebpf::maps::Array;
use podvitals_abi::{Call, Fault, Field, Header, Kind, Lane, Role};

use crate::container::{Found, spend};
use crate::kernel::{Handler, Probed, Struct, Task, Typed, now, setting};
use crate::recorder::{Author, Draft};
use crate::{errno, report, sessions};

const SYS: u32 = 31;
const WINCH: u32 = 28;
/// A fault that its thread returned from is reported for this many nanoseconds.
const RECENT: u64 = 5_000_000_000;
const FAULTS: u8 = 4;
const SLOTS: u32 = 1024;

/// The latest fault of each thread ID modulo the size.
#[map]
static CAUGHT: Array<Caught> = Array::with_max_entries(SLOTS, 0);

#[repr(C)]
struct Caught {
    time: u64,
    address: u64,
    /// The signals that the thread blocked at the time.
    blocked: u64,
    thread: u32,
    signal: u32,
}

impl Caught {
    fn of(thread: u32) -> Option<&'static mut Self> {
        // SAFETY: the map's memory is never freed, and any bytes are a `Caught`.
        CAUGHT.get_ptr_mut(thread % SLOTS).map(|caught| unsafe { &mut *caught })
    }

    /// A handler runs with its own signal blocked, or with all others, until it returns.
    fn is_being_handled(&self, blocked: u64) -> bool {
        blocked & !self.blocked & (1 << (WINCH - 1) | 1 << (self.signal.wrapping_sub(1) & 63)) != 0
    }
}

/// Notes a fault of the current thread. `details` is the signal's `siginfo`, or 0 or 1.
#[inline(never)]
pub fn on_signal(signal: u32, details: u64) {
    note(signal, details);
}

fn note(signal: u32, details: u64) -> Option<()> {
    let (details, thread) = (Struct::<Probed>::at(details as *const _), Task::current());
    // Only the kernel gives a code above 0, and to the thread that is running.
    if setting(|settings| &settings.can_record) == 0 || details.get::<i32>(Field::SignalCode) <= 0 {
        return None;
    }
    if thread.handler(signal)? != Handler::Function {
        let draft = Draft::of(Author::Signal).filter(|_| signal == SYS)?;
        let container = draft.identify(false)?;
        draft.begin(Call::Other, errno::NOSYS);
        (draft.failure.key, draft.failure.syscall) = (SYS.into(), details.get(Field::SeccompSyscall));
        draft.record(Lane::Denied, container);
        return None;
    }
    let (id, blocked) = (thread.thread_id(), thread.blocked());
    // A crash handler faults again as it looks around.
    let caught = Caught::of(id).filter(|caught| caught.thread != id || !caught.is_being_handled(blocked))?;
    *caught = Caught { time: now(), address: details.get(Field::FaultAddress), blocked, thread: id, signal };
    Some(())
}

pub fn on_exit(thread: Task<Typed>, container: &mut Found) -> Option<()> {
    let id = thread.thread_id();
    let caught =
        Caught::of(id).filter(|caught| caught.thread == id && setting(|settings| &settings.can_record) != 0)?;
    caught.thread = 0;
    let (is_in_handler, time, process) = (caught.is_being_handled(thread.blocked()), now(), thread.leader()?);
    // A thread that ends by itself blocks every signal too, and has the status 0.
    let is_telling = thread.0.get::<u32>(Field::TaskExitCode) != 0 && (is_in_handler || time < caught.time + RECENT);
    if !is_telling || caught.time < thread.started() || sessions::contains(process.session()?) {
        return None;
    }
    let role = if process.pid() == container.state.init_pid { Role::Init } else { Role::Child };
    let record = Fault {
        header: Header { kind: Kind::Fault as u64, time: caught.time, cgroup: container.id },
        process: process.process(role)?,
        address: caught.address,
        signal: caught.signal,
        is_in_handler: is_in_handler.into(),
        has_own_stack: (thread.0.get::<u64>(Field::TaskHandlerStack) != 0).into(),
    };
    let [in_handler, others] = &mut container.budgets(time).faults;
    if spend(if is_in_handler { in_handler } else { others }, FAULTS) {
        report::send(&record);
    } else {
        container.skip();
    }
    Some(())
}
