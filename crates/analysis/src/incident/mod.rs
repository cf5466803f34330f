//! Findings of many pods, put together: by what caused them, and by when they struck.

pub(crate) mod deaths;
mod found;
pub(crate) mod outages;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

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
    let causes = groups.into_values().flat_map(by_outcome).filter_map(|mut group| {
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

/// Parts findings of one kind by their pods' latest exit code, and by what those could not reach.
fn by_outcome(findings: Vec<Found<'_>>) -> Vec<Vec<Found<'_>>> {
    let mut parts = BTreeMap::<_, Vec<_>>::new();
    for of_pod in group(findings, |(pod, _)| &pod.uid).into_values() {
        let Some(&(_, latest)) = of_pod.iter().max_by_key(|(_, found)| (found.lasted_until(), found.time)) else {
            continue;
        };
        let origin = latest.origin.as_ref().map(|origin| origin.key());
        let peer = latest.peer.as_ref().filter(|_| origin.is_none());
        parts.entry((latest.exit_code, origin, peer)).or_default().extend(of_pod);
    }
    parts.into_values().collect()
}

/// The incidents among these findings, the latest first. A death is part of one at most.
pub fn find<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Incident> {
    let findings: Vec<_> = findings.into_iter().collect();
    let outages = outages::find(&findings);
    let taken: BTreeSet<_> =
        outages.iter().flat_map(|outage| &outage.findings).map(|&(pod, finding)| (&pod.uid, &finding.id)).collect();
    let deaths =
        deaths::together(findings.into_iter().filter(|(pod, finding)| !taken.contains(&(&pod.uid, &finding.id))));
    let outages = outages.into_iter().map(render::incident::outage);
    let mut incidents: Vec<_> = outages.chain(deaths.into_iter().map(render::incident::incident)).collect();
    incidents.sort_by_key(|incident| Reverse(incident.end));
    incidents.truncate(MOST_INCIDENTS);
    incidents
}
