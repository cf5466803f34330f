//! How a PersistentVolumeClaim stands.

use super::holder::Holder;
use crate::Name;

facts! {
    /// How a PersistentVolumeClaim stands.
    pub enum ClaimState {
        /// There is none of that name. With the nearest name that the namespace has.
        Missing(Option<Name>),
        /// It is being deleted.
        Deleting,
        /// Its PersistentVolume, named here, does not exist.
        Lost(Name),
        /// It has no volume yet.
        Pending(PendingClaim),
        /// It has its volume.
        Bound(BoundClaim),
    }

    /// A claim with no volume.
    pub struct PendingClaim {
        /// `storageClassName`, unless that is absent or empty.
        pub class: Option<Name>,
        /// The bytes that it asks for.
        pub bytes: u64,
        /// `accessModes`.
        pub modes: Vec<Name>,
        /// Where its volume should come from.
        pub supply: Supply,
    }

    /// Where a claim's volume should come from.
    pub enum Supply {
        /// Nowhere: it names no class, or one that does not exist, and no volume is on offer. With the classes that
        /// exist, the nearest first.
        NoClass(Vec<Name>),
        /// From volumes that are made by hand. With what is wrong with the nearest, if there is any.
        ByHand(Option<VolumeMismatch>),
        /// From a provisioner, which has been asked.
        Provisioner {
            /// Its name.
            name: Name,
            /// Its latest `ProvisioningFailed` Event, masked and cut to a bound.
            error: Option<String>,
        },
        /// It gets one when the pod has a node, or is about to.
        Later,
    }

    /// Why the nearest PersistentVolume does not do.
    pub enum VolumeMismatch {
        /// The largest that is free has only so many bytes.
        TooSmall(u64),
        /// It has only these access modes.
        Modes(Vec<Name>),
        /// It is `Released`, and still names the claim that it had.
        Released(Name),
    }

    /// A claim with its volume.
    pub struct BoundClaim {
        /// The PersistentVolume.
        pub volume: Name,
        /// The nodes that can reach it, such as `topology.kubernetes.io/zone=a`, unless all can.
        pub location: Option<String>,
        /// How many nodes are there.
        pub nodes_there: u32,
        /// `ReadWriteOnce` or `ReadWriteOncePod`, if it allows no more than that.
        pub exclusive_mode: Option<Name>,
        /// Another pod that has it, and so keeps this one from it.
        pub holder: Option<Holder>,
    }
}
