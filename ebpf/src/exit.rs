//! Processes that end.

use aya_ebpf::bindings::BPF_NOEXIST;
use aya_ebpf::macros::{btf_tracepoint, map};
use aya_ebpf::maps::LruHashMap;
use aya_ebpf::programs::BtfTracePointContext;
use podvitals_abi::{Exit, Kind, Plain, Quota, Role};

use crate::container::{self, Found, spend};
use crate::kernel::{Struct, Task, Typed, count, now};
use crate::report::{self, Delivery};
use crate::{fault, role, signal};

const FAILURES: u8 = 4;
const CRASHES: u8 = 4;
const STOP_EXITS: u8 = 8;
const CLEANUP_EXITS: u8 = 4;
/// A child that has lived this many nanoseconds is more likely a worker than one of a script's commands.
const WORKER_AGE: u64 = 5_000_000_000;
const EEXIST: i32 = 17;

/// The start and the ID of the threaded processes that ended last.
#[map]
static ENDED: LruHashMap<[u64; 2], u8> = LruHashMap::with_max_entries(2048, 0);

#[btf_tracepoint]
fn sched_process_exit(context: BtfTracePointContext) {
    on_exit(Task(Struct::at(context.arg(0))));
}

fn on_exit(thread: Task<Typed>) -> Option<()> {
    let mut container = container::of(thread)?;
    role::find_init(thread, &mut container);
    fault::on_exit(thread, &mut container);
    if !thread.is_over()? {
        return None;
    }
    let process = thread.leader()?;
    if is_repeat(process, &mut container)? {
        return None;
    }
    let (role, status) = (role::of(process, &container)?, process.status());
    role::retire(process, role, &mut container);

    let in_budget = match role {
        Role::Init => {
            container.state.ended = 1;
            container.release_held();
            true
        }
        Role::ExecSession => true,
        Role::Runtime if status != 0 => true,
        Role::Child if status != 0 || container.is_stopping() => admits_child(process, status, &mut container),
        Role::Child | Role::ExecChild | Role::Runtime => return None,
    };
    if !in_budget {
        container.skip();
        if status == 0 {
            return None;
        }
    }
    let record = Exit {
        header: report::header(Kind::Exit, container.id),
        process: process.process(role)?,
        quota: thread.quota().unwrap_or(Quota::ZERO),
        parent: process.parent()?.name(),
        status: status.into(),
    };
    if in_budget {
        let delivery =
            if role == Role::ExecSession && status == 0 { container.session_delivery() } else { Delivery::Now };
        delivery.send(&record);
    }
    if role == Role::Child && status != 0 {
        hold(&record, in_budget, &mut container);
    }
    Some(())
}

/// Whether another thread has taken this exit. Threads that end together can each seem to be the last.
fn is_repeat(process: Task<Typed>, container: &mut Found) -> Option<bool> {
    let key = || [process.started(), process.pid().into()];
    if process.is_threaded()? {
        container.state.had_threaded_exit = 1;
        return Some(ENDED.insert(key(), 0, BPF_NOEXIST.into()) == Err(-EEXIST));
    }
    // A leader that was slow to free its memory finds its other threads reaped.
    Some(container.state.had_threaded_exit != 0 && ENDED.get_ptr(key()).is_some())
}

/// Whether a child's exit is within a budget. Each sort has its own, so that routine failures hide no crash.
fn admits_child(process: Task<Typed>, status: u32, container: &mut Found) -> bool {
    if signal::is_crash(status & 0x7f) {
        count(&mut container.state.counters.child_crashes);
        return spend(&mut container.budgets(now()).crashes, CRASHES);
    }
    let started = process.started();
    if container.is_stopping() {
        let state = &mut *container.state;
        let is_admitted = if started < state.signalled {
            spend(&mut state.spent_in_stop.exits, STOP_EXITS)
        } else {
            spend(&mut state.spent_in_stop.cleanup_exits, CLEANUP_EXITS)
        };
        // Not every signal from the host ends a container, so a failure can still draw on what time refills.
        if is_admitted || status == 0 {
            return is_admitted;
        }
    }
    let time = now();
    let spent = container.budgets(time);
    if time >= started + WORKER_AGE {
        spend(&mut spent.worker_failures, FAILURES)
    } else {
        spend(&mut spent.failures, FAILURES)
    }
}

/// Keeps what is unreported of the latest failure: the exit, and the signal behind it.
fn hold(record: &Exit, reported: bool, container: &mut Found) {
    let held = &mut container.state.held;
    if held.child_signal.header.kind != 0 && held.child_signal.target.started == record.process.started {
        held.fatal_signal = held.child_signal;
    } else {
        held.fatal_signal.header.kind = 0;
    }
    if reported {
        held.exit.header.kind = 0;
    } else {
        held.exit = *record;
    }
}
