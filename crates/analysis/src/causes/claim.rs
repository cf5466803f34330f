//! What keeps a pod from its PersistentVolumeClaim.

use podvitals_model::observation::{Answer, ClaimState, Inquiry, Question, Supply, VolumeKind};
use podvitals_model::{CauseCode, Confidence, Name};

use crate::draft::{Cause, Draft};
use crate::lifecycle::Pod;

/// One of the pod's claims, as the hub found it.
pub(crate) struct Claim<'a> {
    pub name: Name,
    pub state: &'a ClaimState,
}

impl<'a> Claim<'a> {
    pub(super) fn cause(self) -> Option<Cause<'a>> {
        let code = match self.state {
            ClaimState::Missing(_) | ClaimState::Deleting => CauseCode::ClaimMissing,
            ClaimState::Lost(_) => CauseCode::NoMatchingVolume,
            ClaimState::Pending(pending) => match pending.supply {
                Supply::NoClass(_) => CauseCode::StorageClassMissing,
                Supply::ByHand(_) => CauseCode::NoMatchingVolume,
                Supply::Provisioner { .. } => CauseCode::VolumeNotProvisioned,
                Supply::Later => return None,
            },
            ClaimState::Bound(bound) if bound.holder.is_some() => CauseCode::ClaimInUse,
            ClaimState::Bound(bound) => bound.location.as_ref().map(|_| CauseCode::VolumeOutOfReach)?,
        };
        Some(Cause::new(code, Confidence::Observed, self))
    }
}

/// One for each of the pod's claims.
pub(super) fn inquiries(pod: &Pod, draft: &Draft) -> Vec<Inquiry> {
    let claims = pod.spec.volumes.iter().filter(|volume| volume.kind == VolumeKind::PersistentVolumeClaim);
    // A generic ephemeral volume's claim is named after the pod and the volume.
    let names = claims.map(|it| it.source.clone().unwrap_or_else(|| format!("{}-{}", pod.spec.name, it.name).into()));
    names.map(|name| draft.inquiry(Question::Claim(name))).collect()
}

pub(super) fn answers<'a>(pod: &'a Pod<'a>, inquiries: &[Inquiry]) -> impl Iterator<Item = Claim<'a>> {
    inquiries.iter().filter_map(|inquiry| match (&inquiry.question, pod.answer(inquiry)?.fact) {
        (Question::Claim(name), Answer::Claim(state)) => Some(Claim { name: name.clone(), state }),
        _ => None,
    })
}

/// Why a volume of a pod that has its node cannot be attached or mounted. `error` is that of the Event.
pub(crate) fn explain_mount<'a>(pod: &'a Pod<'a>, draft: Draft<'a>, error: &str) -> Draft<'a> {
    let inquiries = inquiries(pod, &draft);
    let is_held = error.contains("Multi-Attach") || error.contains("ReadWriteOncePod");
    let is_meant = |claim: &Claim| match claim.state {
        ClaimState::Bound(bound) => is_held && bound.holder.is_some() && error.contains(bound.volume.as_str()),
        _ => error.contains(claim.name.as_str()),
    };
    let cause = answers(pod, &inquiries).filter(is_meant).find_map(Claim::cause);
    draft.because(cause).asks(inquiries)
}
