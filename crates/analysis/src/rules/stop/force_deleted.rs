use podvitals_model::observation::{Collector, Delivery};
use podvitals_model::{Code, Severity, Span};

use crate::draft::Draft;
use crate::lifecycle::{Pod, Run};

pub(crate) struct ForceDeleted<'a>(pub &'a Run<'a>);

/// Processes outlived the pod's API object.
pub(in crate::rules) fn check<'a>(pod: &'a Pod<'a>) -> Option<Draft<'a>> {
    let removed =
        pod.facts.removed.filter(|removed| **removed == Delivery::Watched && pod.spec.mirror_uid.is_none())?;
    let is_alive = |run: &&Run| match run.exit {
        Some(exit) => exit.time > removed.time,
        None => run.end.is_none() && run.is_traced() && !pod.was_blind(Collector::Exit, run.start, pod.now),
    };
    let run = pod.runs.iter().filter(is_alive).max_by_key(|run| run.end.unwrap_or(pod.now))?;
    let severity = if pod.spec.grace == Span::ZERO { Severity::Info } else { Severity::Warning };
    Some(Draft::of_state(Code::ForceDeleted, severity, pod, (removed.time, run.end), ForceDeleted(run)))
}
