//! This architecture's system calls: what the flight recorder takes each for, and the names of those that it reports.

use libc::c_long;
use podvitals_abi::{AT_DIRECTORY, Call};
use podvitals_model::Name;

/// Those that take a path first, or no path. Newer architectures have only the forms that take a directory before it.
const PLAIN: &[(Call, &[c_long])] = &[
    #[cfg(target_arch = "x86_64")]
    (Call::Open, &[libc::SYS_open]),
    #[cfg(target_arch = "x86_64")]
    (Call::Create, &[libc::SYS_creat, libc::SYS_mkdir, libc::SYS_mknod]),
    #[cfg(target_arch = "x86_64")]
    (Call::Stat, &[libc::SYS_stat, libc::SYS_lstat, libc::SYS_access]),
    #[cfg(target_arch = "x86_64")]
    (Call::Change, &[libc::SYS_chmod, libc::SYS_chown, libc::SYS_lchown, libc::SYS_rename, libc::SYS_unlink]),
    #[cfg(target_arch = "x86_64")]
    (Call::Fork, &[libc::SYS_fork, libc::SYS_vfork]),
    (Call::Stat, &[libc::SYS_chdir]),
    (Call::Write, &[libc::SYS_write, libc::SYS_writev, libc::SYS_pwrite64, libc::SYS_pwritev, SENDFILE]),
    (Call::Write, &[libc::SYS_fallocate, libc::SYS_ftruncate, libc::SYS_fsync, libc::SYS_fdatasync]),
    (Call::Exec, &[libc::SYS_execve]),
    (Call::Connect, &[libc::SYS_connect]),
    (Call::Bind, &[libc::SYS_bind]),
    (Call::Fork, &[libc::SYS_clone, libc::SYS_clone3]),
];
const AT: &[(Call, &[c_long])] = &[
    (Call::Open, &[libc::SYS_openat]),
    (Call::Create, &[libc::SYS_mkdirat, libc::SYS_mknodat]),
    (Call::Stat, &[libc::SYS_newfstatat, libc::SYS_statx, libc::SYS_faccessat, libc::SYS_faccessat2]),
    (Call::Change, &[libc::SYS_fchmodat, libc::SYS_fchownat, libc::SYS_unlinkat, libc::SYS_utimensat]),
    (Call::Change, &[libc::SYS_renameat, libc::SYS_renameat2]),
    (Call::Exec, &[libc::SYS_execveat]),
];
/// `libc` has no constant for it on arm64.
const SENDFILE: c_long = if cfg!(target_arch = "x86_64") { 40 } else { 71 };

macro_rules! named {
    ($($constant:ident)*) => { &[$((libc::$constant, stringify!($constant)),)*] };
}

#[rustfmt::skip]
const NAMED: &[(c_long, &str)] = named!(
    SYS_accept SYS_accept4 SYS_add_key SYS_bpf SYS_capset SYS_chroot SYS_clock_settime SYS_clone SYS_clone3 SYS_dup
    SYS_epoll_create1 SYS_eventfd2 SYS_fchmod SYS_fchmodat SYS_fchown SYS_fchownat SYS_fcntl SYS_finit_module
    SYS_get_mempolicy SYS_init_module SYS_inotify_add_watch SYS_inotify_init1 SYS_io_uring_setup SYS_ioctl SYS_keyctl
    SYS_kill SYS_mbind SYS_mlock SYS_mlockall SYS_mount SYS_openat SYS_perf_event_open SYS_personality SYS_pipe2
    SYS_pivot_root SYS_prctl SYS_prlimit64 SYS_ptrace SYS_renameat SYS_renameat2 SYS_sched_setscheduler SYS_sendmsg
    SYS_sendto SYS_set_mempolicy SYS_setgid SYS_setgroups SYS_sethostname SYS_setns SYS_setpgid SYS_setpriority
    SYS_setregid SYS_setresgid SYS_setresuid SYS_setreuid SYS_setrlimit SYS_setsid SYS_setsockopt SYS_setuid SYS_socket
    SYS_umount2 SYS_unlinkat SYS_unshare SYS_userfaultfd SYS_utimensat
);
#[cfg(target_arch = "x86_64")]
const OLDER: &[(c_long, &str)] =
    named!(SYS_chmod SYS_chown SYS_inotify_init SYS_lchown SYS_open SYS_pipe SYS_rename SYS_unlink);
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[(c_long, &str)] = &[];

/// For each system call, what the eBPF programs take it for.
pub(crate) fn table() -> [u8; 512] {
    let mut table = [0; 512];
    for (calls, mark) in [(PLAIN, 0), (AT, AT_DIRECTORY)] {
        for (call, numbers) in calls {
            numbers.iter().for_each(|number| table[*number as usize] = *call as u8 | mark);
        }
    }
    table
}

/// Its name, or else its number.
pub(crate) fn name(number: u16) -> Name {
    let known = NAMED.iter().chain(OLDER).find(|(known, _)| *known == c_long::from(number));
    known.map_or_else(|| number.to_string().into(), |(_, name)| name.trim_start_matches("SYS_").into())
}
