//! When containers and pods are throttled. For how much, the loader reads cgroup files while an episode lasts.

use aya_ebpf::macros::{fentry, map};
use aya_ebpf::maps::HashMap;
use aya_ebpf::programs::FEntryContext;
use podvitals_abi::{Field, Header, Kind, MAX_CONTAINERS, THROTTLE_QUIET};

use crate::kernel::{Cgroup, Struct, Typed, now};
use crate::report;

/// When the CPU cgroup of each container and pod was last let run again. The loader adds and removes the keys.
/// A pod has a sandbox, so there are half as many pods as containers at most.
#[map]
static THROTTLED: HashMap<u64, u64> = HashMap::with_max_entries(MAX_CONTAINERS * 3 / 2, 0);

/// Its twin, `throttle_cfs_rq`, also runs when nothing gets throttled.
#[fentry]
fn unthrottle_cfs_rq(context: FEntryContext) {
    on_unthrottle(Struct::at(context.arg(0)));
}

fn on_unthrottle(queue: Struct<Typed>) -> Option<()> {
    let cgroup = Cgroup(queue.follow(Field::QueueQuota)?.follow(Field::QuotaCgroup)?).id()?;
    let (latest, time) = (THROTTLED.get_ptr_mut(cgroup)?, now());
    // SAFETY: the map's memory is never freed. A race between CPUs only repeats a record.
    let previous = unsafe { latest.replace(time) };
    if time > previous + THROTTLE_QUIET {
        report::send(&Header { kind: Kind::Throttled as u64, time, cgroup });
    }
    Some(())
}
