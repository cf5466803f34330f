//! What a graph of a run's usage needs beside its series.

use podvitals_model::Name;
use podvitals_model::observation::OomKill;
use podvitals_model::timeline::{ContainerResources, MemorySample};

use crate::lifecycle::{Pod, Run};

pub(super) fn memory(run: &Run) -> Vec<MemorySample> {
    let sums = run.facts.samples.iter().chain(&run.facts.totals).map(|totals| (totals.time, totals.memory));
    let curves = run.facts.ooms.iter().flat_map(|kill| kill.fact.curve.iter().copied());
    let kills = run.facts.ooms.iter().filter_map(|kill| Some((kill.time, held_at(kill.fact)?)));
    // The last sums are read from a cgroup that is already empty.
    let alive = sums.chain(curves).chain(kills).filter(|(time, _)| run.end.is_none_or(|end| *time <= end));
    let mut samples: Vec<_> = alive.map(|(time, bytes)| MemorySample { time, bytes }).collect();
    samples.sort_by_key(|sample| (sample.time, sample.bytes));
    samples.dedup_by_key(|sample| sample.time);
    samples
}

/// The charge may have been read after the victim had begun to free its memory.
fn held_at(kill: &OomKill) -> Option<u64> {
    let charged = kill.charged.map(|charged| charged.anon.saturating_add(charged.shmem));
    charged.max(kill.rss.map(|rss| rss.anon))
}

pub(super) fn resources(pod: &Pod, container: &Name) -> Vec<ContainerResources> {
    let specs = pod.facts.specs.iter();
    let mut changes: Vec<_> = specs
        .filter_map(|spec| Some((spec.time, spec.fact.container(container)?.resources, spec.fact.resources)))
        .collect();
    changes.dedup_by_key(|(_, own, shared)| (*own, *shared));
    let described = changes.into_iter().enumerate().map(|(place, (time, own, shared))| ContainerResources {
        since: (place > 0).then_some(time),
        cpu_request_millicores: own.cpu_request,
        cpu_limit_millicores: own.cpu_limit,
        pod_cpu_limit_millicores: shared.cpu_limit,
        memory_request_bytes: own.memory_request,
        memory_limit_bytes: own.memory_limit,
        pod_memory_limit_bytes: shared.memory_limit,
    });
    described.collect()
}
