//! Findings of many pods, put together: by what caused them, and by when they struck.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use podvitals_model::incident::{Cause, Incident, PodName};
use podvitals_model::timeline::{Finding, Pod};
use podvitals_model::{Code, Span};

/// Deaths this close share a moment. Probes of the usual period and threshold fail within it.
const MOMENT: Span = Span::secs(30);
/// How many incidents an answer holds.
const MOST_INCIDENTS: usize = 20;

type Found<'a> = (&'a Pod, &'a Finding);

/// Groups findings by workload, container and code, the most telling group first.
pub fn causes<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Cause> {
    let weight = |finding: &Finding| Reverse((finding.active, finding.severity, finding.time));
    let groups = group(findings, |(pod, finding)| (&pod.namespace, &pod.workload, &finding.container, finding.code));
    let causes = groups.into_values().filter_map(|mut group| {
        group.sort_by_key(|(_, finding)| weight(finding));
        let &(pod, finding) = group.first()?;
        Some(Cause {
            namespace: pod.namespace.clone(),
            workload: pod.workload.clone(),
            finding: finding.clone(),
            count: group.len().try_into().unwrap_or(u32::MAX),
            pods: names(&group),
        })
    });
    let mut causes: Vec<_> = causes.collect();
    // A crash loop is a symptom, so it follows whatever else is as grave.
    causes.sort_by_key(|Cause { finding, pods, .. }| {
        Reverse((finding.severity, finding.code != Code::CrashLoop, finding.active, pods.len(), finding.time))
    });
    causes
}

/// The incidents among these findings, the latest first. A death is part of one at most.
pub fn find<'a>(findings: impl IntoIterator<Item = Found<'a>>) -> Vec<Incident> {
    let deaths = findings.into_iter().filter(|(_, finding)| is_unasked_death(finding.code));
    let (mut incidents, mut rest) = (Vec::new(), Vec::new());
    for on_node in group(deaths, |(pod, finding)| (&pod.node, finding.code)).into_values() {
        for together in moments(on_node) {
            let several_workloads = shared(&together, |pod| (&pod.namespace, &pod.workload)).is_none();
            // A busy node sees two unrelated programs fail together by chance. It does not lose two to itself by chance.
            let least = if together.iter().all(|(_, finding)| is_of_node(finding.code)) { 2 } else { 3 };
            match incident(&together, least).filter(|_| several_workloads) {
                Some(incident) => incidents.push(incident),
                None => rest.extend(together),
            }
        }
    }
    for of_workload in group(rest, |(pod, finding)| (&pod.namespace, &pod.workload, finding.code)).into_values() {
        incidents.extend(moments(of_workload).iter().filter_map(|together| incident(together, 2)));
    }
    incidents.sort_by_key(|incident| Reverse(incident.start));
    incidents.truncate(MOST_INCIDENTS);
    incidents
}

/// Slow stops and failed starts come together in every rollout, and that says nothing.
fn is_unasked_death(code: Code) -> bool {
    use Code::{Crashed, ExitedWithError, KilledByProcess, LivenessFailed, OomLimit, OomTmpfs, Preempted};
    is_of_node(code)
        || matches!(
            code,
            Crashed | ExitedWithError | KilledByProcess | LivenessFailed | OomLimit | OomTmpfs | Preempted
        )
}

fn is_of_node(code: Code) -> bool {
    matches!(code, Code::OomNode | Code::Evicted | Code::NodeLost)
}

fn group<'a, K: Ord>(
    findings: impl IntoIterator<Item = Found<'a>>,
    key: impl Fn(Found<'a>) -> K,
) -> BTreeMap<K, Vec<Found<'a>>> {
    let mut groups = BTreeMap::<K, Vec<_>>::new();
    for found in findings {
        groups.entry(key(found)).or_default().push(found);
    }
    groups
}

/// Cuts deaths into groups that each lie within [`MOMENT`] of their first.
fn moments(mut deaths: Vec<Found<'_>>) -> Vec<Vec<Found<'_>>> {
    deaths.sort_by_key(|(pod, finding)| (finding.time, &pod.uid));
    let mut moments: Vec<Vec<Found>> = Vec::new();
    for death in deaths {
        match moments.last_mut().filter(|moment| death.1.time - moment[0].1.time <= MOMENT) {
            Some(moment) => moment.push(death),
            None => moments.push(vec![death]),
        }
    }
    moments
}

fn shared<'a, T: PartialEq>(deaths: &[Found<'a>], of: impl Fn(&'a Pod) -> T) -> Option<T> {
    let first = of(deaths.first()?.0);
    deaths.iter().all(|(pod, _)| of(pod) == first).then_some(first)
}

fn names(findings: &[Found]) -> Vec<PodName> {
    let mut seen = std::collections::BTreeSet::new();
    let pods = findings.iter().map(|(pod, _)| pod).filter(|pod| seen.insert(&pod.uid));
    pods.map(|pod| PodName { namespace: pod.namespace.clone(), name: pod.name.clone(), uid: pod.uid.clone() }).collect()
}

fn incident(deaths: &[Found], least: usize) -> Option<Incident> {
    let pods = Some(names(deaths)).filter(|pods| pods.len() >= least)?;
    let (first, last) = (deaths.first()?.1, deaths.last()?.1);
    let node = shared(deaths, |pod| &pod.node).cloned().flatten();
    let workload = shared(deaths, |pod| (&pod.namespace, &pod.workload)).map(|(_, workload)| workload.clone());
    let of = workload.as_ref().map(|workload| format!(" of {}/{}", workload.kind, workload.name)).unwrap_or_default();
    let on = node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
    let look = match first.code {
        code if node.is_some() && (workload.is_none() || is_of_node(code)) => "look at the node before the pods",
        Code::LivenessFailed => "a liveness probe that checks a dependency turns its blip into restarts",
        _ => "look for what they share, such as a dependency, a setting or one request",
    };
    let within = (last.time - first.time).max(Span::secs(1));
    let summary = format!("{} pods{of}{on} met {} within {within}: {look}", pods.len(), first.code);
    Some(Incident { code: first.code, start: first.time, end: last.time, node, workload, pods, summary })
}
