//! When containers are throttled. How much is for `cpu.stat` to say, which the loader reads while an episode lasts.

use aya_ebpf::macros::{fentry, map};
use aya_ebpf::maps::HashMap;
use aya_ebpf::programs::FEntryContext;
use podvitals_abi::{Field, Header, Kind, MAX_CONTAINERS, THROTTLE_QUIET};

use crate::kernel::{Cgroup, Struct, Typed, now};
use crate::report;

/// When each container's CPU cgroup was last let run again. The loader adds and removes the keys.
#[map]
static THROTTLED: HashMap<u64, u64> = HashMap::with_max_entries(MAX_CONTAINERS, 0);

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
