//! How far a controller lets a rollout stray from the wanted number of pods.

use std::fmt;

/// A number of pods, or a share of the replicas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    /// So many pods.
    Pods(u32),
    /// So many in a hundred.
    Percent(u32),
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pods(pods) => write!(f, "{pods}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// A workload's update strategy, with Kubernetes' defaults filled in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    /// How many pods it should have.
    pub replicas: u32,
    /// `maxSurge`.
    pub max_surge: Amount,
    /// `maxUnavailable`.
    pub max_unavailable: Amount,
}

impl Strategy {
    /// The most pods that it allows. A share is rounded up.
    pub fn most_pods(&self) -> u32 {
        self.replicas.saturating_add(self.pods(self.max_surge, 99))
    }

    /// The fewest available pods that it allows. A share is rounded down, but never so that nothing can move.
    pub fn least_available(&self) -> u32 {
        let stuck = self.most_pods() == self.replicas;
        self.replicas.saturating_sub(self.pods(self.max_unavailable, 0).max(stuck.into()))
    }

    fn pods(&self, amount: Amount, rounding: u32) -> u32 {
        match amount {
            Amount::Pods(pods) => pods,
            Amount::Percent(percent) => self.replicas.saturating_mul(percent).saturating_add(rounding) / 100,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Amount::{Percent, Pods};
    use super::*;

    #[test]
    fn shares_round_as_the_deployment_controller_rounds_them() {
        let bounds = |replicas, max_surge, max_unavailable| {
            let strategy = Strategy { replicas, max_surge, max_unavailable };
            (strategy.least_available(), strategy.most_pods())
        };
        assert_eq!(bounds(3, Percent(25), Percent(25)), (3, 4));
        assert_eq!(bounds(10, Percent(25), Percent(25)), (8, 13));
        assert_eq!(bounds(3, Pods(0), Percent(25)), (2, 3));
        assert_eq!(bounds(2, Pods(1), Pods(5)), (0, 3));
    }
}
