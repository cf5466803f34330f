//! Why no node fits. A look-up counts only where the scheduler's own message bears it out.

use podvitals_model::observation::{Answer, ClaimState, KubeEventKind, NodeFit, Question};
use podvitals_model::{CauseCode, Confidence, Span, Time};

use super::claim::{self, Claim};
use super::obstacle::{self, Obstacle};
use crate::draft::{Cause, Draft};
use crate::lifecycle::Pod;

/// An autoscaler gives up on a node that has not come by then.
const LONGEST_SCALE_UP: Span = Span::secs(15 * 60);

pub(crate) struct NoNodeFits<'a>(pub &'a NodeFit);

/// Whether an autoscaler has asked for a node for the pod, and at `time` that could still come.
pub(crate) fn is_node_coming(pod: &Pod, time: Time) -> bool {
    let requested = pod.events(|kind| kind == KubeEventKind::NodeRequested).next();
    requested.is_some_and(|event| time - event.first < LONGEST_SCALE_UP)
}

/// `reasons` are the scheduler's, unless it has said nothing.
pub(crate) fn explain<'a>(pod: &'a Pod<'a>, draft: Draft<'a>, reasons: Option<&str>) -> Draft<'a> {
    let named = reasons.map(obstacle::all).unwrap_or_default();
    let is_of_volume = |obstacle: &Obstacle| matches!(obstacle, Obstacle::Claim | Obstacle::VolumeZone);
    let claims =
        if reasons.is_none() || named.iter().any(is_of_volume) { claim::inquiries(pod, &draft) } else { Vec::new() };
    let nodes = (named.is_empty() || !named.iter().all(is_of_volume)).then(|| draft.inquiry(Question::Nodes));

    let of_claim = |wanted: &dyn Fn(&Claim) -> bool| claim::answers(pod, &claims).filter(wanted).find_map(Claim::cause);
    let is_held_up = |claim: &Claim| match (claim.state, reasons) {
        (state, None) => matches!(state, ClaimState::Pending(_)),
        (ClaimState::Missing(_), Some(reasons)) => reasons.contains(&format!("\"{}\" not found", claim.name)),
        (ClaimState::Bound(bound), Some(reasons)) => bound.holder.is_some() && reasons.contains("ReadWriteOncePod"),
        _ => named.contains(&Obstacle::Claim),
    };
    let of_nodes = || {
        let Answer::Nodes(fit) = pod.answer(nodes.as_ref()?)?.fact else { return None };
        Some(Cause::new(code(fit, &named, reasons)?, Confidence::Observed, NoNodeFits(fit)))
    };
    let is_elsewhere = |claim: &Claim| {
        named.contains(&Obstacle::VolumeZone)
            && matches!(claim.state, ClaimState::Bound(bound) if bound.location.is_some())
    };
    let cause = of_claim(&is_held_up).or_else(of_nodes).or_else(|| of_claim(&is_elsewhere));
    draft.because(cause).asks(nodes).asks(claims)
}

fn code(fit: &NodeFit, named: &[Obstacle], reasons: Option<&str>) -> Option<CauseCode> {
    use Obstacle::{ControlPlane, HostPort, PodAffinity, PodCount, Selector, Spread, Taint, UnfitNodes};

    let (code, signs): (_, &[_]) = match fit {
        NodeFit::Unexplained => return None,
        NodeFit::Scheduler(_) => return reasons.is_none().then_some(CauseCode::SchedulerAbsent),
        NodeFit::Room(shortage) if shortage.resource != "pods" => {
            return reasons?.contains(&format!("Insufficient {}", shortage.resource)).then_some(CauseCode::NoRoom);
        }
        NodeFit::Room(_) => (CauseCode::NoRoom, &[PodCount]),
        NodeFit::Label(_) => (CauseCode::NoNodeHasLabel, &[Selector, Spread]),
        NodeFit::Taint { .. } => (CauseCode::TaintNotTolerated, &[Taint, ControlPlane, UnfitNodes]),
        NodeFit::Cordoned { .. } => (CauseCode::NodesCordoned, &[UnfitNodes]),
        NodeFit::HostPort { .. } => (CauseCode::HostPortTaken, &[HostPort]),
        NodeFit::AntiAffinity { .. } | NodeFit::Affinity(_) => (CauseCode::PodAffinityUnmet, &[PodAffinity]),
    };
    signs.iter().any(|sign| named.contains(sign)).then_some(code)
}
