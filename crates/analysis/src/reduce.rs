//! What is left of a pod that ended with no finding: its spec, stages, runs, use and Kubernetes' Events.

use std::collections::{HashMap, HashSet};

use podvitals_model::observation::Role;
use podvitals_model::{ContainerId, Fact, Observation, PodHistory, Span, Time, Timeline};

use crate::Analyze;

/// A run keeps one point for this long before its end, one for twice as long before that, and so on.
const LAST_STRETCH: Span = Span::secs(600);

/// Each kind of detail goes only if the outline is the same without it, so no rule need know of this.
pub(crate) fn reduce(history: &mut PodHistory, now: Time) {
    let whole = essentials(history, now);
    let Some(last) = history.observations().last().map(|observation| observation.time) else { return };
    if !whole.findings.is_empty() || !whole.is_final() {
        return;
    }
    let runs: HashSet<_> = whole.runs.iter().filter_map(|run| run.id).collect();
    let points = telling_points(history, last);
    let details: [&dyn Fn(&Observation) -> bool; 5] = [
        &|seen| seen.container.is_some_and(|id| !runs.contains(&id)) && !starts_pid_1(&seen.fact),
        &|seen| matches!(&seen.fact, Fact::Signal(signal) if signal.target.role == Role::Child),
        &|seen| matches!(&seen.fact, Fact::Exit(exit) if exit.process.role == Role::Child),
        &|seen| matches!(seen.fact, Fact::Throttled(_)),
        &|seen| matches!(seen.fact, Fact::Sample(_)) && !points.contains(&(seen.container, seen.time)),
    ];
    let before = history.observations().len();
    for is_detail in details {
        if history.observations().iter().any(is_detail) {
            let mut less = history.clone();
            less.retain(|seen| !is_detail(seen));
            if essentials(&less, now) == whole {
                *history = less;
            }
        }
    }
    if history.observations().len() < before {
        history.insert(Observation::of_pod(last, history.uid().clone(), Fact::Reduced));
    }
}

fn essentials(history: &PodHistory, now: Time) -> Timeline {
    Timeline { events: Vec::new(), ..history.outline(now) }
}

/// Of a sandbox, that tells when it was up.
fn starts_pid_1(fact: &Fact) -> bool {
    matches!(fact, Fact::Exec(exec) if exec.process.role == Role::Init)
}

/// Of each stretch of each run, the point with the most memory in use, so that advice never comes out too low for it.
fn telling_points(history: &PodHistory, last: Time) -> HashSet<(Option<ContainerId>, Time)> {
    let mut highest = HashMap::new();
    for seen in history.observations() {
        let Fact::Sample(totals) = &seen.fact else { continue };
        let stretch = ((last - seen.time).share_of(LAST_STRETCH) as u64).saturating_add(1).ilog2();
        let point = (totals.memory, seen.time);
        highest.entry((seen.container, stretch)).and_modify(|kept| *kept = point.max(*kept)).or_insert(point);
    }
    highest.into_iter().map(|((container, _), (_, time))| (container, time)).collect()
}
