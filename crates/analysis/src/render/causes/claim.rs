//! What keeps a pod from its PersistentVolumeClaim, in words.

use podvitals_model::observation::{BoundClaim, ClaimState, PendingClaim, Supply, VolumeMismatch};
use podvitals_model::timeline::Finding;
use podvitals_model::{Name, nearest};

use crate::causes::claim::Claim;
use crate::draft::{Evidence, Explanation};
use crate::lifecycle::Pod;
use crate::render::amounts::{Bytes, count};

impl Evidence for Claim<'_> {
    fn explain(&self, pod: &Pod, _: &Finding) -> Explanation {
        let (name, namespace) = (&self.name, &pod.spec.namespace);
        let claim = format!("its PersistentVolumeClaim {name}");
        match self.state {
            ClaimState::Missing(None) => Explanation::new(format!("{claim} does not exist"))
                .fix(format!("Create the PersistentVolumeClaim {name} in {namespace}, or correct claimName.")),
            ClaimState::Missing(Some(near)) => Explanation::new(format!("{claim} does not exist, but {near} does"))
                .fix(format!("Set claimName to {near} if that was meant, or create {name} in {namespace}.")),
            ClaimState::Deleting => Explanation::new(format!("{claim} is being deleted"))
                .fix("Delete the pods that still use it, and create it again once it is gone."),
            ClaimState::Lost(volume) => Explanation::new(format!(
                "{claim} names the PersistentVolume {volume}, which does not exist"
            ))
            .fix(format!(
                "Restore the PersistentVolume {volume}, or recreate the PersistentVolumeClaim to get an empty one."
            )),
            ClaimState::Pending(state) => pending(&claim, state),
            ClaimState::Bound(state) => bound(&claim, state),
        }
    }
}

fn pending(claim: &str, PendingClaim { class, bytes, modes, supply }: &PendingClaim) -> Explanation {
    let of_class = class.as_ref().map_or("with no StorageClass".into(), |class| format!("of the StorageClass {class}"));
    let wanted = format!("{} as {}", Bytes(*bytes), modes.join(", "));
    match supply {
        Supply::NoClass(existing) => no_class(claim, class.as_ref(), existing),
        Supply::ByHand(Some(VolumeMismatch::Released(volume))) => Explanation::new(format!(
            "{claim} cannot bind the PersistentVolume {volume}, which is Released from an earlier claim of that name"
        ))
        .fix(format!("To use its data again, remove spec.claimRef from the PersistentVolume {volume}.")),
        Supply::ByHand(nearest) => {
            let offer = match nearest {
                Some(VolumeMismatch::TooSmall(size)) => {
                    format!("the largest free PersistentVolume {of_class} has {}", Bytes(*size))
                }
                Some(VolumeMismatch::Modes(modes)) => {
                    format!("a free PersistentVolume {of_class} is only {}", modes.join(", "))
                }
                _ => format!("no PersistentVolume {of_class} is free"),
            };
            Explanation::new(format!("{claim} asks for {wanted}, and {offer}"))
                .note("no provisioner creates such volumes")
                .fix(format!(
                    "Create a PersistentVolume {of_class} with {wanted}, or recreate the PersistentVolumeClaim to \
                     match one."
                ))
        }
        Supply::Provisioner { name, error: Some(error) } => Explanation::new(format!(
            "{name} fails to provision the volume for {claim}: {error}"
        ))
        .note(format!("the PersistentVolumeClaim asks for {wanted}, {of_class}"))
        .fix(
            "Fix what the error reports, in the PersistentVolumeClaim, in its StorageClass or at the storage provider.",
        ),
        Supply::Provisioner { name, error: None } => {
            Explanation::new(format!("{claim} waits for the provisioner {name}, which has not answered"))
                .note(format!("the PersistentVolumeClaim asks for {wanted}, {of_class}"))
                .fix(format!(
                    "Check that {name} is installed and that its controller runs, or use another StorageClass."
                ))
        }
        Supply::Later => Explanation::default(),
    }
}

fn no_class(claim: &str, class: Option<&Name>, existing: &[Name]) -> Explanation {
    let has = if existing.is_empty() { "none".into() } else { existing.join(", ") };
    let summary = match class {
        Some(class) => format!("{claim} names the StorageClass {class}, which does not exist. The cluster has {has}"),
        None => format!("{claim} has no StorageClass, and no PersistentVolume is free. The cluster's classes: {has}"),
    };
    let meant = class.and_then(|class| nearest(class, existing.iter().map(Name::as_str)));
    let choice = match (meant, existing) {
        (Some(meant), _) => meant,
        (None, [only]) => only,
        (None, _) => "one of those",
    };
    Explanation::new(summary).fix(match class {
        Some(class) if existing.is_empty() => format!("Install a storage driver, and create the StorageClass {class}."),
        None if existing.is_empty() => "Install a storage driver, and give it a default StorageClass.".into(),
        Some(class) => {
            format!("Recreate the PersistentVolumeClaim with storageClassName set to {choice}, or create {class}.")
        }
        None => format!("Recreate the PersistentVolumeClaim with storageClassName set to {choice}."),
    })
}

fn bound(
    claim: &str,
    BoundClaim { volume, location, nodes_there, exclusive_mode, holder }: &BoundClaim,
) -> Explanation {
    if let Some((holder, mode)) = holder.as_ref().zip(exclusive_mode.as_ref()) {
        let (name, node) = (&holder.name, &holder.node);
        let fix = if holder.is_terminating {
            format!(
                "It is free once {name} is gone. If that pod stays Terminating, run `kubectl vitals why` on it, and \
                 check the node {node}."
            )
        } else {
            format!("Stop {name}, or give each pod its own PersistentVolumeClaim, or use a ReadWriteMany volume.")
        };
        return Explanation::new(format!("{claim} is {mode}, and the pod {name} on {node} is using it")).fix(fix);
    }
    let location = location.as_deref().unwrap_or_default();
    let there = match nodes_there {
        0 => "no node is there".into(),
        1 => "the 1 node there cannot take the pod".into(),
        _ => format!("none of the {} there can take the pod", count(*nodes_there, "node")),
    };
    Explanation::new(format!("{claim} has its volume at {location}, and {there}"))
        .note(format!("the PersistentVolume is {volume}"))
        .fix(format!("Add or free a node with {location} that matches the pod, since a disk cannot move."))
}
