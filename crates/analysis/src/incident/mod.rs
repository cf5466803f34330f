//! Findings of many pods, put together: by what caused them, and by when they struck.

pub(crate) mod deaths;
mod found;

use std::cmp::Reverse;

use podvitals_model::Code;
use podvitals_model::incident::{Cause, Incident};

use crate::render;
use found::{Found, group, names};

/// How many incidents an answer holds.
const MOST_INCIDENTS: usize = 20;

/// Groups findings by workload, container, code and cause: what is wrong now, then what is over, the most telling first.
pub fn causes<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Cause> {
    let groups = group(findings, |(pod, finding)| {
        (&pod.namespace, &pod.workload, &finding.container, finding.code, finding.cause_code())
    });
    let causes = groups.into_values().filter_map(|mut group| {
        group.sort_by_key(|(_, found)| Reverse((found.active, found.severity, found.lasted_until(), found.time)));
        let &(pod, finding) = group.first()?;
        Some(Cause {
            namespace: pod.namespace.clone(),
            workload: pod.workload.clone(),
            finding: finding.clone(),
            count: group.iter().map(|(_, finding)| finding.count).fold(0, u32::saturating_add),
            pods: names(&group),
        })
    });
    let mut causes: Vec<_> = causes.collect();
    // A crash loop is a symptom, so it follows whatever else is as grave.
    causes.sort_by_key(|Cause { finding, pods, .. }| {
        Reverse((finding.active, finding.severity, finding.code != Code::CrashLoop, pods.len(), finding.time))
    });
    causes
}

/// The incidents among these findings, the latest first. A death is part of one at most.
pub fn find<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Incident> {
    let mut together = deaths::together(findings);
    together.sort_by_key(|deaths| Reverse(deaths.incident.start));
    together.into_iter().take(MOST_INCIDENTS).map(render::incident::incident).collect()
}
