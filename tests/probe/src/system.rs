//! System calls that the standard library lacks.

#![expect(unsafe_code, reason = "calls into the C library")]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use std::{ptr, thread};

/// Makes a system call and insists that it works.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {{
        // SAFETY: each caller passes plain numbers, or pointers to what outlives the call.
        let result = unsafe { libc::$function($($argument),*) };
        assert!(result >= 0, "{}: {}", stringify!($function), io::Error::last_os_error());
        result
    }};
}

pub(crate) fn power_off() {
    call!(tcdrain(libc::STDOUT_FILENO));
    call!(reboot(libc::RB_AUTOBOOT));
}

pub(crate) fn kill(pid: u32, signal: i32) {
    call!(kill(pid as i32, signal));
}

/// Gives a signal a handler that does nothing.
pub(crate) fn catch_signal(signal: i32) {
    extern "C" fn nothing(_: i32) {}
    // SAFETY: the handler is safe to run at any moment.
    let previous = unsafe { libc::signal(signal, nothing as extern "C" fn(i32) as libc::sighandler_t) };
    assert_ne!(previous, libc::SIG_ERR);
}

/// Keeps one of this process's threads in a signal handler until it is dropped.
pub(crate) struct Paused(());

static IS_PAUSED: AtomicBool = AtomicBool::new(false);

impl Paused {
    pub(crate) fn new(thread: u32) -> Self {
        extern "C" fn pause(_: i32) {
            IS_PAUSED.store(true, SeqCst);
            while IS_PAUSED.load(SeqCst) {
                thread::sleep(Duration::from_millis(20));
            }
        }
        // SAFETY: the handler only sleeps.
        unsafe { libc::signal(libc::SIGUSR2, pause as extern "C" fn(i32) as libc::sighandler_t) };
        call!(syscall(libc::SYS_tgkill, std::process::id(), thread, libc::SIGUSR2));
        while !IS_PAUSED.load(SeqCst) {
            thread::sleep(Duration::from_millis(1));
        }
        Self(())
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        IS_PAUSED.store(false, SeqCst);
    }
}

pub(crate) fn adopt_orphans() {
    call!(prctl(libc::PR_SET_CHILD_SUBREAPER, 1));
}

/// Waits for an orphan that this process has adopted.
pub(crate) fn reap(pid: u32) -> ExitStatus {
    let mut status = 0;
    call!(waitpid(pid as i32, &raw mut status, 0));
    ExitStatus::from_raw(status)
}

/// The calling thread's next child starts a PID namespace.
pub(crate) fn new_pid_namespace() {
    call!(unshare(libc::CLONE_NEWPID));
}

/// The calling thread's children join the PID namespace of `pid`.
pub(crate) fn join_pid_namespace(pid: u32) {
    let namespace = File::open(format!("/proc/{pid}/ns/pid")).unwrap();
    call!(setns(namespace.as_raw_fd(), libc::CLONE_NEWPID));
}

/// Has the command's process join cgroups under a runtime's name, and maybe start a session, before it execs.
pub(crate) fn before_exec(command: &mut Command, cgroups: Vec<File>, starts_session: bool) {
    let enter = move || {
        call!(prctl(libc::PR_SET_NAME, c"runc:[2:INIT]".as_ptr()));
        cgroups.iter().try_for_each(|mut processes| processes.write_all(b"0"))?;
        if starts_session {
            call!(setsid());
        }
        Ok(())
    };
    // SAFETY: the closure only makes system calls.
    unsafe { command.pre_exec(enter) };
}

/// Blocks a signal, calls `ready`, and waits for the signal as tini does.
pub(crate) fn await_signal(signal: i32, ready: impl FnOnce()) {
    let mut set = std::mem::MaybeUninit::uninit();
    call!(sigemptyset(set.as_mut_ptr()));
    call!(sigaddset(set.as_mut_ptr(), signal));
    call!(sigprocmask(libc::SIG_BLOCK, set.as_ptr(), ptr::null_mut()));
    ready();
    call!(sigwaitinfo(set.as_ptr(), ptr::null_mut()));
}

pub(crate) fn step_clock(seconds: i64) {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    call!(clock_gettime(libc::CLOCK_REALTIME, &raw mut time));
    time.tv_sec += seconds;
    call!(clock_settime(libc::CLOCK_REALTIME, &raw const time));
}

/// Has the kernel send SIGKILL after a second of CPU time.
pub(crate) fn limit_cpu_time() {
    let limit = libc::rlimit { rlim_cur: 1, rlim_max: 1 };
    call!(setrlimit(libc::RLIMIT_CPU, &raw const limit));
}

pub(crate) const CAP_SYS_RESOURCE: u32 = 24;
pub(crate) const CAP_PERFMON: u32 = 38;
pub(crate) const CAP_BPF: u32 = 39;

/// Leaves the calling thread with only these capabilities.
pub(crate) fn keep_capabilities(numbers: &[u32]) {
    const VERSION_3: u32 = 0x2008_0522;
    let set = numbers.iter().fold(0u64, |set, number| set | 1 << number);
    let (low, high) = (set as u32, (set >> 32) as u32);
    let (header, sets) = ([VERSION_3, 0], [low, low, 0, high, high, 0]);
    call!(syscall(libc::SYS_capset, header.as_ptr(), sets.as_ptr()));
}

/// Leaves room for one connection that is not accepted.
pub(crate) fn shorten_backlog(listener: &std::net::TcpListener) {
    call!(listen(listener.as_raw_fd(), 0));
}

/// Writes to a page that may not be. Its handler opens the page and returns, or else exits with 1.
pub(crate) fn fault(returns: bool) {
    const PAGE: usize = 0x1000_0000;
    extern "C" fn open_page(_: i32) {
        call!(mprotect(PAGE as *mut _, 1, libc::PROT_WRITE));
    }
    extern "C" fn give_up(_: i32) {
        std::process::exit(1);
    }
    let handler: extern "C" fn(i32) = if returns { open_page } else { give_up };
    // SAFETY: nothing else is at that address, and the handlers only make system calls.
    unsafe {
        libc::mmap(
            PAGE as *mut _,
            1,
            libc::PROT_NONE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED,
            -1,
            0,
        );
        libc::signal(libc::SIGSEGV, handler as libc::sighandler_t);
        (PAGE as *mut u8).write_volatile(1);
    }
}

pub(crate) fn call_what_seccomp_kills_for() {
    let step = |code: u32, jf, k| libc::sock_filter { code: code as u16, jt: 0, jf, k };
    let mut steps = [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ, 1, libc::SYS_unshare as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_TRAP),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog { len: steps.len() as u16, filter: steps.as_mut_ptr() };
    call!(prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &raw const filter));
    call!(unshare(0));
}
