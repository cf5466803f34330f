//! One step beyond a peer that a cause blames: the Service that it is, and what the hub found behind that.

use podvitals_model::observation::{Answer, Inquiry, Peer, PeerFault, PeerState, PortMismatch, Question};
use podvitals_model::{CauseCode, Confidence, FindingOrigin, Time};

use crate::draft::{Cause, Draft, FailedPeer};
use crate::lifecycle::Pod;

/// A peer's failure, and what was behind the peer.
pub(crate) struct PeerFailure<'a> {
    pub failure: Cause<'a>,
    pub peer: Peer,
    pub state: &'a PeerState,
    /// Set only if it would make a peer fail in that way.
    pub fault: Option<&'a PeerFault>,
}

/// Asks about the peer that the finding's cause blames, and takes the cause further if the hub has answered.
pub(crate) fn follow<'a>(pod: &'a Pod<'a>, draft: &mut Draft<'a>) {
    let Some(failed) = draft.cause.as_ref().and_then(|cause| cause.peer.clone()) else { return };
    if matches!(failed.peer, Peer::Host(_)) && !asks_cluster_dns(pod) {
        return;
    }
    // Reports of a lasting failure come ever more seldom, so while it lasts the question is about now.
    let lasts = failed.is_running && draft.finding.active && draft.last_seen >= pod.now;
    let since = (if lasts { failed.first } else { failed.last }) + Peer::DELAY;
    let question = Question::Peer(failed.peer.clone(), (!lasts).then_some(failed.last));
    draft.inquiries.push(Inquiry { question, since, until: (!lasts).then_some(since) });

    let states = states(pod, &failed, if lasts { Time::MAX } else { failed.last });
    // The last try of a wait that is over may have come just as the peer recovered.
    let at_fault = states.iter().rfind(|state| !draft.finding.active && state.fault.is_some());
    let Some((&state, failure)) = at_fault.or(states.last()).zip(draft.cause.clone()) else { return };
    let fault = state.fault.as_ref().filter(|fault| explains(fault, failure.code));
    let (code, confidence) = match fault.and_then(verdict) {
        Some((code, confidence)) => (code, confidence.max(failure.confidence)),
        None => (failure.code, failure.confidence),
    };
    draft.finding.origin = fault.and_then(|fault| origin(pod, state, fault));
    let behind = PeerFailure { failure, peer: failed.peer.clone(), state, fault };
    draft.set_cause(Some(Cause { peer: Some(failed), ..Cause::new(code, confidence, behind) }));
}

fn asks_cluster_dns(pod: &Pod) -> bool {
    match pod.spec.dns_policy.as_deref() {
        None => !pod.spec.host_network,
        Some(policy) => policy == "ClusterFirstWithHostNet",
    }
}

/// How the peer stood at moments from the first failure to `until`, in order.
fn states<'a>(pod: &Pod<'a>, failed: &FailedPeer, until: Time) -> Vec<&'a PeerState> {
    let answers = pod.facts.lookups.iter().filter_map(|lookup| {
        let (Question::Peer(peer, at), Answer::Peer(state)) = (&lookup.fact.question, &lookup.fact.answer) else {
            return None;
        };
        let at = at.unwrap_or(lookup.time - Peer::DELAY);
        (*peer == failed.peer && (failed.first..=until).contains(&at)).then_some((at, state))
    });
    let mut answers: Vec<_> = answers.collect();
    answers.sort_by_key(|(at, _)| *at);
    answers.into_iter().map(|(_, state)| state).collect()
}

/// Whether the fault makes a peer fail in that way. A Service with no endpoint refuses or drops, by its proxy's kind.
fn explains(fault: &PeerFault, failure: CauseCode) -> bool {
    match fault {
        // Its connection was accepted, or may yet be.
        _ if failure == CauseCode::WaitingOnPeer => false,
        // A pod that is reached refuses. If nothing comes back, something else is in the way.
        PeerFault::NotServed {
            instead: PortMismatch::Listens(_) | PortMismatch::Loopback | PortMismatch::Declares(_),
            ..
        } => failure == CauseCode::ConnectionRefused,
        _ => true,
    }
}

fn verdict(fault: &PeerFault) -> Option<(CauseCode, Confidence)> {
    use Confidence::{Inferred, Observed};

    Some(match fault {
        // The other namespace may have such a Service too, with no ready pod.
        PeerFault::WrongNamespace => return None,
        PeerFault::NoService { .. } | PeerFault::Deleted => (CauseCode::ServiceMissing, Observed),
        PeerFault::NoPort(_) => (CauseCode::ServicePortMissing, Observed),
        PeerFault::NoMatch { .. } => (CauseCode::ServiceSelectsNothing, Observed),
        PeerFault::ScaledToZero(_) => (CauseCode::BackendScaledToZero, Observed),
        PeerFault::Down { .. } => (CauseCode::BackendDown, Observed),
        PeerFault::NotServed { instead: PortMismatch::Declares(_), .. } => (CauseCode::PortNotServed, Inferred),
        PeerFault::NotServed { .. } => (CauseCode::PortNotServed, Observed),
    })
}

/// None where the mistake is the client's own.
fn origin(pod: &Pod, state: &PeerState, fault: &PeerFault) -> Option<FindingOrigin> {
    let (workload, code) = match fault {
        PeerFault::NoService { .. } | PeerFault::WrongNamespace | PeerFault::NoPort(_) => return None,
        PeerFault::NotServed { instead: PortMismatch::Loopback, workload, .. } => (Some(workload), None),
        PeerFault::NotServed { .. } if state.pod.is_some() => return None,
        PeerFault::Deleted | PeerFault::NoMatch { .. } | PeerFault::NotServed { .. } => (None, None),
        PeerFault::ScaledToZero(workload) => (Some(workload), None),
        PeerFault::Down { workload, trouble, .. } => (Some(workload), trouble.as_ref().map(|trouble| trouble.code)),
    };
    let (namespace, service) = (pod.spec.namespace.clone(), state.service.clone());
    Some(FindingOrigin { namespace, service, workload: workload.cloned(), code })
}
