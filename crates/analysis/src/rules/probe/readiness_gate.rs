use podvitals_model::observation::PodStatus;
use podvitals_model::{Code, Name, Severity, Time};

use crate::draft::Draft;
use crate::lifecycle::Pod;

pub(crate) struct ReadinessGate<'a> {
    pub gates: Vec<&'a Name>,
    /// The last status in which they were closed.
    pub status: &'a PodStatus,
}

/// The containers were ready and a readiness gate was not.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Vec<Draft<'a>> {
    let mut waits: Vec<(Time, Option<Time>, ReadinessGate)> = Vec::new();
    for status in pod.facts.statuses.iter().filter(|_| !pod.spec.readiness_gates.is_empty()) {
        match (pod.closed_gates(status), waits.last_mut().filter(|(_, end, _)| end.is_none())) {
            (Some((gates, _)), Some((.., evidence))) => *evidence = ReadinessGate { gates, status: status.fact },
            (Some((gates, since)), None) => waits.push((since, None, ReadinessGate { gates, status: status.fact })),
            (None, Some((_, end, _))) => *end = Some(status.time),
            (None, None) => {}
        }
    }
    let draft = |(since, end, evidence): (Time, Option<Time>, ReadinessGate<'a>)| {
        let end = end.into_iter().chain(pod.gave_up()).min();
        let until =
            Some(end.unwrap_or(pod.now)).filter(|until| *until - since >= pod.least_wait(Code::ReadinessGate))?;
        let was_ready = pod.first_held("Ready").is_some_and(|ready| ready <= since);
        let severity = if was_ready { Severity::Warning } else { pod.severity_of_start(None, until) };
        Some(Draft::of_state(Code::ReadinessGate, severity, pod, (since, end), evidence))
    };
    waits.into_iter().filter_map(draft).collect()
}
