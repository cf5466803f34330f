//! What the probe costs, beside libbpf-tools and bpftrace in one guest. `tests/probe` does the measuring.

use std::fs;
use std::path::Path;

use anyhow::Result;
use podvitals_lab::debian::{self, LIBRARIES, LOADER};
use podvitals_lab::guest::{Architecture, Initramfs};
use podvitals_lab::shell::{Run, command};
use podvitals_lab::{image, progress, qemu};

use crate::{build, probe};

const PEERS: [&str; 11] = [
    "usr/sbin/execsnoop-libbpf",
    "usr/sbin/exitsnoop-libbpf",
    "usr/sbin/sigsnoop-libbpf",
    "usr/sbin/oomkill-libbpf",
    "usr/sbin/opensnoop-libbpf",
    "usr/sbin/tcpconnect-libbpf",
    "usr/sbin/bindsnoop-libbpf",
    "usr/sbin/capable-libbpf",
    "usr/bin/bpftrace",
    "usr/sbin/nginx",
    "usr/sbin/runc",
];
/// Each instruction takes a nanosecond of the guest's time, whatever it costs to emulate and whatever else the host does.
const COUNTED_CLOCK: [&str; 2] = ["-icount", "shift=0,sleep=off"];

pub(super) fn run(part: &str) -> Result<()> {
    probe::object::build()?;
    boot(part, add_peers)
}

/// The same, with the image's binary in the guest.
pub(super) fn run_with_server(part: &str) -> Result<()> {
    probe::object::build()?;
    let server = build::binary()?.with_file_name(image::SERVER);
    boot(part, |tree| {
        fs::copy(server, tree.join("bin/podvitals"))?;
        add_peers(tree)
    })
}

fn boot(part: &str, add: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    let initramfs = Initramfs::new(Architecture::Amd64, &probe::init::build(Architecture::Amd64)?, add)?;
    let mut hardware = vec!["-smp", "1", "-m", "2048"];
    if !qemu::has_kvm()? {
        println!("The guest is emulated, so its nanoseconds are instructions.");
        hardware.extend(COUNTED_CLOCK);
    }
    let measure = || initramfs.boot(debian::STABLE, &format!("BENCH={part}"), &hardware);
    print!("{}", progress::step(&format!("Measuring the {part}"), measure)?);
    Ok(())
}

/// Copies each program with the libraries that it loads.
fn add_peers(tree: &Path) -> Result<()> {
    let root = debian::unpack_with_dependencies("probe-peers", &["libbpf-tools", "bpftrace", "nginx", "runc"])?;
    let (libraries, [loader, options @ ..]) = (root.join(LIBRARIES), debian::loader(&root));
    fs::create_dir_all(tree.join(LIBRARIES))?;
    fs::create_dir_all(tree.join("lib64"))?;
    fs::copy(&loader, tree.join("lib64").join(LOADER))?;
    let copy = |file: &Path, into: &str| fs::copy(file, tree.join(into).join(file.file_name().unwrap_or_default()));
    for peer in PEERS.map(|peer| root.join(peer)) {
        copy(&peer, "bin")?;
        let loaded = command(&loader).args(&options).arg("--list").arg(&peer).read()?;
        for library in loaded.split_whitespace().map(Path::new).filter(|word| word.starts_with(&libraries)) {
            copy(library, LIBRARIES)?;
        }
    }
    Ok(())
}
