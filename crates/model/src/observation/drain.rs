//! A PodDisruptionBudget in the way of a drain.

use crate::Name;

facts! {
    /// The pod's node is cordoned, and the Eviction API would refuse to evict the pod.
    pub struct DrainBlock {
        /// The PodDisruptionBudget.
        pub budget: Name,
        /// Its rule, such as `minAvailable: 1`.
        pub rule: Name,
        /// `status.expectedPods`.
        pub expected: u32,
        /// `status.desiredHealthy`.
        pub desired: u32,
        /// `status.currentHealthy`.
        pub healthy: u32,
        /// Why waiting will not help.
        pub obstacle: BudgetObstacle,
    }

    /// Why a budget will not come to allow an eviction by itself.
    pub enum BudgetObstacle {
        /// It wants every pod that there is.
        NoRoom,
        /// It cannot tell how many pods there should be.
        Uncounted,
        /// This other budget selects the pod too.
        Overlap(Name),
        /// Its room is taken by pods that do not get ready, such as this one.
        Unready(Option<Name>),
    }
}
