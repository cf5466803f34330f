//! Containers come and go with their cgroups.

use aya_ebpf::macros::btf_tracepoint;
use aya_ebpf::programs::BtfTracePointContext;
use aya_log_ebpf::warn;
use podvitals_abi::{Created, Kind};

use crate::container;
use crate::kernel::{Cgroup, Struct, Typed, read_string};
use crate::report::{self, Delivery};

/// The length of a container's ID.
const ID_DIGITS: usize = 64;
const ALREADY_THERE: i32 = -17;

#[btf_tracepoint]
fn cgroup_mkdir(context: BtfTracePointContext) {
    on_create(&context);
}

#[btf_tracepoint]
fn cgroup_rmdir(context: BtfTracePointContext) {
    on_remove(Cgroup(Struct::at(context.arg(0))));
}

/// Follows a likely container from its first moment. The loader reads the path, and lets go of what is not one.
fn on_create(context: &BtfTracePointContext) -> Option<()> {
    let cgroup = Cgroup::<Typed>(Struct::at(context.arg(0)));
    if !cgroup.is_followed() || !is_named_like_a_container(cgroup)? || container::around(cgroup.parent()?).is_some() {
        return None;
    }
    let id = cgroup.id()?;
    match container::add(id) {
        Ok(()) => Delivery::Now.send_in_place(id, |record: &mut Created| {
            record.header = report::header(Kind::Created, id);
            read_string(context.arg(1), &mut record.path);
        }),
        Err(ALREADY_THERE) => {}
        Err(error) => {
            report::lose(|losses| &mut losses.table_full);
            warn!(context, "no room to follow cgroup {}: error {}", id, error);
        }
    }
    Some(())
}

/// The entry stays, so that the loader can read its counters a last time.
fn on_remove(cgroup: Cgroup<Typed>) -> Option<()> {
    let id = cgroup.id().filter(|_| cgroup.is_followed())?;
    container::get(id)?;
    report::send(&report::header(Kind::Removed, id));
    Some(())
}

/// Long enough to hold an ID, and neither a pod's slice nor CRI-O's monitor.
fn is_named_like_a_container(cgroup: Cgroup<Typed>) -> Option<bool> {
    let mut words = [0u64; 32];
    // SAFETY: these are the same bytes. As words they are zeroed in few instructions.
    let name = unsafe { &mut *words.as_mut_ptr().cast::<[u8; 256]>() };
    let length = cgroup.name(name)?;
    // Of a name that ends in hex digits or in `.scope`, only `.slice` has an `i` there.
    let is_slice = name[length.wrapping_sub(3) % name.len()] == b'i';
    Some(length >= ID_DIGITS && !is_slice && words[0] != u64::from_le_bytes(*b"crio-con"))
}
