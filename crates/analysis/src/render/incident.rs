//! An incident in words.

use podvitals_model::Span;
use podvitals_model::incident::Incident;

use crate::incident::deaths::{Deaths, Suspect};

pub(crate) fn incident(Deaths { incident, suspect }: Deaths) -> Incident {
    let Incident { code, start, end, ref node, ref workload, ref pods, .. } = incident;
    let of = workload.as_ref().map(|workload| format!(" of {}/{}", workload.kind, workload.name)).unwrap_or_default();
    let on = node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
    let look = match suspect {
        Suspect::Node => "look at the node before the pods",
        Suspect::NodeOrDependency => "look at the node, and at any dependency that all their probes check",
        Suspect::ProbedDependency => "a liveness probe that checks a dependency turns its blip into restarts",
        Suspect::Preemptor => "look for the pods of higher priority that needed the room",
        Suspect::Workload => "look for what they share, such as a dependency, a setting or one request",
    };
    let summary = format!("{} pods{of}{on} met {code} within {}: {look}", pods.len(), (end - start).max(Span::secs(1)));
    Incident { summary, ..incident }
}
