//! The walk over a container's threads and their open files.

use std::collections::BTreeMap;

use podvitals_abi::{INSPECTED_FILES, InspectedSocket, InspectedThread, Role, Step};
use podvitals_model::observation::{Activity, Threads};

use super::{sockets, threads};
use crate::record;
use crate::tracer::Tracer;

const MAX_THREADS: usize = 256;
/// Of all its processes together.
const MAX_DESCRIPTORS: usize = 512;
/// How many rows of like threads are kept.
const MAX_ROWS: usize = 12;

/// The container's threads and sockets, unless none of its threads can be found.
pub(crate) fn look(tracer: &Tracer, cgroup: u64, listened: &[u16]) -> Option<Activity> {
    let socket = |thread: &InspectedThread, descriptor| {
        Some(tracer.inspect(Step::Socket, cgroup, thread.link, descriptor)??.socket)
    };
    let (mut states, mut pids) = (BTreeMap::<_, u32>::new(), Vec::new());
    let (mut found, mut room) = (Vec::<InspectedSocket>::new(), MAX_DESCRIPTORS);
    let (mut link, mut is_whole, mut has_more_files) = (0, false, false);
    for _ in 0..MAX_THREADS {
        let Some(step) = tracer.inspect(Step::Thread, cgroup, link, 0) else { break };
        let Some(thread) = step.map(|inspection| inspection.thread) else {
            is_whole = true;
            break;
        };
        link = thread.next;
        if !matches!(Role::from_code(thread.role), Some(Role::Init | Role::Child)) {
            continue;
        }
        let state = threads::state(&thread, |descriptor| socket(&thread, descriptor).as_ref().and_then(sockets::peer));
        *states.entry((record::name(thread.name), state)).or_default() += 1;
        if !pids.contains(&thread.pid) {
            pids.push(thread.pid);
            let size = (thread.table_size as usize).min(INSPECTED_FILES);
            let open: Vec<_> = (0..size).filter(|bit| thread.open[bit / 64] >> (bit % 64) & 1 == 1).collect();
            has_more_files |= thread.table_size as usize > size || open.len() > room;
            found.extend(open.iter().take(room).filter_map(|descriptor| socket(&thread, *descriptor as u64)));
            room = room.saturating_sub(open.len());
        }
    }
    let (sockets, has_more_sockets) = sockets::summarize(found, listened);
    let is_partial = !is_whole || has_more_files || has_more_sockets || states.len() > MAX_ROWS;
    let rows = states.into_iter().take(MAX_ROWS).map(|((program, state), count)| Threads { program, state, count });
    (!pids.is_empty()).then(|| Activity { threads: rows.collect(), sockets, is_partial, ..Activity::default() })
}
