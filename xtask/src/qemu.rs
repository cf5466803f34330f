//! x86-64 guests.

use std::fs::{self, File};
use std::process::Stdio;

use anyhow::Result;

use crate::shell::command;
use crate::{cache, debian, install};

pub(crate) const PROGRAM: &str = "qemu-system-x86_64";
const KVM: [&str; 4] = ["-accel", "kvm", "-cpu", "host"];
/// The plainest CPU is the quickest to emulate.
const EMULATED: [&str; 4] = ["-accel", "tcg", "-cpu", "qemu64"];

/// Installs QEMU, and returns its arguments for KVM if that works here, else for emulation.
pub(crate) fn accelerator() -> Result<[&'static str; 4]> {
    install::apt(&["qemu-system-x86"])?;
    if File::options().read(true).write(true).open("/dev/kvm").is_err() {
        return Ok(EMULATED);
    }
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id")?;
    let answer = cache::entry("kvm-check", boot, |entry| {
        if boots_with_kvm()? {
            File::create(entry.join("usable"))?;
        }
        Ok(())
    })?;
    Ok(if answer.join("usable").exists() { KVM } else { EMULATED })
}

/// Inside some virtual machines /dev/kvm opens and a guest still dies. With no disk, a kernel that works gets as
/// far as missing it.
fn boots_with_kvm() -> Result<bool> {
    let kernel = debian::kernel(debian::STABLE, "amd64")?;
    let output = command("timeout")
        .args(["--foreground", "10", PROGRAM])
        .args(KVM)
        .args(["-smp", "2", "-m", "512", "-display", "none", "-nodefaults", "-no-reboot", "-serial", "stdio"])
        .args(["-append", "console=ttyS0 panic=-1 quiet", "-kernel"])
        .arg(kernel.image)
        .stdin(Stdio::null())
        .output()?;
    Ok(String::from_utf8_lossy(&output.stdout).contains("Unable to mount root fs"))
}
