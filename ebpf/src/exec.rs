//! Programs that start.

use aya_ebpf::helpers::generated::bpf_probe_read_user;
use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use podvitals_abi::{ARGUMENT_BYTES, Exec, ExecWithArguments, Field, Kind, Plain, Quota, Role};

use crate::container::{self, Found, spend};
use crate::kernel::{Struct, Task, Typed, count, now, read_string, setting};
use crate::report::{self, Delivery};
use crate::role;

const INIT_EXECS: u8 = 12;
const STOP_EXECS: u8 = 4;
const FURTHER_PROGRAMS: u8 = 2;

#[btf_tracepoint]
fn sched_process_exec(context: BtfTracePointContext) {
    on_exec(Task(Struct::at(context.arg(0))), Struct::at(context.arg(2)));
}

/// After an exec the thread is its process's leader.
fn on_exec(process: Task<Typed>, program: Struct<Typed>) -> Option<()> {
    let mut container = container::of(process)?;
    role::find_init(process, &mut container);
    let role = match role::admit(process, &mut container) {
        Some(role) => role,
        None => role::of(process, &container).filter(|role| is_reported(process, *role, &mut container))?,
    };

    let (header, described) = (report::header(Kind::Exec, container.id), process.process(role)?);
    let quota = process.quota().unwrap_or(Quota::ZERO);
    let (path, loaded) = (program.get::<u64>(Field::ExecPath), program.get::<u64>(Field::ExecInterpreter));
    let fill = |record: &mut Exec| {
        (record.header, record.process, record.quota) = (header, described, quota);
        record.score_adjust = process.score_adjust().unwrap_or_default().into();
        read_string(path as *const u8, &mut record.path);
        record.interpreter[0] = 0;
        if loaded != path {
            read_string(loaded as *const u8, &mut record.interpreter);
        }
    };
    if role != Role::ExecSession && setting(|settings| &settings.capture_arguments) == 0 {
        Delivery::Now.send_in_place(header.cgroup, fill);
        return Some(());
    }
    let (start, length) = process.arguments()?;
    let delivery = if role == Role::ExecSession { container.admit_session() } else { Delivery::Now };
    delivery.send_in_place(header.cgroup, |record: &mut ExecWithArguments| {
        fill(&mut record.exec);
        record.length = length;
        let size = length.min(ARGUMENT_BYTES as u64) as u32;
        // SAFETY: the helper checks the source, and the size is within the destination.
        unsafe { bpf_probe_read_user(record.arguments.as_mut_ptr().cast(), size, start as *const _) };
    });
    Some(())
}

/// Whether to report an exec that admitted nobody.
fn is_reported(process: Task<Typed>, role: Role, container: &mut Found) -> bool {
    if matches!(role, Role::Child | Role::ExecChild) {
        count(&mut container.state.counters.child_execs);
    }
    match role {
        Role::Init => spend(&mut container.budgets(now()).init_execs, INIT_EXECS),
        Role::Child if container.is_stopping() && spend(&mut container.state.spent_in_stop.execs, STOP_EXECS) => true,
        Role::Child => is_new_program(process, container),
        Role::ExecSession | Role::ExecChild | Role::Runtime => false,
    }
}

/// Whether it is none of the latest programs that were reported, of which it then pushes out the oldest.
fn is_new_program(process: Task<Typed>, container: &mut Found) -> bool {
    let [front, back] = process.name();
    let hash = ((front ^ back.rotate_left(29)).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
    if container.state.child_programs.iter().any(|program| *program == hash) {
        return false;
    }
    let (known, room) = (container.state.child_program_count as usize, container.state.child_programs.len());
    if known >= room && !spend(&mut container.budgets(now()).further_programs, FURTHER_PROGRAMS) {
        return false;
    }
    container.state.child_programs[known % room] = hash;
    container.state.child_program_count = container.state.child_program_count.wrapping_add(1);
    true
}
