//! An incident in words.

use podvitals_model::incident::Incident;
use podvitals_model::{FindingOrigin, Span};

use super::amounts::count;
use super::happened::happened;
use crate::incident::deaths::{Deaths, Suspect};
use crate::incident::outages::Outage;

/// How many of the clients' workloads are named.
const NAMED: usize = 3;

pub(crate) fn incident(Deaths { incident, suspect }: Deaths) -> Incident {
    let Incident { code, start, end, ref node, ref workload, ref pods, .. } = incident;
    let of = workload.as_ref().map(|workload| format!(" of {}/{}", workload.kind, workload.name)).unwrap_or_default();
    let on = node.as_ref().map(|node| format!(" on {node}")).unwrap_or_default();
    let look = match suspect {
        Suspect::Node => "check the node first",
        Suspect::ProbedDependency => {
            "if the liveness probe checks a dependency, a short outage of that restarts them all"
        }
        Suspect::Preemptor => "look for the pods of higher priority that needed the room",
        Suspect::Workload => "look for what they share, such as a dependency, a setting or one request",
    };
    let within = (end - start).max(Span::secs(1));
    let summary = format!("{} pods{of}{on} {} within {within}: {look}", pods.len(), happened(code, pods.len() > 1));
    Incident { summary, ..incident }
}

pub(crate) fn outage(Outage { incident, peer, clients, workloads, .. }: Outage) -> Incident {
    let named: Vec<_> = workloads.iter().take(NAMED).map(|it| format!("{}/{}", it.kind, it.name)).collect();
    let more = if workloads.len() > NAMED { format!(" and {} more", workloads.len() - NAMED) } else { String::new() };
    let clients = format!("{} of {}{more}", count(clients, "pod"), named.join(", "));
    let summary = match &incident.origin {
        Some(FindingOrigin { namespace, service, workload: Some(workload), code }) => {
            let behind = service.as_ref().map(|name| format!(", behind the Service {name},")).unwrap_or_default();
            let what = code.map_or("did not serve".into(), |code| happened(code, false));
            format!(
                "{}/{} in {namespace}{behind} {what}, and {clients} failed because of that",
                workload.kind, workload.name
            )
        }
        Some(FindingOrigin { namespace, service, .. }) => {
            let name = service.as_deref().unwrap_or_default();
            format!("the Service {name} in {namespace} had no working backend, and {clients} failed because of that")
        }
        None => format!("{clients} could not reach {}: check that first", peer.escape_debug()),
    };
    Incident { summary, ..incident }
}
