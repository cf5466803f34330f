//! What the standard library lacks.

#![expect(unsafe_code, reason = "calls into the C library")]

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::time::Duration;

use podvitals_model::Span;

/// Nanoseconds since boot, on the probe's clock.
pub(crate) fn boot_time() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_BOOTTIME, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// Makes all threads share so many heaps, where the C library would make eight for each CPU, and keeps large blocks out
/// of them. Only the first can be trimmed at its end.
pub fn keep_heap_small(heaps: u8) {
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, heaps.into());
        libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10);
    }
}

/// An empty file that is only in memory, and goes when it is closed.
pub(crate) fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"podvitals".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}

/// A timer on the clock of `Instant`, which becomes readable when it expires.
pub(crate) fn timer() -> io::Result<OwnedFd> {
    // SAFETY: it has no preconditions.
    match unsafe { libc::timerfd_create(libc::CLOCK_MONOTONIC, libc::TFD_NONBLOCK | libc::TFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, so nothing else owns it.
        descriptor => Ok(unsafe { OwnedFd::from_raw_fd(descriptor) }),
    }
}

/// Has the timer expire once, after a delay that is not zero.
pub(crate) fn set_timer(timer: &OwnedFd, delay: Duration) -> io::Result<()> {
    let it_value = libc::timespec { tv_sec: delay.as_secs().cast_signed(), tv_nsec: delay.subsec_nanos().into() };
    let setting = libc::itimerspec { it_interval: libc::timespec { tv_sec: 0, tv_nsec: 0 }, it_value };
    // SAFETY: the one pointer is to a live `itimerspec`, and the other may be null.
    match unsafe { libc::timerfd_settime(timer.as_raw_fd(), 0, &raw const setting, std::ptr::null_mut()) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

/// The length of the kernel's tick.
pub(crate) fn jiffy() -> Span {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_getres(libc::CLOCK_MONOTONIC_COARSE, &raw mut time) };
    Span::nanos(time.tv_nsec)
}

pub(crate) fn page_size() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// Keeps the kernel from filling this process's heap out to 2 MiB pages, which would undo [`trim_heap`].
pub fn avoid_huge_pages() {
    let [on, unused]: [libc::c_ulong; 2] = [1, 0];
    // SAFETY: this option takes no pointer.
    unsafe { libc::prctl(libc::PR_SET_THP_DISABLE, on, unused, unused, unused) };
}

/// Returns freed memory to the kernel. Parsing BTF leaves tens of megabytes of it.
pub fn trim_heap() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
