//! Capabilities that a thread was found to lack. Most checks are idle, so one counts only if its call then fails.

use aya_ebpf::helpers::bpf_get_current_pid_tgid;
use aya_ebpf::macros::{fexit, map};
use aya_ebpf::maps::Array;
use aya_ebpf::programs::FExitContext;
use podvitals_abi::{Call, Lane, Role};

use crate::errno;
use crate::kernel::now;
use crate::recorder::{Author, Draft};

const NET_ADMIN: u8 = 12;
const SYS_ADMIN: u8 = 21;
/// `CAP_OPT_NOAUDIT`: the kernel only asks, and refuses nothing.
const ONLY_ASKING: u32 = 2;
/// A system call returns within this many nanoseconds of its check.
const SAME_CALL: u64 = 50_000_000;
const SLOTS: u32 = 256;

/// The latest check that failed, for each thread ID modulo the size.
#[map]
static DENIED: Array<Denial> = Array::with_max_entries(SLOTS, 0);

#[repr(C)]
struct Denial {
    time: u64,
    thread: u32,
    capability: u32,
}

#[fexit]
fn security_capable(context: FExitContext) {
    if context.arg::<i32>(4) != 0 && context.arg::<u32>(3) & ONLY_ASKING == 0 {
        on_denial(context.arg(2));
    }
}

fn on_denial(capability: u8) -> Option<()> {
    let ((denial, thread), time) = (slot()?, now());
    // The kernel often takes that one in place of the narrow one that it has just missed.
    if capability != SYS_ADMIN || denial.thread != thread || time > denial.time + SAME_CALL {
        *denial = Denial { time, thread, capability: capability.into() };
    }
    // Netlink refuses in a message, and its system call succeeds.
    let draft = Draft::of(Author::Capability).filter(|_| capability == NET_ADMIN)?;
    let container = draft.identify(false).filter(|_| draft.role() != Some(Role::Runtime))?;
    draft.begin(Call::Other, errno::PERM);
    (draft.failure.key, draft.failure.capability, draft.failure.syscall) = (NET_ADMIN.into(), NET_ADMIN + 1, u16::MAX);
    draft.record(Lane::Denied, container);
    Some(())
}

/// One more than the capability that the current system call missed, or 0.
pub fn take_denied() -> u8 {
    match slot().filter(|(denial, thread)| denial.thread == *thread && now() <= denial.time + SAME_CALL) {
        Some((denial, _)) => {
            denial.thread = 0;
            denial.capability as u8 + 1
        }
        None => 0,
    }
}

fn slot() -> Option<(&'static mut Denial, u32)> {
    let thread = bpf_get_current_pid_tgid() as u32;
    // SAFETY: the map's memory is never freed, and any bytes are a `Denial`.
    Some((unsafe { &mut *DENIED.get_ptr_mut(thread % SLOTS)? }, thread))
}
