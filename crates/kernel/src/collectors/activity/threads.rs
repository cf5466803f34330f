//! What a thread is doing, by its state and its system call.

use std::net::SocketAddr;

use libc::{
    SYS_accept, SYS_accept4, SYS_clock_nanosleep, SYS_clone, SYS_clone3, SYS_connect, SYS_epoll_pwait,
    SYS_epoll_pwait2, SYS_fcntl, SYS_flock, SYS_futex, SYS_io_uring_enter, SYS_nanosleep, SYS_ppoll, SYS_pselect6,
    SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_restart_syscall, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sendmsg, SYS_sendto, SYS_wait4, SYS_waitid, SYS_write, SYS_writev,
};
use podvitals_abi::InspectedThread;
use podvitals_model::observation::ThreadState;

const UNINTERRUPTIBLE: u32 = 0x2;
/// `TASK_NOLOAD`, which marks the sleep of an idle worker.
const IDLE: u32 = 0x400;

/// `peer` gives the other end of a descriptor that is a TCP connection.
#[expect(non_upper_case_globals, reason = "they are libc's names")]
pub(super) fn state(thread: &InspectedThread, peer: impl FnOnce(u64) -> Option<SocketAddr>) -> ThreadState {
    let [first, second, _, fourth] = thread.arguments;
    // With no descriptor to watch, it is a way to sleep.
    let polling = |descriptors: u64| if descriptors as u32 == 0 { ThreadState::Timer } else { ThreadState::Events };
    match thread.syscall.into() {
        _ if thread.state == 0 => ThreadState::Running,
        // Until its child execs, the parent of a vfork sleeps as if for a disk.
        SYS_clone | SYS_clone3 => ThreadState::Child,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_vfork | libc::SYS_pause => ThreadState::Child,
        _ if thread.state & (UNINTERRUPTIBLE | IDLE) == UNINTERRUPTIBLE => ThreadState::Disk,
        SYS_futex if fourth == 0 => ThreadState::Lock,
        SYS_futex | SYS_nanosleep | SYS_clock_nanosleep | SYS_restart_syscall => ThreadState::Timer,
        SYS_flock | SYS_fcntl => ThreadState::FileLock,
        SYS_read | SYS_readv | SYS_recvfrom | SYS_recvmsg | SYS_write | SYS_writev | SYS_sendto | SYS_sendmsg
        | SYS_connect => peer(first).map_or(ThreadState::Other, ThreadState::Peer),
        SYS_accept | SYS_accept4 | SYS_epoll_pwait | SYS_epoll_pwait2 | SYS_io_uring_enter => ThreadState::Events,
        SYS_ppoll => polling(second),
        SYS_pselect6 => polling(first),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_epoll_wait => ThreadState::Events,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll => polling(second),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_select => polling(first),
        SYS_wait4 | SYS_waitid | SYS_rt_sigsuspend | SYS_rt_sigtimedwait => ThreadState::Child,
        _ => ThreadState::Other,
    }
}
