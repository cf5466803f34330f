//! The eBPF programs. Each hook finds its event's container, and returns at once if there is none. It only observes.
//!
//! Hooks return `Option<()>`, so that `?` can give up on an event wherever the kernel has a null pointer.

#![no_std]
#![no_main]
#![feature(asm_experimental_arch)]

mod calls;
mod capability;
mod cgroup;
mod connect;
mod container;
mod dns;
mod errno;
mod exec;
mod exit;
mod fault;
mod inspect;
mod interpreter;
mod kernel;
mod listen;
mod oom;
mod path;
mod recorder;
mod report;
mod role;
mod sessions;
mod signal;
mod throttle;

/// The helpers that read kernel memory are only for programs under a licence that the GPL accepts.
#[unsafe(no_mangle)]
#[unsafe(link_section = "license")]
static LICENSE: [u8; 13] = *b"Dual MIT/GPL\0";

/// The verifier refuses a program that can reach this.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
