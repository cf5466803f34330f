//! Signals, as they are sent. Delivery would not show those that are dropped, waited for or fatal.

use aya_ebpf::EbpfContext;
use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use podvitals_abi::{BUDGET_PERIOD, Comm, Field, Kind, Origin, Plain, Role, Signal, SignalResult, Spent, SpentInStop};

use crate::container::{self, Found, spend};
use crate::kernel::{Access, Handler, Probed, Struct, Task, Typed, raw_argument};
use crate::{fault, oom, report, role};

const HUP: u32 = 1;
const INT: u32 = 2;
const QUIT: u32 = 3;
const ILL: u32 = 4;
const TRAP: u32 = 5;
const ABRT: u32 = 6;
const BUS: u32 = 7;
const FPE: u32 = 8;
const KILL: u32 = 9;
const SEGV: u32 = 11;
const TERM: u32 = 15;
const CHLD: u32 = 17;
const CONT: u32 = 18;
const STOP: u32 = 19;
const TSTP: u32 = 20;
const TTIN: u32 = 21;
const TTOU: u32 = 22;
const URG: u32 = 23;
const XCPU: u32 = 24;
const XFSZ: u32 = 25;
const WINCH: u32 = 28;
const SYS: u32 = 31;

/// Reported whatever becomes of them.
const NOTABLE: u64 = bit(HUP) | bit(INT) | bit(QUIT) | bit(ABRT) | bit(KILL) | bit(TERM);
/// Those whose default action leaves the target alive.
const HARMLESS: u64 = bit(CONT) | bit(STOP) | bit(TSTP) | bit(TTIN) | bit(TTOU) | bit(WINCH);
const CRASHES: u64 = bit(ILL) | bit(TRAP) | bit(ABRT) | bit(BUS) | bit(FPE) | bit(SEGV) | bit(SYS);
/// Those that dump core by default, and so doom their target only once they are delivered.
const DUMPS: u64 = CRASHES | bit(QUIT) | bit(XCPU) | bit(XFSZ);

/// How many of each signal are reported, to init and to children.
const EACH: u8 = 4;
/// The same during a stop, when a supervisor passes the signal on to every worker.
const EACH_IN_A_STOP: u8 = 32;
const SWEPT_READY: u8 = 8;
const SWEPT: u8 = 4;

/// `TRACE_SIGNAL_IGNORED` and `TRACE_SIGNAL_ALREADY_PENDING`.
const DISCARDED: u32 = 1;
const ALREADY_PENDING: u32 = 2;

const fn bit(signal: u32) -> u64 {
    1 << (signal.wrapping_sub(1) & 63)
}

pub fn is_crash(signal: u32) -> bool {
    bit(signal) & CRASHES != 0
}

#[btf_tracepoint]
fn signal_generate(context: BtfTracePointContext) {
    let number = context.arg(0);
    // By far the most frequent, and no use as stop signals: children's exits, and Go's preemption.
    if number != CHLD && number != URG {
        on_signal(&context, number, Task(Struct::at(context.arg(2))), context.arg(4));
    }
}

fn on_signal(context: &BtfTracePointContext, number: u32, thread: Task<Typed>, traced: u32) -> Option<()> {
    let cgroup = thread.cgroup()?;
    if !container::is_deep_enough(cgroup.level()) {
        return None;
    }
    if is_crash(number) {
        fault::on_signal(number, raw_argument(context.as_ptr(), 1));
    }
    if is_routine(context, number, thread) {
        return None;
    }
    let mut container = container::around(cgroup)?;
    role::find_init(thread, &mut container);
    let is_init = thread.pid() == container.state.init_pid;
    let result = result_of(thread, number, traced)?;
    let is_fatal = result == SignalResult::Default && bit(number) & HARMLESS == 0;
    let is_notable = is_fatal || bit(number) & (NOTABLE | container.state.stop_signals) != 0;
    if !is_notable && !is_init {
        return None;
    }

    let from_process = is_from_a_process(context);
    let (origin, sender) = match (from_process, Task::typed_current()) {
        (true, Some(current)) => describe_sender(current, &container)?,
        (true, None) => describe_sender(Task::current(), &container)?,
        (false, _) => (kernel_origin(number, &container)?, Comm::ZERO),
    };
    if !is_notable && origin != Origin::Host {
        return None;
    }
    let target = thread.leader()?;
    let role = role::of(target, &container)?;
    let mut record = Signal {
        header: report::header(Kind::Signal, container.id),
        target: target.process(role)?,
        sender,
        sender_pid: if from_process { context.tgid() } else { 0 },
        number: number as u8,
        origin: origin as u8,
        result: result as u8,
        ..Signal::ZERO
    };
    if number == KILL {
        record.handles = handles(target, container.state.stop_signals);
    }

    match (role, origin) {
        (_, Origin::Kernel) if number == KILL => oom::on_kernel_kill(&record, thread, role, &mut container),
        (Role::Init, Origin::Host) => begin_stop(&mut record, &mut container),
        (Role::Init, _) if is_fatal => report::send(&record),
        (Role::Init | Role::Child, _) => send_within_budget(&record, role, origin, &mut container),
        // This is how a runtime enforces a probe's timeout.
        (Role::ExecSession, Origin::Host) if number == KILL => report::send(&record),
        _ => {}
    }
    Some(())
}

/// A process's own timers, broken pipes and calls between threads, unless they kill it. These need no lookup.
fn is_routine(context: &BtfTracePointContext, number: u32, thread: Task<Typed>) -> bool {
    let is_survived = || {
        thread.group_exit_status().is_none()
            && (bit(number) & DUMPS == 0 || thread.handler(number) == Some(Handler::Function))
    };
    bit(number) & NOTABLE == 0 && context.tgid() == thread.pid() && is_survived()
}

/// What became of a signal, or nothing if its target was already on its way out.
fn result_of(thread: Task<Typed>, number: u32, traced: u32) -> Option<SignalResult> {
    if thread.is_over()? {
        return None;
    }
    // A fatal signal has doomed its target by the time that it is traced.
    if let Some(status) = thread.group_exit_status() {
        return (status == number && traced != DISCARDED && traced != ALREADY_PENDING).then_some(SignalResult::Default);
    }
    Some(match thread.handler(number)? {
        Handler::Function => SignalResult::Caught,
        Handler::Default if traced == DISCARDED => SignalResult::Dropped,
        _ if thread.blocked() & bit(number) != 0 => SignalResult::Awaited,
        Handler::Ignore => SignalResult::Ignored,
        Handler::Default => SignalResult::Default,
    })
}

/// Whether the current task sent the signal. For a timer's, say, it is only a bystander.
fn is_from_a_process(context: &BtfTracePointContext) -> bool {
    const FROM_CURRENT: u64 = 0;
    const FROM_KERNEL: u64 = 1;
    const SI_USER: i32 = 0;
    const SI_QUEUE: i32 = -1;
    const SI_TKILL: i32 = -6;
    // The details are a pointer, or 0 or 1. Verifiers differ on that argument's type: some take it for a pointer that
    // is never null, and others for a number. Read through a helper, it is a number to all.
    match raw_argument(context.as_ptr(), 1) {
        FROM_CURRENT => true,
        FROM_KERNEL => false,
        details => {
            matches!(Struct::<Probed>::at(details as *const _).get(Field::SignalCode), SI_USER | SI_QUEUE | SI_TKILL)
        }
    }
}

/// Where the sending thread is, and the name of its process.
fn describe_sender<A: Access>(sender: Task<A>, container: &Found) -> Option<(Origin, Comm)> {
    let process = sender.leader()?;
    let origin = match container::of(sender) {
        None => Origin::Host,
        Some(other) if other.id != container.id => Origin::OtherContainer,
        Some(_) => match role::of(process, container)? {
            Role::Init | Role::Child => Origin::Container,
            Role::ExecSession | Role::ExecChild | Role::Runtime => Origin::ExecSession,
        },
    };
    Some((origin, process.name()))
}

fn kernel_origin(number: u32, container: &Found) -> Option<Origin> {
    let current = Task::current();
    if number != KILL || !current.is_exiting() {
        return Some(Origin::Kernel);
    }
    // A namespace that began inside the container, and ends while it lives, is the container's own affair.
    let is_nested = container.state.ended == 0 && current.leader()?.started() > container.state.init_started;
    Some(if is_nested { Origin::Container } else { Origin::Teardown })
}

/// Which of the usual stop signals, and of this container's, a process has a handler for or waits for.
fn handles(process: Task<Typed>, stop_signals: u64) -> u64 {
    let handled = |number| if process.handler(number) == Some(Handler::Function) { bit(number) } else { 0 };
    let usual = bit(INT) | bit(QUIT) | bit(TERM);
    let unusual = stop_signals & !usual & !bit(KILL);
    let own = if unusual == 0 { 0 } else { handled(unusual.trailing_zeros() + 1) };
    handled(INT) | handled(QUIT) | handled(TERM) | own | process.blocked() & (usual | unusual)
}

/// What follows a signal from the host matters most, so every budget starts afresh.
fn begin_stop(record: &mut Signal, container: &mut Found) {
    container.release_held();
    record.begins_stop =
        (!container.is_stopping() || record.header.time >= container.state.signalled + BUDGET_PERIOD).into();
    container.state.signalled = record.header.time;
    container.state.stop_signals |= bit(record.number.into());
    (container.state.spent, container.state.spent_in_stop) = (Spent::ZERO, SpentInStop::ZERO);
    report::send(record);
}

fn send_within_budget(record: &Signal, role: Role, origin: Origin, container: &mut Found) {
    let (stopping, has_ended) = (container.is_stopping(), container.state.ended != 0);
    // Where no namespace ends with init, the runtime kills what is left.
    let is_sweep = origin == Origin::Teardown
        || origin == Origin::Host && u32::from(record.number) == KILL && (stopping || has_ended);
    let (index, each) = (usize::from(record.number % 32), if stopping { EACH_IN_A_STOP } else { EACH });
    let spent = container.budgets(record.header.time);
    let allowed = match role {
        Role::Init => spend(&mut spent.init_signals[index], EACH),
        _ if is_sweep && record.handles != 0 => spend(&mut spent.swept_ready, SWEPT_READY),
        _ if is_sweep => spend(&mut spent.swept, SWEPT),
        _ => spend(&mut spent.child_signals[index], each),
    };
    if allowed {
        return report::send(record);
    }
    let held = &mut container.state.held;
    *(if role == Role::Init { &mut held.init_signal } else { &mut held.child_signal }) = *record;
    container.skip();
}
