//! OOM kills, which take three steps in one thread: the choice of a victim, SIGKILL, and the victim's mark.
//!
//! The victim is described at the SIGKILL, while it still has its memory. The mark only confirms that, so it does not
//! matter that its arguments differ between kernels, or that it is also given to tasks that were exiting anyway.

use aya_ebpf::helpers::bpf_get_current_pid_tgid;
use aya_ebpf::macros::{btf_tracepoint, fentry, map};
use aya_ebpf::maps::Array;
use aya_ebpf::programs::{BtfTracePointContext, FEntryContext};
use podvitals_abi::{Field, KernelKill, Kind, Limit, Role, Signal, Victim};

use crate::container::Found;
use crate::kernel::{Cgroup, Struct, Task, Typed};
use crate::report::{self, Delivery};

/// Beside its init, a container has this many kills reported at once, and then one each [`KILL_COST`] nanoseconds.
const KILL_BURST: u64 = 32;
const KILL_COST: u64 = 1_000_000_000;

/// The kernel runs one OOM killer at a time. The other slots are for threads that send SIGKILL for other reasons.
const SLOTS: u32 = 64;

#[map]
static KILLERS: Array<Killer> = Array::with_max_entries(SLOTS, 0);

/// What a thread has done so far.
#[repr(C)]
struct Killer {
    thread: u64,
    limit: u64,
    limit_pages: u64,
    limit_level: i32,
    /// The target of its SIGKILL, until that is confirmed.
    victim: u32,
    container: u64,
}

/// The current thread's slot, wiped if it was another's.
fn killer() -> Option<&'static mut Killer> {
    let thread = bpf_get_current_pid_tgid();
    // SAFETY: the map's value outlives the hook, and any bytes are a `Killer`.
    let killer = unsafe { &mut *KILLERS.get_ptr_mut(thread as u32 % SLOTS)? };
    if killer.thread != thread {
        (killer.thread, killer.limit, killer.victim) = (thread, Limit::Unseen as u64, 0);
    }
    Some(killer)
}

#[fentry]
fn oom_kill_process(context: FEntryContext) {
    on_choice(Struct::at(context.arg(0)));
}

#[btf_tracepoint]
fn mark_victim(_: BtfTracePointContext) {
    on_mark();
}

fn on_choice(control: Struct<Typed>) -> Option<()> {
    let killer = killer()?;
    killer.limit_pages = control.get(Field::OomPages);
    killer.limit = Limit::Node as u64;
    killer.limit_level = Cgroup(control.follow(Field::OomLimited)?.follow(Field::LimitedCgroup)?).level();
    killer.limit = Limit::Cgroup as u64;
    Some(())
}

pub fn on_kernel_kill(signal: &Signal, thread: Task<Typed>, role: Role, container: &mut Found) {
    let Some(killer) = killer() else { return };
    if role != Role::Init && !afford_kill(signal.header.time, &mut container.state.kills_paid_off) {
        killer.victim = 0;
        return container.skip();
    }
    (killer.victim, killer.container) = (signal.target.pid, container.id);
    let (resident, score_adjust) = (thread.resident().unwrap_or_default(), thread.score_adjust().unwrap_or_default());
    Delivery::Now.send_in_place(container.id, |record: &mut KernelKill| {
        record.signal = *signal;
        record.signal.header.kind = Kind::KernelKill as u64;
        (record.resident, record.score_adjust) = (resident, score_adjust);
        (record.limit, record.limit_pages) = (killer.limit, killer.limit_pages);
        record.limit_depth = killer.limit_level.wrapping_sub(container.level);
    });
}

fn afford_kill(now: u64, paid_off: &mut u64) -> bool {
    let affordable = *paid_off < now + KILL_BURST * KILL_COST;
    if affordable {
        *paid_off = now.max(*paid_off) + KILL_COST;
    }
    affordable
}

fn on_mark() -> Option<()> {
    let killer = killer().filter(|killer| killer.victim != 0)?;
    report::send(&Victim { header: report::header(Kind::Victim, killer.container), pid: killer.victim.into() });
    killer.victim = 0;
    Some(())
}
