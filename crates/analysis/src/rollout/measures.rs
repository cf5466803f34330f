//! What the usual pod of a revision takes, so that revisions with different numbers of pods compare.

use podvitals_model::rollout::PodMeasures;
use podvitals_model::{Name, Span, Timeline};

use super::batch::gone;

pub(super) fn of(revision: &Name, timelines: &[Timeline]) -> PodMeasures {
    let pods = || timelines.iter().filter(|timeline| timeline.pod.revision.as_ref() == Some(revision));
    let used: Vec<_> = pods().filter_map(used).collect();
    let start = |timeline: &Timeline| Some((timeline.pod.ready? - timeline.pod.created).max(Span::ZERO));
    // One that was never ready had nothing to drain.
    let stop =
        |timeline: &Timeline| Some((gone(timeline)? - timeline.pod.ready.and(timeline.pod.deleted)?).max(Span::ZERO));
    let thousandths =
        median(used.iter().filter_map(|used| used.throttled.saturating_mul(1000).checked_div(used.periods)));
    PodMeasures {
        pods: pods().count().try_into().unwrap_or(u32::MAX),
        start_seconds: median(pods().filter_map(start)),
        stop_seconds: median(pods().filter_map(stop)),
        memory_peak_bytes: median(used.iter().map(|used| used.memory)),
        throttled_share: thousandths.map(|share| share as f64 / 1000.0),
        watched_seconds: median(used.iter().map(|used| used.watched)),
    }
}

#[derive(Default)]
struct Used {
    memory: u64,
    periods: u64,
    throttled: u64,
    watched: Span,
}

/// The sums over the containers that run side by side, if any was sampled.
fn used(timeline: &Timeline) -> Option<Used> {
    use podvitals_model::observation::ContainerKind::{App, Sidecar};

    let mut sum = None::<Used>;
    for container in timeline.containers.iter().filter(|container| matches!(container.kind, App | Sidecar)) {
        let (mut peak, mut watched) = (0, Span::ZERO);
        for usage in timeline.runs.iter().filter(|run| run.container == container.name).flat_map(|run| &run.usage) {
            let sum = sum.get_or_insert_default();
            sum.memory = sum.memory.saturating_add(usage.memory_peak_bytes.saturating_sub(peak));
            sum.periods = sum.periods.saturating_add(usage.periods);
            sum.throttled = sum.throttled.saturating_add(usage.throttled_periods);
            (peak, watched) = (peak.max(usage.memory_peak_bytes), watched + usage.watched_seconds);
            sum.watched = sum.watched.max(watched);
        }
    }
    sum
}

fn median<T: Ord + Copy>(values: impl Iterator<Item = T>) -> Option<T> {
    let mut values: Vec<_> = values.collect();
    values.sort_unstable();
    values.get(values.len() / 2).copied()
}
