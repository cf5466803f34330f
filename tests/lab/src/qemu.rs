//! The commands that start guests.
//!
//! QEMU comes from Debian's stable suite, because the host's may be old. 7.2 crashes or hangs a kernel that patches its
//! own code far more often than 10.0 does.

use std::fs::{self, File};
use std::process::Stdio;

use anyhow::Result;

use crate::shell::command;
use crate::{cache, debian};

const KVM: &[&str] = &["-accel", "kvm", "-cpu", "host"];

/// How many of the host's threads emulate a guest's CPUs.
#[derive(Clone, Copy)]
pub enum Threads {
    /// One each, which is the fastest. But one thread can translate kernel code in the instant in which another patches
    /// it, and then keeps running a breakpoint that is gone, which crashes the kernel.
    PerCpu,
    /// The CPUs take turns, so that cannot happen.
    One,
}

/// QEMU for an x86-64 guest, with KVM if that works here.
pub fn amd64(threads: Threads) -> Result<Vec<String>> {
    if has_kvm()? {
        return x86(KVM);
    }
    let accelerator = match threads {
        Threads::PerCpu => "tcg,thread=multi",
        Threads::One => "tcg,thread=single",
    };
    // The plainest CPU is the quickest to emulate.
    x86(&["-accel", accelerator, "-cpu", "qemu64"])
}

/// QEMU for an emulated arm64 guest.
pub fn arm64() -> Result<Vec<String>> {
    program("qemu-system-arm", "qemu-system-aarch64", &["-machine", "virt", "-cpu", "cortex-a57"])
}

fn x86(machine: &[&str]) -> Result<Vec<String>> {
    program("qemu-system-x86", "qemu-system-x86_64", machine)
}

fn program(package: &str, name: &str, machine: &[&str]) -> Result<Vec<String>> {
    let root = debian::unpack_with_dependencies(package, &[package])?;
    let path = |file: &str| root.join(file).display().to_string();
    let mut words = debian::loader(&root).to_vec();
    words.push(path(&format!("usr/bin/{name}")));
    for firmware in ["usr/share/qemu", "usr/share/seabios"] {
        words.extend(["-L".into(), path(firmware)]);
    }
    words.extend(machine.iter().map(ToString::to_string));
    Ok(words)
}

/// Whether x86-64 guests run under KVM, or else are emulated.
pub fn has_kvm() -> Result<bool> {
    if File::options().read(true).write(true).open("/dev/kvm").is_err() {
        return Ok(false);
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let answer = cache::entry("kvm-check", boot, |entry| {
        if boots_with_kvm()? {
            File::create(entry.join("usable"))?;
        }
        Ok(())
    })?;
    Ok(answer.join("usable").exists())
}

/// Inside some virtual machines /dev/kvm opens and a guest still dies. With no disk, a kernel that works gets as
/// far as missing it.
fn boots_with_kvm() -> Result<bool> {
    let kernel = debian::kernel(debian::STABLE, "amd64")?;
    let output = command("timeout")
        .args(["--foreground", "10"])
        .args(x86(KVM)?)
        .args(["-smp", "2", "-m", "512", "-display", "none", "-nodefaults", "-no-reboot", "-serial", "stdio"])
        .args(["-append", "console=ttyS0 panic=-1 quiet", "-kernel"])
        .arg(kernel.image)
        .stdin(Stdio::null())
        .output()?;
    Ok(String::from_utf8_lossy(&output.stdout).contains("Unable to mount root fs"))
}
